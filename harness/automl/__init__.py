"""Builds the task that `harness tune` runs, from a table alone."""

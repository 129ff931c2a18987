"""`harness tune`: from a table and a target to a task."""

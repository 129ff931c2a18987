"""`harness tune`: the task that is built for a table, with no code from the user."""

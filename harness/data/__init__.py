"""A task's data: where its files are, and how its rows are split."""

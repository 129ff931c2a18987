"""The stages of a run: search, rerun the finalists on fresh seeds, refit and score test once."""

"""The run folder: the journal, and the tables that are views of it."""

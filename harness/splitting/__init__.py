"""A task's data set, and how it is split into training, validation and test rows."""

"""The commands as Python functions, and what they show."""

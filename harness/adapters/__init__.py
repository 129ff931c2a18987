"""Tasks from code that was written for other tuners."""

"""The public data sets behind the built-in tasks, and finding or downloading a data file."""

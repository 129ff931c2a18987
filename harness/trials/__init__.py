"""What every part knows about a trial: its state, and how its steps become a score."""

"""A run whose driver is on a cluster's head: what goes there, and what comes back."""

"""Ray's Jobs API, and the tunnel through which a laptop reaches it."""

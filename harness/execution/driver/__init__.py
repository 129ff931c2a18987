"""The driver's side of a stage: who trains what, and what their results mean."""

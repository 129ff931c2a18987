"""Tasks: what one is, how one is found, and how options turn one into a plan."""

"""Ray itself: starting or joining it, and the workers that Tune keeps alive on it."""

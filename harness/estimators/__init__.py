"""Models without Keras, most of them in forms that let a pack share its work."""

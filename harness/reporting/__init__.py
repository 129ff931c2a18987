"""Writes reports and comparisons, each as one HTML file that works offline."""

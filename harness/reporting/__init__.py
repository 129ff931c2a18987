"""Reports and comparisons, each one HTML file that works offline."""

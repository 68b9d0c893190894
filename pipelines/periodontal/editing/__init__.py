"""A reviewer's corrections to the lines."""

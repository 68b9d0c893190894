"""A patient followed over time."""

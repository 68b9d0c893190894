"""The key images and the panels of the summary."""

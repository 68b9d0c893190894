"""The key images, the panels of the summary, and the pictures for review."""

"""The networks, and the tissues and lines that they find."""

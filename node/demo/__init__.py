"""A node with a small PACS and EHR around it, all on loopback."""

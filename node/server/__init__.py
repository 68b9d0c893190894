"""Start and stop a process of the node."""

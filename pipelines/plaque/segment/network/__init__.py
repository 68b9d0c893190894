"""The network that finds teeth, gums and the kind of picture, and its training."""

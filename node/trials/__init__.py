"""Exports for trials, and for fitting the node to a site."""

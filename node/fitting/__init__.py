"""Fitting the pipelines to a site's devices, from files on disk."""

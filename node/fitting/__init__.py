"""Fitting the periodontal pipeline to a site's scanner, from files on disk."""

"""Plaque in fluorescence photos, after Mansoor and others (arXiv 1407.2630)."""

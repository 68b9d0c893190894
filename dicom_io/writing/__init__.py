"""Findings to segmentations, reports, pictures and PDF."""

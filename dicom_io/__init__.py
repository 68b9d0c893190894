"""DICOM datasets to arrays, and findings to DICOM objects."""

"""Instances in, by DICOM and DICOMweb, pushed or fetched."""

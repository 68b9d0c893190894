"""FHIR R4 resources, and filing them in an EHR."""

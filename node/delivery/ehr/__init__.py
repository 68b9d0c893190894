"""Write Bundles to an EHR, under the right patient."""

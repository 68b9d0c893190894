"""Files and datasets to arrays."""

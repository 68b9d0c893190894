"""What DICOM and HTTP need in both directions: timeouts, limits and TLS."""

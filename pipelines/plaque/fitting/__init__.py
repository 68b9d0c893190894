"""Calibrate a camera, and compare BQI with graders."""

"""Training from the simulator, fine-tuning on a site's scans, and scoring against labels."""

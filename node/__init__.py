"""The service: commands, settings, receiving, jobs, storage and delivery."""

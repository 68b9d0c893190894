"""Retention, stray files and backups."""

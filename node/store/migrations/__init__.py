"""The schema's history. `Database.migrate` brings the records up to date."""

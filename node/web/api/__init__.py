"""The JSON API. The pages change nothing except through it."""

"""`gumline analyze`: files in, a folder of results out."""

"""The `gumline` command: options in, plain words out."""

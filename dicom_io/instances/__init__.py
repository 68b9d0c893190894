"""Source instances that Gumline makes or copies itself."""

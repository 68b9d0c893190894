"""From a photo to its teeth and their plaque."""

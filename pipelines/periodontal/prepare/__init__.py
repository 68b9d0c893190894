"""From a scanner's frames to the straightened band that the networks read."""

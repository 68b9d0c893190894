"""From an input to its result objects: the one path that `serve` and `analyze` share."""

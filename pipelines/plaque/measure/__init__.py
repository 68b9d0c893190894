"""From teeth and plaque to coverage, or to a refusal."""

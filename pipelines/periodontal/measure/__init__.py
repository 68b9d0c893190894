"""From lines to lengths in millimetres, or to a refusal."""

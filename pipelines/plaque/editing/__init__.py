"""A reviewer's corrections, and what the page draws of them."""

"""Simulated OCT of the gum margin, with exact truth. It trains the shipped networks."""

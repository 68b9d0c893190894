"""Rebuilds the network's weights from real mouths, the same relit as fluorescence, and simulated ones."""

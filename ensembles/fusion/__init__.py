"""Fusion trees: their operators, their evolution, and the choice of one that holds on unseen groups."""

"""Optuna over a recipe's settings: the space, the loop of trials, and their pictures."""

"""Networks, heads, and the training of members with Lightning."""

from foldwise.training.settings import Augmentation, ComputeSettings, Recipe

__all__ = ["Augmentation", "ComputeSettings", "Recipe"]

"""Networks, heads, the training of members with Lightning, and their tuning with Optuna."""

from foldwise.training.settings import Augmentation, ComputeSettings, Recipe
from foldwise.training.tuning.settings import TuneSettings

__all__ = ["Augmentation", "ComputeSettings", "Recipe", "TuneSettings"]

"""Fusion trees and their evolution, architecture search, and the saved ensemble."""

from foldwise.ensembles.settings import FusionSettings, SearchSettings

__all__ = ["FusionSettings", "SearchSettings"]

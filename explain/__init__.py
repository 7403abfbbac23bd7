"""Captum explainers for the whole ensemble, the merging of their maps, and their pictures."""

from foldwise.explain.settings import ExplainSettings

__all__ = ["ExplainSettings"]

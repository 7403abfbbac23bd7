"""Captum explainers for the whole ensemble, the merging of their maps, their pictures, and their audit."""

from foldwise.explain.settings import AuditSettings, ExplainSettings

__all__ = ["AuditSettings", "ExplainSettings"]

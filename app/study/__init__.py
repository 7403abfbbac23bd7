"""The study file: every folder's settings, composed, with presets and overrides."""

from foldwise.study.loading import load_study
from foldwise.study.settings import Study

__all__ = ["Study", "load_study"]

"""Metrics, calibration, decisions, and the bootstrap behind every interval and p-value."""

from foldwise.evaluation.settings import EvidenceSettings

__all__ = ["EvidenceSettings"]

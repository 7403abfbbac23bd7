"""The audit of a saved ensemble's explanations: its cases, its jobs and its outputs."""

from foldwise.auditing.entry import Audit, audit

__all__ = ["Audit", "audit"]

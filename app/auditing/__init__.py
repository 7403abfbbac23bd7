"""The audit of a saved ensemble's explanations: its cases, its jobs and its outputs."""

from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

if TYPE_CHECKING:
    from foldwise.auditing.entry import Audit, audit
else:
    __getattr__ = on_first_use(__file__)

"""Captum explainers for the whole ensemble, the merging of their maps, their pictures, and their audit."""

from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

if TYPE_CHECKING:
    from foldwise.explain.audit.figures import draw_audit, draw_sampling, mean_curves
    from foldwise.explain.audit.measures import FAITHFULNESS, MEASURES, Record
    from foldwise.explain.audit.scoring import audited_ks, audited_methods, estimate_seconds, score_case
    from foldwise.explain.audit.summary import summarise
    from foldwise.explain.explanation import Explanation, explain
    from foldwise.explain.methods import parts_of
    from foldwise.explain.settings import AuditSettings, ExplainSettings
else:
    __getattr__ = on_first_use(__file__)

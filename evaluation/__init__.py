"""Metrics, calibration, decisions, and the bootstrap behind every interval and p-value."""

from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

if TYPE_CHECKING:
    from foldwise.evaluation.bootstrap import TOO_FEW_GROUPS, paired_gain
    from foldwise.evaluation.calibration import FLOOR, Calibration
    from foldwise.evaluation.charts import draw_calibration, draw_confusion, draw_curves, draw_distributions, draw_sites
    from foldwise.evaluation.curves import curves_of
    from foldwise.evaluation.decisions import YOUDEN, choose_cutoffs, decide, members_agree, scored_classes, summed
    from foldwise.evaluation.evidence import Evidence, by_model, in_depth, other_tests
    from foldwise.evaluation.figures import COLOURS, draw_risk, figure
    from foldwise.evaluation.intervals import MIN_GROUPS, SIGNIFICANCE, holm_within, wilson_interval
    from foldwise.evaluation.metrics import METRICS, score
    from foldwise.evaluation.planning import SUPPOSED_AUC, SUPPOSED_SENSITIVITY, expected_intervals
    from foldwise.evaluation.ranking import sorted_pr_auc, sorted_roc_auc, sorted_youden
    from foldwise.evaluation.scored import Predicted, Scored
    from foldwise.evaluation.settings import EvidenceSettings, Threshold
    from foldwise.evaluation.significance import MIN_T_GROUPS, mean_interval, paired_t_test, welch_t_test
    from foldwise.evaluation.subgroups import levels_of, site_alone, subgroup_columns, within
else:
    __getattr__ = on_first_use(__file__)

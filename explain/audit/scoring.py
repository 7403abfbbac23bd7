"""Every method's scores on one case, and how long that will take."""

import time
import timeit
from typing import Any

import numpy as np

from foldwise.cohort import InputError, Reader
from foldwise.ensembles import Ensemble
from foldwise.explain.activations import has_feature_maps
from foldwise.explain.audit import criteria
from foldwise.explain.audit.perturbation import ACTIVATION_METHODS, STABILITY_METHODS, STABILITY_STEPS, Perturber
from foldwise.explain.case import Attribution, make_case
from foldwise.explain.methods import RANDOM, attribute, parts_of
from foldwise.explain.settings import AuditSettings, ExplainSettings
from foldwise.training import Machine, batch_size_for, exact_convolutions

USUAL_METHODS = {"images": ("merged", "lime", "shap", "ig", "gradcam", "cam"), "skeletons": ("cam", "gradcam", "ig")}
USUAL_KS = {"images": (2, 5, 10), "skeletons": (1, 2, 4, 8)}
# For the estimate of time, in float32 predictions.
GRADIENT_COST, BFLOAT16_COST, USUAL_STEPS, USUAL_SAMPLES = 3, 0.4, 32, 400


def audited_methods(ensemble: Ensemble, settings: AuditSettings) -> list[str]:
    usual = USUAL_METHODS[ensemble.blueprint.reader.kind]
    possible = [name for name in usual if name not in ACTIVATION_METHODS or has_feature_maps(ensemble.module)]
    methods = list(dict.fromkeys([*(settings.methods or possible), RANDOM]))
    for method in methods:
        parts_of(method)
    return methods


def audited_ks(reader: Reader, settings: AuditSettings, explain: ExplainSettings) -> list[int]:
    count = explain.segments if reader.kind == "images" else len(reader.layout.joints)
    if settings.k == "all":
        return list(range(1, count + 1))
    if settings.k and not all(1 <= k <= count for k in settings.k):
        raise InputError(f"audit.k must lie between 1 and {count}, the number of features, not {list(settings.k)}.")
    return sorted(set(settings.k or [k for k in USUAL_KS[reader.kind] if k < count] or [1]))


def score_case(
    ensemble: Ensemble,
    item: np.ndarray,
    mask: np.ndarray | None,
    target: int,
    is_deep: bool,
    settings: AuditSettings,
    explain: ExplainSettings,
    seed: int,
) -> dict[str, Any]:
    reader, methods = ensemble.blueprint.reader, audited_methods(ensemble, settings)
    case = make_case(ensemble.module, item, reader.kind, target, explain, seed, ensemble.device)
    with exact_convolutions():
        known: dict[str, Attribution] = {}
        maps = {method: attribute(case, method, known) for method in methods}
        ties = np.random.default_rng(seed).random(case.feature_count)
        orders = {method: np.lexsort([ties, -case.by_feature(maps[method].values)]) for method in methods}
        perturber = Perturber(case, reader, settings, ensemble.fusion.cutoffs)
        records = [*perturber.records(orders, audited_ks(reader, settings, explain)), *criteria.removal(case, orders)]
        probabilities = case.module(case.inputs)[0].cpu().numpy()
        records += criteria.agreement(case, maps, float(probabilities[target]))
        chance = {}
        if mask is not None and mask.any() and not mask.all():
            records += criteria.relevance(case, maps, orders, mask)
            chance = {"pointing": criteria.hits(case, mask).mean(), "mask_share": mask.mean()}
        if is_deep:
            records += [
                *criteria.repeated(case, item, maps, probabilities),
                *criteria.sampling_study(case, item, methods),
            ]
    return {"records": records, "tally": perturber.tally, "chance": {key: float(v) for key, v in chance.items()}}


def estimate_seconds(
    ensemble: Ensemble, item: np.ndarray, settings: AuditSettings, explain: ExplainSettings
) -> tuple[float, float]:
    """For an ordinary case and for a deep one, from the time of a prediction here."""
    batch = np.stack([item] * batch_size_for(item.size, ensemble.device))
    # A worker has one core, whatever this process has.
    clock = time.process_time if ensemble.device == "cpu" else time.perf_counter
    seconds = min(timeit.repeat(lambda: ensemble.member_probabilities(batch), timer=clock, repeat=3, number=1))
    unit, reader = seconds / len(batch), ensemble.blueprint.reader
    methods, ks = audited_methods(ensemble, settings), len(audited_ks(reader, settings, explain))
    parts = {part for method in methods for part in parts_of(method)}
    hidden = BFLOAT16_COST if Machine.here(ensemble.device).precision(ensemble.module) == "bfloat16" else 1
    sampling = hidden * min(USUAL_SAMPLES, explain.samples) * len(parts & {"lime", "shap"})
    path = GRADIENT_COST * USUAL_STEPS * ("ig" in parts)
    stability = sum(
        1 + GRADIENT_COST * STABILITY_STEPS * (name == "ig") for name in methods if name in STABILITY_METHODS
    )
    draws = settings.draws * (2 * ks * len(methods) + stability * (1 if reader.kind == "images" else 2 * ks))
    ordinary = sampling + path + draws + hidden * 2 * len(criteria.REMOVED_PERCENTS) * len(methods)
    study = hidden * 6 * criteria.SAMPLES_A_SEGMENT[-1] * explain.segments * ("lime" in methods)
    return unit * ordinary, unit * (ordinary + 1.5 * (sampling + path) + study)

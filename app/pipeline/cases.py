"""Explain a few scored cases, right and wrong ones."""

from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.cohort import sites_of
from foldwise.ensembles import Ensemble, Outcome
from foldwise.explain import ExplainSettings
from foldwise.pipeline.tested import Tested
from foldwise.training import MemberStore


def explain_cases(store: MemberStore, tested: Tested, settings: ExplainSettings, folder: Path) -> list[dict[str, Any]]:
    """Pictures are named by number, so that no file name or patient travels with them."""
    cohort, (outcome,) = store.cohort, tested.outcomes
    labels, cases, jobs = tested.scored.labels, [], []
    files, sites = tested.samples["file"], sites_of(tested.samples)
    explain = partial(_explain, folder, settings, store.seed, store.compute.device)
    for number, index in enumerate(_choose(labels, outcome)[: settings.cases], start=1):
        label, predicted = (cohort.classes[values[index]] for values in (labels, outcome.decided))
        verdict = "right" if label == predicted else "wrong"
        cases.append({"row": index + 1, "label": label, "predicted": predicted})
        caption = f"{verdict.capitalize()}: labelled '{label}', predicted '{predicted}'."
        jobs.append(partial(explain, files[index], sites[index], f"case{number}-{verdict}", caption))
    return [case | found for case, found in zip(cases, store.runner.run("Explaining cases", jobs), strict=True)]


def _choose(labels: np.ndarray, outcome: Outcome) -> list[int]:
    """Right and wrong in turn; within each, every class in turn, the most confident first."""
    confidence = outcome.probabilities[np.arange(len(labels)), outcome.decided]
    ranked = np.argsort(-confidence, kind="stable").tolist()

    def in_turn(queues: list[list[int]]) -> list[int]:
        return [index for turn in zip_longest(*queues) for index in turn if index is not None]

    def by_class(is_right: bool) -> list[int]:
        chosen = [index for index in ranked if (labels[index] == outcome.decided[index]) == is_right]
        return in_turn([[index for index in chosen if labels[index] == label] for label in np.unique(labels)[::-1]])

    return in_turn([by_class(True), by_class(False)])


def _explain(
    folder: Path,
    settings: ExplainSettings,
    seed: int,
    device: str,
    file: Path,
    site: str | None,
    stem: str,
    caption: str,
) -> dict[str, Any]:
    # Only workers pay for importing Captum.
    from foldwise.explain import explain

    ensemble = Ensemble(folder / "ensemble", allow_import=True, device=device)
    explanation = explain(ensemble, file, "merged", None, settings, seed, site)
    picture = explanation.save(folder / "explanations", stem, caption)
    return {
        "picture": picture.relative_to(folder).as_posix(),
        "facts": explanation.facts,
        "notes": explanation.notes,
    }

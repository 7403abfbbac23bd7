"""The checks that a candidate must pass. One that can't be made counts as failed."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.cohort import KEY, DataSettings, FoldwiseError, as_numbers, read_track, write_bytes
from foldwise.ensembles import BASELINE, ENSEMBLE, Ensemble
from foldwise.evaluation import METRICS, MIN_GROUPS, EvidenceSettings, Scored, paired_gain
from foldwise.mlflow import predict_freshly
from foldwise.pipeline.result import Result, stored_samples
from foldwise.pipeline.tested import Tested
from foldwise.study import Study
from foldwise.training import Progress
from foldwise.validation import Unseen, predict_unseen, read_labelled

REPRODUCED_ROWS = 24
TOLERANCE = 1e-3
"""Of a probability. Another kind of processor sums in another order."""


@dataclass(frozen=True)
class Check:
    title: str
    passed: bool
    figures: str
    """They are stored in the registry, so they name no file or patient."""
    detail: str = ""
    """For the terminal alone."""

    def __str__(self) -> str:
        return f"{'Passed' if self.passed else 'Failed'}: {self.title}. {self.figures}"

    @property
    def line(self) -> str:
        return f"- {self} {self.detail}".strip()


@dataclass(frozen=True)
class Gate:
    result: Result
    study: Study
    candidate: Ensemble
    champion: Callable[[], Ensemble] | None
    cohort: pd.DataFrame | None
    """Labelled samples to compare on, in the place of the study's test part."""
    data: DataSettings
    """Of those samples."""
    scratch: Path
    progress: Progress

    def checks(self, model_uri: str) -> list[Check]:
        steps = {"reproduces its predictions in a fresh process": lambda: self._reproduces(model_uri)}
        steps["meets the study's minimums"] = self._meets_minimums
        if self.champion:
            steps["is not inferior to the present version"] = self._is_not_inferior
        return [_attempt(title, step) for title, step in steps.items()]

    def _reproduces(self, model_uri: str) -> tuple[bool, str]:
        (advance := self.progress("Loading the model afresh"))(0, 1)
        rows = self._stored.iloc[:: -(-len(self._stored) // REPRODUCED_ROWS)]
        answers = predict_freshly(model_uri, rows.assign(file=list(self._single_files(rows["file"]))))
        advance(1, 1)
        columns = [f"p_{name}" for name in self.candidate.classes]
        gap = np.abs(answers[columns].to_numpy() - as_numbers(rows[columns]).to_numpy()).max()
        return (
            gap <= TOLERANCE,
            f"On {len(rows)} samples, probabilities differ by at most {gap:.1g}; {TOLERANCE:g} is allowed.",
        )

    def _single_files(self, files: pd.Series) -> Iterator[Path]:
        """The served model takes no folder of OpenPose frames."""
        for number, file in enumerate(files):
            if file.is_dir():
                track = read_track(file, self.study.poses)
                np.savez(
                    content := io.BytesIO(),
                    xy=track.xy,
                    joint_names=track.joints,
                    confidence=np.asarray(track.confidence),
                )
                write_bytes(file := self.scratch / f"{number}.npz", content.getvalue())
            yield file

    def _meets_minimums(self) -> tuple[bool, str]:
        tested = self.result.results["test"]["evolved"]
        found = {"the test part": {name: entry["value"] for name, entry in tested.items()}}
        if self.cohort is not None:
            found["the other data"] = self._scored.alone().table().set_index("metric")["value"].dropna().to_dict()
        passed, figures = True, []
        for metric, least in self.study.promotion.minimums.items():
            for place, values in found.items():
                value = values.get(metric)
                passed &= value is not None and value >= least
                shown = "undefined" if value is None else f"{value:.3f}"
                figures.append(f"{METRICS[metric].title} on {place} is {shown}, and must reach {least:g}.")
        return passed, " ".join(figures) or "The study states none."

    def _is_not_inferior(self) -> tuple[bool, str]:
        metric, margin, overlap = self.study.promotion.metric, self.study.promotion.margin, self._unseen.overlap
        scored, counts, (new, old) = self._scored, self._scored.counts, self._scored.models.values()
        ours, theirs, low, high = paired_gain(
            scored.labels, new, old, scored.groups, metric, scored.settings, scored.seed
        )
        basis = f"{counts['samples']} samples of {counts['groups']} groups that neither was fitted on"
        basis += f" ({overlap['groups']} groups are left out)" * bool(overlap["groups"])
        if not np.isfinite(low):
            return False, f"There are {basis}. It takes {MIN_GROUPS}, and 3 of each class; give more with --on."
        return low > -margin, (
            f"On {basis}, {METRICS[metric].title} is {ours:.3f} against {theirs:.3f}. The difference has a "
            f"95% interval of {low:+.3f} to {high:+.3f}, which must lie above {-margin:+g}."
        )

    @cached_property
    def _stored(self) -> pd.DataFrame:
        return stored_samples(self.result.folder, self.study.data)

    @cached_property
    def _unseen(self) -> Unseen:
        ensembles = [self.candidate, *([self.champion()] if self.champion else [])]
        samples, data = self.cohort, self.data
        if ensembles[-1].classes != self.candidate.classes:
            raise _Unchecked(f"The two have other classes: {ensembles[0].classes} and {ensembles[-1].classes}.")
        if samples is None:
            samples = read_labelled(Path(str(data.manifest)), data, self.candidate.classes)
            samples = samples[samples["path"].isin(self._stored["path"])]
        unseen = predict_unseen(ensembles, samples, data.near_copies, False, self.progress("Comparing"))
        if not unseen.overlap["checked"]:
            raise _Unchecked(f"What each was fitted on is unknown, without its digests and their key, {KEY}.")
        if unseen.samples.empty:
            raise _Unchecked("No group is left that neither was fitted on. Give other data with --on.")
        return unseen

    @cached_property
    def _scored(self) -> Scored:
        outcomes = dict(zip((ENSEMBLE, BASELINE), self._unseen.outcomes, strict=False))
        settings = EvidenceSettings(resamples=max(2000, self.study.evidence.resamples))
        return Tested([(self._unseen.samples, outcomes)], settings, self.study.seed).scored


class _Unchecked(FoldwiseError):
    """Its message is fit for the registry."""


def _attempt(title: str, step: Callable[[], tuple[bool, str]]) -> Check:
    try:
        passed, figures = step()
    except _Unchecked as error:
        return Check(title, False, str(error))
    except FoldwiseError as error:
        return Check(title, False, "It could not be checked.", str(error))
    return Check(title, bool(passed), figures)

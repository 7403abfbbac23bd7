"""Predictions of labelled samples: of one part, of all outer folds together, or of a new cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.cohort import TEST, encode
from foldwise.ensembles import BASELINE, ENSEMBLE, Assembly, Outcome
from foldwise.evaluation import EvidenceSettings, Predicted, Scored, score
from foldwise.training import MemberStore

Block = tuple[pd.DataFrame, dict[str, Outcome]]
"""Samples, and each approach's outcome for them."""


def predict_part(store: MemberStore, assembly: Assembly, part: str) -> Block:
    rows = store.cohort.rows(part)
    store.predict([(member, rows) for member in assembly.members], f"Predicting the {part} part")
    outcomes = {name: approach.outcome(store, rows) for name, approach in assembly.approaches.items()}
    if assembly.rivals and part == TEST:
        labels, rivals = store.cohort.labels(rows), (rival.outcome(store, rows) for rival in assembly.rivals)
        outcomes["upper_bound"] = max(rivals, key=lambda rival: score("roc_auc", labels, rival.probabilities))
    return store.cohort.samples.iloc[rows], outcomes


@dataclass(frozen=True)
class Tested:
    blocks: Sequence[Block]
    settings: EvidenceSettings
    seed: int

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcomes[ENSEMBLE] for _, outcomes in self.blocks]

    @cached_property
    def samples(self) -> pd.DataFrame:
        return pd.concat([samples for samples, _ in self.blocks], ignore_index=True)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return pd.concat([outcomes[ENSEMBLE].table(samples) for samples, outcomes in self.blocks], ignore_index=True)

    @cached_property
    def windows(self) -> pd.DataFrame:
        return pd.concat(
            [own[ENSEMBLE].window_table(samples, list(samples["seconds"])) for samples, own in self.blocks]
        )

    @cached_property
    def scored(self) -> Scored:
        models = {}
        for name in self.blocks[0][1]:
            each = [(outcomes[name].probabilities, outcomes[name].decided) for _, outcomes in self.blocks]
            models[name] = Predicted(*map(np.concatenate, zip(*each, strict=True)))
        classes, groups = self.outcomes[0].fusion.classes, self.samples["group"].to_numpy()
        cutoffs = np.concatenate([np.tile(each.fusion.cutoffs, (len(each.decided), 1)) for each in self.outcomes])
        labels, baseline = encode(self.samples["label"], classes), BASELINE if BASELINE in models else ENSEMBLE
        return Scored(classes, labels, groups, models, baseline, cutoffs, self.settings, self.seed)

    @cached_property
    def binary(self) -> Scored | None:
        """The task itself, or its positive classes against the rest."""
        if len(self.scored.classes) == 2:
            return self.scored
        if "positive" not in self.predictions:
            return None
        return self.scored.against_rest(self.outcomes[0].blueprint.positive, self.predictions["positive"].to_numpy())

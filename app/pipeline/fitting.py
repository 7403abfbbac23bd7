"""From a cohort's folds to an ensemble. Outer folds and the site matrix repeat this on other rows."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from foldwise.cohort import FoldwiseError
from foldwise.ensembles import Assembly, assemble, search_architectures
from foldwise.study import Study
from foldwise.training import Member, MemberStore


@dataclass(frozen=True)
class Plan:
    study: Study
    store: MemberStore
    members: list[Member]
    candidates: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, study: Study, store: MemberStore, searches: bool = False) -> Self:
        """A search's winners take the place of the recipes."""
        candidates = []
        if searches:
            found = search_architectures(store, study.recipes[0], study.search, study.fusion.pooling)
            study, candidates = study.model_copy(update={"recipes": found.winners}), found.candidates
        members = [member for recipe in study.recipes for member in store.plan(recipe, store.cohort.folds)]
        return cls(study, store, members, candidates)

    def fit(self, dev: bool) -> tuple[Assembly, list[str]]:
        """Also returns notes. A leaf needs a member for every fold, so a diverged recipe goes as a whole."""
        self.store.train(self.members)
        diverged = {member.recipe.name: member.name for member in self.members if member.record()["diverged"]}
        if not (kept := [member for member in self.members if member.recipe.name not in diverged]):
            raise FoldwiseError("Training diverged for every recipe. Lower training.learning_rate.")
        notes = [f"Member {member} diverged, so the recipe '{name}' is left out." for name, member in diverged.items()]
        return assemble(self.store, kept, self.study.fusion, self.study.evidence.threshold, not dev), notes


def with_parts(store: MemberStore, parts: pd.Series, title: str) -> MemberStore:
    """The same decoded items in other parts. The title leads each progress bar."""
    cohort = replace(store.cohort, samples=store.cohort.samples.assign(part=parts))
    runner = store.runner.reporting(lambda stage: store.runner.progress(f"{title}: {stage}"))
    return replace(store, cohort=cohort, runner=runner)

"""What a worker does for one case. Its result is kept under a key of all that decides it."""

import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from foldwise.auditing.cases import Chosen
from foldwise.cohort import key_of, seed_of, write_json
from foldwise.ensembles import Ensemble
from foldwise.explain import score_case
from foldwise.pipeline.provenance import versions
from foldwise.study.follow_up import ModelSettings


@dataclass(frozen=True, eq=False)
class Step:
    """One case, for the ensemble or for one recipe's members."""

    recipe: str | None
    number: int
    case: Chosen
    is_deep: bool
    settings: ModelSettings
    digest: str
    file: Path

    @classmethod
    def planned(
        cls, ensemble: Ensemble, recipe: str | None, number: int, case: Chosen, chosen: ModelSettings, work: Path
    ) -> "Step":
        is_deep = number < chosen.audit.deep_cases and ensemble.blueprint.reader.kind == "images"
        audited = chosen.audit.model_dump(exclude={"cases", "deep_cases", "label", "by_architecture", "minutes"})
        explained = chosen.explain.model_dump(exclude={"cases", "palette"})
        seen = (case.item, case.mask, case.target)
        key = key_of(ensemble.digest, recipe, seen, is_deep, audited, explained, versions()["foldwise"])
        return cls(recipe, number, case, is_deep, chosen, ensemble.digest, work / f"{key}.json")

    def take(self, folder: Path, deadline: float | None) -> None:
        if deadline and time.time() > deadline:
            return
        case, chosen = self.case, self.settings
        ensemble = _opened(folder, self.digest, self.recipe, chosen.compute.device)
        seed = seed_of(chosen.audit.seed, case.item)
        scored = score_case(
            ensemble, case.item, case.mask, case.target, self.is_deep, chosen.audit, chosen.explain, seed
        )
        write_json(self.file, scored)


@lru_cache(maxsize=6)
def _opened(folder: Path, digest: str, recipe: str | None, device: str) -> Ensemble:
    """A worker keeps it for its next case. The digest tells it when the folder has changed."""
    ensemble = Ensemble(folder, allow_import=True, device=device)
    return ensemble.only(recipe) if recipe else ensemble

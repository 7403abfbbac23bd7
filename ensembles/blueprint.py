"""Everything about an ensemble but its weights, and the step from members' outputs to decisions."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from foldwise.cohort import ImageSettings, InputError, PoseSettings, Reader, Settings, validate
from foldwise.ensembles.fusion.fusion import Fusion, pool_items
from foldwise.ensembles.settings import Pooling
from foldwise.evaluation import decide, members_agree, summed
from foldwise.training import Recipe

RECORDING_FACTS = ("fps", "frame_size", "person")
FileStem = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class MemberEntry(Settings):
    name: FileStem
    leaf: str
    trunk: FileStem
    recipe: Recipe


class Blueprint(Settings):
    reader: Annotated[Reader, Field(discriminator="kind")]
    positive: tuple[str, ...]
    positive_threshold: float | None = None
    """With several classes: the threshold on the positive classes' summed probability."""
    pooling: Pooling
    members: tuple[MemberEntry, ...]

    def members_of(self, fusion: Fusion) -> list[list[int]]:
        return [[i for i, member in enumerate(self.members) if member.leaf == leaf] for leaf in fusion.leaves]

    def for_recordings(self, stated: dict[str, object]) -> "Blueprint":
        """Change what describes the files, but nothing that the members were trained with."""
        if self.reader.kind != "skeletons" or not set(stated) <= set(RECORDING_FACTS):
            keys = ", ".join(f"poses.{key}" for key in RECORDING_FACTS)
            raise InputError(f"Only {keys} can be set for new files, and only for an ensemble of skeletons.")
        settings = validate(PoseSettings, self.reader.settings.model_dump() | stated, "poses")
        return self.model_copy(update={"reader": self.reader.model_copy(update={"settings": settings})})

    def for_images(self, stated: dict[str, object]) -> "Blueprint":
        """Hide more of new files, or describe a new site."""
        if self.reader.kind != "images" or set(stated) != {"regions"}:
            raise InputError("Only images.regions can be set for new files, and only for an ensemble of images.")
        regions = (*self.reader.regions, *validate(ImageSettings, stated, "images").regions)
        return self.model_copy(update={"reader": self.reader.model_copy(update={"regions": regions})})


@dataclass(frozen=True)
class Outcome:
    """Decisions for some samples. `by_item` has a row for each of their windows."""

    blueprint: Blueprint
    fusion: Fusion
    probabilities: np.ndarray
    decided: np.ndarray
    opinions: np.ndarray
    """Each member's calibrated probabilities: samples x members x classes."""
    by_item: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, blueprint: Blueprint, fusion: Fusion, members: np.ndarray, counts: np.ndarray) -> "Outcome":
        """`members` are items x members x classes, and `counts` the items of each sample."""
        fused = fusion.uncalibrated([members[:, indices].mean(axis=1) for indices in blueprint.members_of(fusion)])
        probabilities = fusion.calibrate(pool_items(fused, counts, blueprint.pooling))
        decided = decide(probabilities, fusion.cutoffs)
        opinions = fusion.calibrate(pool_items(members, counts, blueprint.pooling))
        return cls(blueprint, fusion, probabilities, decided, opinions, fusion.calibrate(fused), counts)

    def where(self, is_kept: np.ndarray) -> "Outcome":
        by_sample = (values[is_kept] for values in (self.probabilities, self.decided, self.opinions))
        probabilities, decided, opinions = by_sample
        by_item = self.by_item[np.repeat(is_kept, self.counts)]
        return Outcome(self.blueprint, self.fusion, probabilities, decided, opinions, by_item, self.counts[is_kept])

    @property
    def disagreement(self) -> np.ndarray:
        """The interquartile range of the members' probabilities of the decided class."""
        of_decided = self.opinions[np.arange(len(self.decided)), :, self.decided]
        return np.ptp(np.quantile(of_decided, [0.25, 0.75], axis=1), axis=0).astype(np.float32)

    def table(self, samples: pd.DataFrame) -> pd.DataFrame:
        """What is known of the samples, with the decision and each class's probability."""
        classes = self.fusion.classes
        table = samples.filter(["path", "label", "group"]).reset_index(drop=True)
        table["predicted"] = np.array(classes)[self.decided]
        table[[f"p_{name}" for name in classes]] = self.probabilities
        if self.blueprint.positive_threshold is not None:
            table["positive_probability"] = summed(self.probabilities, classes, self.blueprint.positive)[:, 1]
            table["positive"] = table["positive_probability"] > self.blueprint.positive_threshold
        if self.blueprint.reader.kind == "skeletons":
            table["members_agree"] = members_agree(self.opinions, self.decided, self.fusion.cutoffs)
        return table

    def window_table(self, samples: pd.DataFrame, seconds: list[np.ndarray]) -> pd.DataFrame:
        """The risk over time."""
        table = pd.DataFrame({"path": np.repeat(samples["path"].to_numpy(), [len(s) for s in seconds])})
        table["start_seconds"] = np.concatenate(seconds)
        table[[f"p_{name}" for name in self.fusion.classes]] = self.by_item
        return table

"""Settings for explanations and their audit."""

from typing import Literal

from pydantic import Field

from foldwise.cohort import Names, Settings


class ExplainSettings(Settings):
    cases: int = Field(4, ge=0, le=200, description="How many cases a run explains, right and wrong ones.")
    segmentation: Literal["slic", "quickshift", "felzenszwalb", "grid"] = "slic"
    segments: int = Field(50, ge=2, le=1000, description="About how many superpixels an image gets.")
    samples: int = Field(1000, ge=8, le=100_000, description="The most masked inputs for LIME, and for SHAP.")
    tolerance: float = Field(0.2, ge=0, le=1, description="Sampling ends at this error, relative to the map.")
    max_steps: int = Field(160, ge=16, le=10_000, description="The most gradients for Integrated Gradients.")
    layer: int | None = Field(None, description="Grad-CAM's convolution, from 1, or from the end if negative.")
    palette: Literal["green-red", "colour-blind"] = "green-red"


class AuditSettings(Settings):
    methods: Names = Field((), description="By default, all that suit the kind of data. Random is always added.")
    cases: int | None = Field(None, ge=1, le=10_000, description="By default 10 images, or 16 windows.")
    deep_cases: int = Field(3, ge=0, description="The first images, which also get the costly checks.")
    label: str | None = Field(None, description="Audit only cases of this class.")
    k: tuple[int, ...] | Literal["all"] | None = Field(None, description="Numbers of top features.")
    draws: int = Field(5, ge=1, le=1000)
    noise: float = Field(0.01, gt=0, le=1, description="Standard deviation for pixels, which run from 0 to 1.")
    radius: float = Field(0.01, gt=0, le=1, description="How far a joint moves, as a share of the body's height.")
    procedure: Literal["default", "paper"] = Field(
        "default", description="`paper` divides element by element, and measures RISv under a constant offset."
    )
    by_architecture: bool = Field(False, description="Also audit each recipe's members by themselves.")
    minutes: float = Field(30, gt=0, description="Start no more cases after this long.")
    seed: int = Field(0, ge=0, lt=2**31)

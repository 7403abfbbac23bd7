"""Settings for fusing members and for searching architectures."""

from typing import Annotated, Literal

from pydantic import Field

from foldwise.cohort import Settings

Pooling = Literal["median", "mean"] | Annotated[float, Field(gt=0, le=1)]


class FusionSettings(Settings):
    method: Literal["evolved", "median", "paper"] = "evolved"
    fitness: Literal["roc_auc", "pr_auc", "log_loss", "balanced_accuracy"] = "roc_auc"
    generations: int = Field(40, ge=1, le=10_000)
    population: int = Field(100, ge=4, le=5000)
    cost: Literal["members", "latency"] = "members"
    budget: float | None = Field(None, gt=0, description="The most members, or milliseconds for one input.")
    pooling: Pooling = Field("median", description="Over a recording's windows; a number is a quantile.")


class SearchSettings(Settings):
    strategy: Literal["evolved", "k_best", "random"] = "evolved"
    candidates: int = Field(40, ge=1, le=10_000)
    minutes: float | None = Field(None, gt=0, description="Start no more candidates after this long.")
    winners: int = Field(4, ge=1, le=50)
    max_mflops: float | None = Field(None, gt=0, description="Skip networks that cost more for one window.")

"""Settings for intervals and tests."""

from typing import Literal

from pydantic import Field

from foldwise.cohort.settings import Settings


class EvidenceSettings(Settings):
    resamples: int = Field(1000, ge=200, le=100_000)
    procedure: Literal["default", "paper"] = Field(
        "default",
        description="`paper` resamples samples, takes the 5th and 95th percentiles, and tests one side.",
    )

    @property
    def level(self) -> float:
        return 0.9 if self.procedure == "paper" else 0.95

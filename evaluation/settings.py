"""Settings for thresholds, intervals and tests."""

from typing import Literal, Self

from pydantic import Field, model_validator

from foldwise.cohort import Names, Settings


class Threshold(Settings):
    """With nothing stated, Youden's."""

    sensitivity: float | None = Field(None, gt=0, le=1, description="The least sensitivity, without test rows.")
    specificity: float | None = Field(None, gt=0, le=1, description="The least specificity, without test rows.")
    fixed: float | None = Field(None, gt=0, lt=1, description="A probability.")

    @model_validator(mode="after")
    def _is_one_rule(self) -> Self:
        if len(self.stated) > 1:
            raise ValueError("state only one of sensitivity, specificity and fixed")
        return self

    @property
    def stated(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)


class EvidenceSettings(Settings):
    resamples: int = Field(1000, ge=200, le=100_000)
    procedure: Literal["default", "paper"] = Field(
        "default",
        description="`paper` resamples samples, takes the 5th and 95th percentiles, and tests one side.",
    )
    threshold: Threshold = Threshold()
    prevalence: float | None = Field(None, gt=0, lt=1, description="Also give predictive values at this prevalence.")
    subgroups: Names | None = Field(None, description="Manifest columns; by default sex and age, where present.")
    site_matrix: bool = Field(False, description="Also train on each site alone, and test on each.")

    @property
    def level(self) -> float:
        return 0.9 if self.procedure == "paper" else 0.95

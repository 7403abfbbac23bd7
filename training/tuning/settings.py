"""What is tuned, and for how long."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from foldwise.cohort import Settings


class Range(Settings):
    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        return self


def _dotted(given: Any) -> Any:
    """`augment: {mixup: ...}` is `augment.mixup: ...`."""
    if not isinstance(given, dict):
        return given
    flat: dict[str, Any] = {}
    for key, value in given.items():
        is_section = isinstance(value, dict) and not set(value) & set(Range.model_fields)
        flat |= {f"{key}.{inner}": each for inner, each in _dotted(value).items()} if is_section else {key: value}
    return flat


Dimension = Annotated[
    Annotated[Range, Tag("")] | Annotated[tuple[Any, ...], Field(min_length=1), Tag("choices")],
    Discriminator(lambda given: "" if isinstance(given, dict | Range) else "choices"),
]


class TuneSettings(Settings):
    recipe: str | None = Field(None, description="The name of the recipe to start from; by default the first.")
    space: Annotated[dict[str, Dimension], BeforeValidator(_dotted)] = Field(
        {}, description="For each of a recipe's settings, a list of choices or {low, high, log}."
    )
    trials: int = Field(24, ge=1, le=10_000)
    minutes: float | None = Field(None, gt=0, description="Start no more trials after this long.")
    parallel: int = Field(4, ge=1, le=1000, description="Trials that are proposed together, and shared by the workers.")
    sampler: Literal["tpe", "random"] = "tpe"
    prune: bool = Field(True, description="Only the best third goes on after one fold, and again after three.")
    winners: int = Field(2, ge=1, le=50, description="How many trials join the study's recipes in ensemble.yaml.")

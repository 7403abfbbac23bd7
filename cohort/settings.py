"""Settings for reading and splitting data, and the base of all settings."""

import reprlib
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from foldwise.cohort.errors import InputError, suggest

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value or ())
]


class Settings(BaseModel):
    # A default of 1 must become the 1.0 that a saved study gives back, or the two get different keys.
    model_config = ConfigDict(
        validate_default=True, extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, given: Any) -> Any:
        # An unknown key carries its suggestion as its value, so that pydantic reports it with the rest.
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        return {key: value if key in known else suggest(str(key), known) for key, value in given.items()}


Chosen = TypeVar("Chosen", bound=Settings)


def validate(kind: type[Chosen], given: Any, *where: str) -> Chosen:
    """Build settings, or say for each bad key what is allowed and what came."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(*(_describe(problem, where) for problem in error.errors())) from error


def _describe(problem: ErrorDetails, where: tuple[str, ...]) -> str:
    # Pydantic adds the names of a union's branches to the path.
    path = [str(step) for step in (*where, *problem["loc"]) if step not in ("", "choices") and "[" not in str(step)]
    key, message = ".".join(path) or "settings", problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        return f"There is no setting '{key}'. {problem['input']}"
    if problem["type"] in ("missing", "value_error"):
        return f"{key}: {message}."
    return f"{key}: {message}, not {reprlib.repr(problem['input'])}."


class DataSettings(Settings):
    manifest: str | None = Field(None, description="A manifest, or a folder of class folders.")
    path: str | None = Field(None, description="The column of file paths, if it has an unusual name.")
    label: str | None = Field(None, description="The column of labels, if it has an unusual name.")
    group: str | None = Field(None, description="The column of patients; `none` if each file is its own.")
    positive: Names = Field((), description="The positive class, or several to be summed.")
    near_copies: bool = Field(True, description="Join the groups of images that look like one scan saved again.")


class SplitSettings(Settings):
    folds: int = Field(5, ge=2, le=20)
    test: float = Field(0.2, gt=0, lt=1, description="Share of groups, unless there is a `split` column.")
    validation: bool = Field(True, description="Keep one more part that no member trains on.")
    validation_share: float | None = Field(None, gt=0, lt=1, description="Of the groups outside the test part.")
    outer_folds: int | None = Field(None, ge=2, le=50, description="Repeat everything, to test each group once.")
    singles_only: bool = Field(False, description="Groups with several samples stay in the folds.")
    keep: str | None = Field(
        None, description="An earlier study's folder or splits.csv, whose groups keep their parts."
    )

    @model_validator(mode="after")
    def _can_keep(self) -> Self:
        if self.keep and (self.outer_folds or self.singles_only or self.validation_share):
            raise ValueError("keep can't be combined with outer_folds, singles_only or validation_share")
        return self


Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the upright image."""


class Region(Settings):
    site: str | None = Field(None, description="By default, every site.")
    blank: Box | None = Field(None, description="Paint this over.")
    crop: Box | None = Field(None, description="Keep only this.")

    @model_validator(mode="after")
    def _has_sound_boxes(self) -> Self:
        for left, top, right, bottom in filter(None, (self.blank, self.crop)):
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError("a box is [left, top, right, bottom] in shares from 0 to 1, as in [0, 0, 1, 0.1]")
        return self


class ImageSettings(Settings):
    size: int = Field(256, ge=32, le=2048, description="Images are scaled to about size x size pixels in all.")
    regions: tuple[Region, ...] = Field((), description="What is blanked or cropped, before anything sees it.")


class PoseSettings(Settings):
    layout: str | dict[str, Any] | None = Field(None, description="A built-in layout's name, or your own.")
    fps: float | None = Field(None, gt=0, le=2000, description="Frame rate of files that don't state it.")
    frame_size: tuple[float, float] | None = Field(None, description="Video width and height, for In-Motion.")
    person: int | Literal["largest"] | None = Field(None, description="Whom to follow among several people.")
    min_confidence: float = Field(0.1, ge=0, le=1, description="Less confident points count as missing.")
    max_gap: float = Field(0.5, ge=0, description="Longest gap that is bridged, in seconds.")
    centre: Literal["recording", "frame"] = Field("recording", description="Use `frame` if subjects walk.")
    window: int = Field(150, ge=8, le=3000, description="Frames at 30 Hz.")
    hop: int = Field(75, ge=1)

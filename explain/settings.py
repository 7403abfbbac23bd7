"""Settings for explanations."""

from pydantic import Field

from foldwise.cohort.settings import Settings


class ExplainSettings(Settings):
    cases: int = Field(4, ge=0, le=200, description="How many cases a run explains, right and wrong ones.")
    segments: int = Field(50, ge=2, le=1000, description="About how many superpixels an image gets.")
    samples: int = Field(300, ge=8, le=100_000, description="Masked inputs for LIME.")
    max_steps: int = Field(160, ge=16, le=10_000, description="The most gradients for Integrated Gradients.")

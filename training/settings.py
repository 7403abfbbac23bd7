"""Recipes, and where they run."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from foldwise.cohort import Settings
from foldwise.training.gcn.choices import GcnChoices

Architecture = Annotated[
    Annotated[str, Tag("")] | Annotated[GcnChoices, Tag("choices")],
    Discriminator(lambda given: "choices" if isinstance(given, dict | GcnChoices) else ""),
]


class Augmentation(Settings):
    """Nothing mirrors or crops unless asked, because an ECG must never be."""

    rotate: float = Field(0, ge=0, le=180, description="Largest angle, in degrees.")
    scale: float = Field(0, ge=0, lt=1, description="Largest relative change of size.")
    shift: float = Field(0, ge=0, le=1, description="Share of an image's side, or normalised pose units.")
    posture: float = Field(0, ge=0, le=1, description="Largest lasting offset of each joint, in pose units.")
    tempo: float = Field(0, ge=0, lt=1, description="Largest relative change of a recording's speed.")
    flip: bool = Field(False, description="Mirror images at random, in both directions.")
    mixup: float = Field(0, ge=0, description="Alpha of the beta distribution that blends pairs of inputs.")


class Recipe(Settings):
    name: str = Field(pattern=r"^\w[\w.-]{0,79}$")
    architecture: Architecture = Field(description="A timm or built-in name, `module:function`, or GCN choices.")
    weights: str = Field("pretrained", description="For timm: `pretrained`, `none`, or a local file.")
    head: Literal["softmax", "sigmoid", "gev"] = "softmax"
    freeze: int = Field(0, ge=0, description="Leading stages that stay frozen, as a trunk that members share.")
    stages: int | None = Field(None, ge=1, description="Keep only this many stages of the network.")
    pooling: Literal["avg", "max", "catavgmax"] = Field("avg", description="How an image's features are pooled.")
    epochs: int = Field(8, ge=1, le=10_000)
    windows: int | None = Field(None, ge=1, description="Windows drawn from a recording in an epoch.")
    batch_size: int = Field(16, ge=2)
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = Field(1e-3, gt=0)
    early_rate: float = Field(1, gt=0, le=1, description="The first layers' learning rate, as a share of the last's.")
    keep_norms: bool = Field(False, description="Batch norms keep their statistics, but in the last quarter.")
    weight_decay: float = Field(0.05, ge=0)
    schedule: Literal["one_cycle", "constant", "plateau"] = "one_cycle"
    stopping: Literal["none", "inner", "left_out"] = Field(
        "none", description="Stop early on an inner split; or, as the papers do, on the left-out fold."
    )
    patience: int = Field(10, ge=1)
    class_weights: bool = Field(True, description="Weight the loss by inverse class frequency.")
    positive_draws: int = Field(1, ge=1, le=100, description="Draw positive samples this many times as often.")
    balance_to: int = Field(0, ge=0, le=1_000_000, description="Draw each class at least this often in an epoch.")
    augment: Augmentation = Augmentation()

    @model_validator(mode="after")
    def _has_rows_to_watch(self) -> Self:
        if self.schedule == "plateau" and self.stopping == "none":
            raise ValueError("the `plateau` schedule watches the stopping rows, so set stopping to inner or left_out")
        return self

    @property
    def trunk(self) -> tuple[Any, ...] | None:
        """Equal for recipes whose frozen stages are the same."""
        return (self.architecture, self.weights, self.freeze) if self.freeze else None

    @property
    def is_custom(self) -> bool:
        return isinstance(self.architecture, str) and ":" in self.architecture


class ComputeSettings(Settings):
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = Field("auto", description="For training only.")
    threads: int | None = Field(None, ge=1, description="Threads for each job; by default one per 16 cores.")
    jobs: int | None = Field(None, ge=1, description="Jobs at once; by default enough to fill the cores.")
    scheduler: str | None = Field(None, description="A Dask scheduler's address, or its .json scheduler file.")

    @property
    def own_device(self) -> str:
        """Of this process. A cluster's GPUs are elsewhere."""
        return "auto" if self.scheduler else self.device

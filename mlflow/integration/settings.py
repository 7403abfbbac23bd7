"""Where studies are tracked, what may leave the machine, and what may be promoted."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from foldwise.cohort import Settings

WORKSPACE = Path("foldwise-runs")
LOOPBACK = "127.0.0.1"
Gated = Literal["roc_auc", "pr_auc", "accuracy", "balanced_accuracy", "sensitivity", "specificity", "ppv", "npv", "f1"]


class TrackingSettings(Settings):
    share_cases: bool = Field(False, description="Send pictures of cases, and the report, to a server too.")


class PromotionSettings(Settings):
    minimums: dict[Gated, Annotated[float, Field(ge=0, le=1)]] = Field({"roc_auc": 0.5}, description="Of test scores.")
    metric: Gated = Field("roc_auc", description="On which a candidate is compared with the present version.")
    margin: float = Field(0.02, gt=0, lt=1, description="The interval of the difference must exclude this loss.")


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(WORKSPACE / 'mlflow.db').resolve().as_posix()}"


def database_file(uri: str) -> Path | None:
    """The embedded store's file; none for a server."""
    return Path(uri.removeprefix("sqlite:///")).resolve() if uri.startswith("sqlite:///") else None

"""Where studies are tracked, and what may leave the machine."""

import os
from pathlib import Path

from pydantic import Field

from foldwise.cohort.settings import Settings

WORKSPACE = Path("foldwise-runs")


class TrackingSettings(Settings):
    share_cases: bool = Field(False, description="Send pictures of cases, and the report, to a server too.")


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(WORKSPACE / 'mlflow.db').resolve().as_posix()}"


def database_file(uri: str) -> Path | None:
    """The embedded store's file; none for a server."""
    return Path(uri.removeprefix("sqlite:///")).resolve() if uri.startswith("sqlite:///") else None

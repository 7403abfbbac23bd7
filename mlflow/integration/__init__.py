"""MLflow's view of a study folder: runs, the served model, and the registry."""

import os

# MLflow reads these as it is imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")

from foldwise.mlflow.settings import WORKSPACE, TrackingSettings

__all__ = ["WORKSPACE", "TrackingSettings"]

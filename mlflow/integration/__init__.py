"""MLflow's view of a study folder: runs, the served model, and the registry."""

import os
from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

# MLflow reads these as it is imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
# By default it waits four minutes for a server that is away.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")

if TYPE_CHECKING:
    from foldwise.mlflow.fresh import predict_freshly
    from foldwise.mlflow.registry import Alias, logged_model, register
    from foldwise.mlflow.runs import DESCRIPTION_TAG, RunRecord, StudyRecord, evolution_metrics, log_run, log_study
    from foldwise.mlflow.server import serve
    from foldwise.mlflow.settings import (
        LOOPBACK,
        WORKSPACE,
        PromotionSettings,
        TrackingSettings,
        database_file,
        tracking_uri,
    )
    from foldwise.mlflow.store import (
        become_ui,
        connected,
        explaining_failure,
        fetch_ensemble,
        prepare_store,
        require_store,
    )
else:
    __getattr__ = on_first_use(__file__)

"""Open the tracking store, fetch an ensemble from it, or show it in a browser."""

import os
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NoReturn

import mlflow
from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from sqlalchemy.exc import SQLAlchemyError

from foldwise.cohort import FoldwiseError, InputError, write_bytes
from foldwise.mlflow.settings import LOOPBACK, database_file, tracking_uri

_FAILURES = (MlflowException, SQLAlchemyError, OSError)


@contextmanager
def connected() -> Iterator[MlflowClient]:
    """A client, with MLflow's global store pointed the same way for as long as it is used."""
    uri = tracking_uri()
    _ensure_database(database_file(uri))
    stated = os.environ.get("MLFLOW_TRACKING_URI")
    before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    mlflow.set_tracking_uri(uri)
    try:
        yield MlflowClient(uri)
    finally:
        # Setting the store exports it too, which would tie later studies to this one's workspace.
        mlflow.set_tracking_uri(before)  # type: ignore[arg-type]
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        os.environ.update({"MLFLOW_TRACKING_URI": stated} if stated else {})


def prepare_store() -> None:
    """Build the embedded store ahead of its use. A failure shows then, once the study is safe."""
    with suppress(*_FAILURES):
        _ensure_database(database_file(tracking_uri()))


def one_writer() -> AbstractContextManager[object]:
    """Processes take turns at an embedded store, which SQLite would otherwise let time out."""
    database = database_file(tracking_uri())
    return FileLock(f"{database}.lock") if database else nullcontext()


def _ensure_database(database: Path | None) -> None:
    """MLflow builds one in many steps, and can't open it again if they were interrupted or done twice at once."""
    if not database or database.exists():
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    with one_writer(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if not database.exists():
            uri = f"sqlite:///{(draft := Path(scratch) / 'mlflow.db').as_posix()}"
            MlflowClient(uri, uri).search_registered_models(max_results=1)
            with closing(sqlite3.connect(draft)) as connection:
                write_bytes(database, connection.serialize())


@contextmanager
def explaining_failure(reassurance: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        cure = "Run the same command again once the store is back."
        raise FoldwiseError(f"{reassurance}, but MLflow failed: {error}\n{cure}") from error


def experiment_id(client: MlflowClient, name: str) -> str:
    if experiment := client.get_experiment_by_name(name):
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id
    database = database_file(tracking_uri())
    try:
        return client.create_experiment(name, (database.parent / "artifacts").as_uri() if database else None)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
        return experiment_id(client, name)


def fetch_ensemble(model_uri: str, folder: Path) -> Path:
    """Download a logged model, and return its ensemble's folder. The code that it carries is not run."""
    require_store()
    try:
        with connected():
            return Path(mlflow.artifacts.download_artifacts(model_uri, dst_path=str(folder))) / "artifacts" / "ensemble"
    except (MlflowException, OSError) as error:
        raise InputError(f"{model_uri} can't be fetched: {error}. See the models with `foldwise ui`.") from error


def become_ui(port: int) -> NoReturn:
    """Replace this process by MLflow's server, so that stopping one stops the other."""
    require_store()
    if not database_file(uri := tracking_uri()):
        raise InputError("MLFLOW_TRACKING_URI names a server, which has its own UI. Open that address.")
    # These serve language models only, and the job runner starts several more processes.
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    os.environ.setdefault("MLFLOW_ENABLE_AI_GATEWAY", "false")
    options = ["--backend-store-uri", uri, "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning"]
    # Without the query, the UI opens on its pages for language models.
    print(f"Open http://{LOOPBACK}:{port}/#/{_latest_study()}?workflowType=machine_learning", flush=True)
    print("It takes a few seconds to start. Stop it with Ctrl-C.", flush=True)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "mlflow", "server", *options])


def _latest_study() -> str:
    with connected() as client:
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        runs = client.search_runs(experiments, "tags.kind = 'study'", max_results=1)
    return f"experiments/{runs[0].info.experiment_id}/runs/{runs[0].info.run_id}" if runs else "experiments"


def require_store() -> None:
    if (database := database_file(tracking_uri())) and not database.exists():
        raise InputError(f"There is no store at {database}. Go to where you ran the study, or set MLFLOW_TRACKING_URI.")

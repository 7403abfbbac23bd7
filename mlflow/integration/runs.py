"""Log a finished study: one run with its children, and the registered ensemble."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, MlflowException
from mlflow.entities import LoggedModelOutput, Metric, Param

from foldwise.mlflow.model import log_ensemble
from foldwise.mlflow.store import connected, experiment_id

KEY_TAG = "foldwise.key"
# Tells MLflow's UI that the experiment holds training runs, not traces of language models.
TRAINING_EXPERIMENT = ("mlflow.experimentKind", "custom_model_development")


@dataclass(frozen=True)
class RunRecord:
    """Nested mappings become dotted keys, and a list of numbers becomes a curve."""

    name: str
    params: Mapping[str, Any]
    metrics: Mapping[str, Any]
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StudyRecord:
    key: str
    experiment: str
    run: RunRecord
    description: str
    children: Sequence[RunRecord]
    folder: Path
    files: Sequence[Path]
    ensemble: Path
    classes: list[str]
    model_metrics: Mapping[str, Any]
    register: bool


def log_run(experiment: str, record: RunRecord, files: Sequence[Path]) -> None:
    """A run without members or a model."""
    with connected() as client, _logged(client, experiment_id(client, experiment), record, {}) as run_id:
        for file in files:
            client.log_artifact(run_id, str(file))


def evolution_metrics(history: Sequence[Sequence[float]], front: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        "best_fitness": [best for best, _ in history],
        "mean_fitness": [mean for _, mean in history],
        "front": {key: [tree[key] for tree in front] for key in ("cost", "quality")},
    }


def log_study(study: StudyRecord) -> tuple[str, str]:
    """Return the run's ID and the model's URI. A study that the store already holds is not logged again."""
    with connected() as client:
        experiment = experiment_id(client, study.experiment)
        client.set_experiment_tag(experiment, *TRAINING_EXPERIMENT)
        earlier = client.search_runs([experiment], f"tags.`{KEY_TAG}` = '{study.key}'")
        for run in earlier:
            if run.info.status == "FINISHED" and (model_uri := run.data.tags.get("model_uri")):
                return run.info.run_id, model_uri
        # What a killed attempt left behind.
        for run in earlier:
            if run.info.status == "RUNNING":
                client.set_terminated(run.info.run_id, "KILLED")
            client.delete_run(run.info.run_id)
        with _logged(
            client, experiment, study.run, {KEY_TAG: study.key, "mlflow.note.content": study.description}
        ) as run_id:
            for child in study.children:
                with _logged(client, experiment, child, {KEY_TAG: study.key, "mlflow.parentRunId": run_id}):
                    pass
            for file in study.files:
                inside = file.parent.relative_to(study.folder)
                client.log_artifact(run_id, str(file), inside.as_posix() if inside.parts else None)
            model_uri = _log_model(client, experiment, run_id, study)
            client.set_tag(run_id, "model_uri", model_uri)
        return run_id, model_uri


def _log_model(client: MlflowClient, experiment: str, run_id: str, study: StudyRecord) -> str:
    model_id = log_ensemble(client, study.ensemble, run_id, experiment, study.classes)
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    client.log_batch(run_id, _metrics(study.model_metrics, model_id))
    if not study.register:
        return f"models:/{model_id}"
    try:
        client.create_registered_model(study.experiment)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    version = client.create_model_version(
        study.experiment, f"models:/{model_id}", run_id, description=study.description, model_id=model_id
    )
    return f"models:/{study.experiment}/{version.version}"


@contextmanager
def _logged(client: MlflowClient, experiment: str, record: RunRecord, tags: dict[str, str]) -> Iterator[str]:
    run_id = client.create_run(experiment, run_name=record.name, tags={**record.tags, **tags}).info.run_id
    status = "FAILED"
    try:
        params = [Param(key, str(value)) for key, value in _flatten(record.params)]
        client.log_batch(run_id, _metrics(record.metrics), params)
        yield run_id
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)


def _metrics(nested: Mapping[str, Any], model_id: str | None = None) -> list[Metric]:
    now = round(1000 * time.time())
    return [
        Metric(key, float(value), now, step, model_id)
        for key, values in _flatten(nested)
        for step, value in (enumerate(values, start=1) if isinstance(values, list) else [(0, values)])
        if isinstance(value, int | float)
    ]


def _flatten(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        # MLflow refuses most punctuation in keys.
        name = prefix + re.sub(r"[^\w.-]", "_", str(key))
        yield from _flatten(value, f"{name}.") if isinstance(value, Mapping) else [(name, value)]

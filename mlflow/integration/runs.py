"""Log a finished study: one run with its children, and the registered ensemble."""

import math
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Metric, Param, Run

from foldwise.cohort import key_of
from foldwise.mlflow.registry import register
from foldwise.mlflow.settings import database_file, tracking_uri
from foldwise.mlflow.store import connected, experiment_id, one_writer

KEY_TAG = "foldwise.key"
PARENT_TAG = "mlflow.parentRunId"
DESCRIPTION_TAG = "mlflow.note.content"
MAX_CHILDREN = 20_000
MAX_KEY_PART = 80
# Tells MLflow's UI that the experiment holds training runs, not traces of language models.
TRAINING_EXPERIMENT = ("mlflow.experimentKind", "custom_model_development")


@dataclass(frozen=True)
class RunRecord:
    """Nested mappings become dotted keys, and a list of numbers, or of steps with numbers, becomes a curve."""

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


def log_run(
    experiment: str, record: RunRecord, files: Sequence[Path], key: str, children: Sequence[RunRecord] = ()
) -> str:
    """A run without a model, unless the store already holds one with that key. Returns its ID."""
    with connected() as client, one_writer():
        identifier = experiment_id(client, experiment)
        if finished := _finished(client, identifier, key):
            return finished.info.run_id
        with _family(client, identifier, record, children, key) as run_id:
            for file in files:
                client.log_artifact(run_id, str(file))
        return run_id


def evolution_metrics(history: Sequence[Sequence[float]], front: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        "best_fitness": [best for best, _ in history],
        "mean_fitness": [mean for _, mean in history],
        "front": {key: [tree[key] for tree in front] for key in ("cost", "quality")},
    }


def log_study(study: StudyRecord) -> tuple[str, str]:
    """Return the run's ID and the model's URI. A study that the store already holds is not logged again."""
    with connected() as client, one_writer():
        experiment = experiment_id(client, study.experiment)
        if finished := _finished(client, experiment, study.key):
            return finished.info.run_id, finished.data.tags["model_uri"]
        run = replace(study.run, tags={**study.run.tags, DESCRIPTION_TAG: study.description})
        with _family(client, experiment, run, study.children, study.key) as run_id:
            for file in study.files:
                inside = file.parent.relative_to(study.folder)
                client.log_artifact(run_id, str(file), inside.as_posix() if inside.parts else None)
            model_uri = _log_model(client, experiment, run_id, study)
            client.set_tag(run_id, "model_uri", model_uri)
        return run_id, model_uri


def _finished(client: MlflowClient, experiment: str, key: str) -> Run | None:
    """The finished run with this key. Otherwise, clear what a killed attempt left behind."""
    # Only one process writes to an embedded store, so there any open run of ours is dead, whatever its key.
    dead = f"attributes.status = 'RUNNING' and tags.`{KEY_TAG}` " + (
        "!= ''" if database_file(tracking_uri()) else f"= '{key}'"
    )
    for run in client.search_runs([experiment], dead, max_results=MAX_CHILDREN):
        client.set_terminated(run.info.run_id, "KILLED")
    runs = client.search_runs([experiment], f"tags.`{KEY_TAG}` = '{key}'", max_results=MAX_CHILDREN)
    for run in runs:
        if run.info.status == "FINISHED" and PARENT_TAG not in run.data.tags:
            return run
    for run in runs:
        if PARENT_TAG not in run.data.tags:
            for version in client.search_model_versions(f"run_id = '{run.info.run_id}'"):
                client.delete_model_version(version.name, version.version)
        client.delete_run(run.info.run_id)
    return None


@contextmanager
def _family(
    client: MlflowClient, experiment: str, record: RunRecord, children: Sequence[RunRecord], key: str
) -> Iterator[str]:
    client.set_experiment_tag(experiment, *TRAINING_EXPERIMENT)
    with _logged(client, experiment, record, {KEY_TAG: key}) as run_id:
        for child in children:
            with _logged(client, experiment, child, {KEY_TAG: key, PARENT_TAG: run_id}):
                pass
        yield run_id


def _log_model(client: MlflowClient, experiment: str, run_id: str, study: StudyRecord) -> str:
    # Only a study needs it, and it brings torch with it.
    from foldwise.mlflow.model import log_ensemble

    model_id = log_ensemble(client, study.ensemble, run_id, experiment, study.classes)
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    client.log_batch(run_id, _metrics(study.model_metrics, model_id))
    if not study.register:
        return f"models:/{model_id}"
    return f"models:/{study.experiment}/{register(client, study.experiment, run_id, model_id, study.description)}"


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
        for step, value in _points(values)
        if isinstance(value, int | float) and math.isfinite(value)
    ]


def _points(values: Any) -> list[tuple[int, Any]]:
    if not isinstance(values, list):
        return [(0, values)]
    return [value if isinstance(value, tuple) else (step, value) for step, value in enumerate(values, start=1)]


def _flatten(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        name = prefix + _key_part(str(key))
        yield from _flatten(value, f"{name}.") if isinstance(value, Mapping) else [(name, value)]


def _key_part(text: str) -> str:
    """MLflow refuses most punctuation, and long keys. A digest keeps `<5` and `>5` apart."""
    plain = re.sub(r"[^\w.-]|^\.|\.$", "_", text.replace(" ", "_"))
    is_faithful = plain == text.replace(" ", "_") and 0 < len(plain) <= MAX_KEY_PART
    return plain if is_faithful else f"{plain[:MAX_KEY_PART]}_{key_of(text)[:4]}"

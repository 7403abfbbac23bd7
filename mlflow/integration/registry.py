"""Versions and aliases in MLflow's registry. An alias remembers where it pointed, so that it can go back."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Run

from foldwise.cohort import InputError

MAX_HISTORY = 200
MAX_TEXT = 5000
"""Of a description, in a database that enforces its columns' widths."""


def logged_model(client: MlflowClient, run_id: str) -> tuple[Run, str] | None:
    """A study's run and its model's ID. The same name and version may be another model in another store."""
    try:
        run = client.get_run(run_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return (
        (run, run.outputs.model_outputs[0].model_id) if run.outputs and run.info.lifecycle_stage == "active" else None
    )


def register(client: MlflowClient, name: str, run_id: str, model_id: str, description: str) -> str:
    """The run's version of that registered model, which is made if there is none."""
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    if known := [version for version in client.search_model_versions(f"run_id = '{run_id}'") if version.name == name]:
        return str(known[0].version)
    source = f"models:/{model_id}"
    return str(
        client.create_model_version(name, source, run_id, description=description[:MAX_TEXT], model_id=model_id).version
    )


@dataclass(frozen=True)
class Alias:
    client: MlflowClient
    name: str
    alias: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,99}", self.name):
            raise InputError(f"A model's name has only letters, digits, dots and dashes, unlike '{self.name}'.")
        if not re.fullmatch(r"(?!(latest|v\d+)$)[\w-]{1,100}", self.alias, re.IGNORECASE | re.ASCII):
            raise InputError(f"MLflow allows no alias '{self.alias}'. Use a word such as champion.")

    @property
    def uri(self) -> str:
        return f"models:/{self.name}@{self.alias}"

    def version(self) -> str | None:
        try:
            version = self.client.get_registered_model(self.name).aliases.get(self.alias)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
        return None if version is None else str(version)

    def move(self, version: str, card: str, decision: Mapping[str, str]) -> None:
        """The alias moves last, so that it never points at a version without its record."""
        self.client.update_model_version(self.name, version, card[:MAX_TEXT])
        self._note(version, decision)
        self._remember([*self._history(), *filter(None, [self.version()])])
        self.client.set_registered_model_alias(self.name, self.alias, version)

    def roll_back(self) -> tuple[str, str]:
        """Returns the version that is withdrawn, and the one that is restored."""
        if not (current := self.version()):
            raise InputError(f"There is no {self.uri}. See the models with `foldwise ui`.")
        existing = {str(each.version) for each in self.client.search_model_versions(f"name = '{self.name}'")}
        history = self._history()
        while history and history[-1] not in existing - {current}:
            history.pop()
        if not history:
            raise InputError(f"{self.uri} had no version before {current} that still exists, so it stays.")
        self.client.set_registered_model_alias(self.name, self.alias, restored := history.pop())
        self._remember(history)
        self._note(current, {"decision": f"rolled back to version {restored}"})
        return current, restored

    def _note(self, version: str, facts: Mapping[str, str]) -> None:
        for key, value in {**facts, "time": datetime.now(UTC).isoformat(timespec="seconds")}.items():
            self.client.set_model_version_tag(self.name, version, f"{self.alias}.{key}", value[:MAX_TEXT])

    def _history(self) -> list[str]:
        return json.loads(self.client.get_registered_model(self.name).tags.get(f"{self.alias}.earlier", "[]"))

    def _remember(self, history: list[str]) -> None:
        self.client.set_registered_model_tag(self.name, f"{self.alias}.earlier", json.dumps(history[-MAX_HISTORY:]))

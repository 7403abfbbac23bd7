"""What a served ensemble takes and returns, whichever server it is behind."""

import base64
import tempfile
import threading
from collections.abc import Sequence
from typing import Any

import pandas as pd
from mlflow import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from foldwise.cohort import InputError, Upload, sites_of
from foldwise.ensembles import Ensemble
from foldwise.explain import ExplainSettings

MAX_REQUEST_BYTES = 200_000_000
MAX_FILES, MAX_EXPLAINED = 1000, 8
EXPLANATION = ("explanation", "explanation_values", "explanation_notes")


def signature(classes: Sequence[str]) -> ModelSignature:
    inputs = [ColSpec("binary", "file"), *(ColSpec("string", name, required=False) for name in ("name", "site"))]
    outputs = [ColSpec("string", "predicted"), *(ColSpec("float", f"p_{name}") for name in classes)]
    outputs += [ColSpec("float", "disagreement"), *(ColSpec("string", name, required=False) for name in EXPLANATION)]
    params = [ParamSpec("explain", "string", ""), ParamSpec("seed", "long", 0)]
    return ModelSignature(Schema(inputs), Schema(outputs), ParamSchema(params))  # type: ignore[arg-type]


class Service:
    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        # A request already fills the cores, and explaining hangs hooks on the networks.
        self._turn = threading.Lock()
        # Damaged weights show now, and not at the first request.
        ensemble.module.eval()

    def predict(self, request: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            with self._turn:
                return self._answer(request.reset_index(drop=True), **params or {})
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def _answer(self, request: pd.DataFrame, explain: str = "", seed: int = 0) -> pd.DataFrame:
        contents = [file if isinstance(file, bytes | bytearray) else b"" for file in request["file"]]
        if len(contents) > (MAX_EXPLAINED if explain else MAX_FILES) or sum(map(len, contents)) > MAX_REQUEST_BYTES:
            raise InputError(
                f"A request may hold {MAX_FILES} files, or {MAX_EXPLAINED} to explain, "
                f"and {MAX_REQUEST_BYTES // 10**6} MB. Send several."
            )
        if seed < 0:
            raise InputError(f"The seed must not be negative, as {seed} is.")
        names = request.get("name", [None] * len(request))
        uploads = [
            Upload(name if isinstance(name, str) and name else f"File {number}", bytes(content))
            for number, (name, content) in enumerate(zip(names, contents, strict=True), start=1)
        ]
        outcome, _ = self.ensemble.run(request.assign(file=uploads))
        table = outcome.table(request[[]]).assign(disagreement=outcome.disagreement)
        if explain:
            table[list(EXPLANATION)] = [
                self._explain(upload, site, explain, seed)
                for upload, site in zip(uploads, sites_of(request), strict=True)
            ]
        return table

    def _explain(self, upload: Upload, site: str | None, method: str, seed: int) -> list[str]:
        from foldwise.explain import explain

        explanation = explain(self.ensemble, upload, method, None, ExplainSettings(), seed, site)
        with tempfile.TemporaryDirectory() as scratch:
            picture = explanation.save(scratch, "case")
            encoded = [base64.b64encode(file.read_bytes()).decode() for file in (picture, picture.with_suffix(".npy"))]
        return [*encoded, " ".join(explanation.notes)]

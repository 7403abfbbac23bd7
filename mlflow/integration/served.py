"""The registered model. MLflow stores this file and runs it, so that nothing is pickled."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from foldwise.cohort.errors import InputError
from foldwise.cohort.sources import Upload
from foldwise.ensembles.ensemble import Ensemble


class ServedEnsemble(PythonModel):
    """Takes raw files in the column `file`: bytes in Python, and base64 over HTTP."""

    def load_context(self, context: PythonModelContext) -> None:
        # Whoever loads a pyfunc model has already chosen to run its code.
        self.ensemble = Ensemble(Path(context.artifacts["ensemble"]), allow_import=True)

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        uploads = [Upload(f"File {number}", bytes(file)) for number, file in enumerate(model_input["file"], start=1)]
        try:
            return self.ensemble.predict_sources(pd.DataFrame(index=range(len(uploads))), uploads)[0]
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error


set_model(ServedEnsemble())

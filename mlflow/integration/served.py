"""The registered model. MLflow stores this file and runs it, so that nothing is pickled."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from foldwise.ensembles import Ensemble
from foldwise.mlflow.service import Service


class ServedEnsemble(PythonModel):
    """Takes raw files in the column `file`: bytes in Python, and base64 over HTTP."""

    def load_context(self, context: PythonModelContext) -> None:
        # Whoever loads a pyfunc model has already chosen to run its code.
        self.service = Service(Ensemble(Path(context.artifacts["ensemble"]), allow_import=True))

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        return self.service.predict(model_input, params)


set_model(ServedEnsemble())

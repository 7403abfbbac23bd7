"""Predict with a logged model in a new process, which has only the code that the model carries."""

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from foldwise.cohort import FoldwiseError
from foldwise.mlflow.settings import tracking_uri

_SCRIPT = """
import pathlib, sys, mlflow, pandas
request = pandas.read_json(sys.stdin, dtype=False)
request["file"] = [pathlib.Path(file).read_bytes() for file in request["file"]]
model = mlflow.pyfunc.load_model(sys.argv[1])
pandas.concat(model.predict(request[row : row + 1]) for row in range(len(request))).to_json(sys.argv[2], orient="split")
"""


def predict_freshly(model_uri: str, samples: pd.DataFrame) -> pd.DataFrame:
    """`samples` have a `file`, and perhaps a `site`."""
    request = samples.filter(["file", "site"]).assign(file=[str(file.resolve()) for file in samples["file"]])
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _SCRIPT, model_uri, answer := Path(scratch) / "answer.json"],
            input=request.to_json(orient="records"),
            env=os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(), "TMPDIR": scratch},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise FoldwiseError("".join(done.stderr.strip().splitlines()[-1:])[:300] or "The process was killed.")
        return pd.read_json(io.StringIO(answer.read_text()), orient="split", dtype=False)

import base64
import json
import os
import shutil
import sys
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from scans import python
from servers import free_port, serving

import foldwise
from foldwise.mlflow.settings import tracking_uri

# The installed foldwise is hidden, so the model must bring its own.
LOAD_AND_PREDICT = """
import json, pathlib, sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "foldwise" not in repr(finder)]
import mlflow, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
files = pandas.DataFrame({"file": [pathlib.Path(path).read_bytes() for path in sys.argv[2:]]})
print(json.dumps([sys.modules["foldwise"].__file__, model.predict(files)["p_sick"].tolist()]))
"""


def test_the_run_holds_settings_intervals_members_and_pictures(study):
    client = MlflowClient(tracking_uri())
    run = client.get_run(study.run_id)
    assert run.info.status == "FINISHED" and run.data.params["split.folds"] == "2"
    assert run.data.params["data.fingerprint"] == study.results["data"]["fingerprint"]
    assert "versions.torch" in run.data.params
    for row in study.scores.dropna(subset="low").itertuples():
        logged = [run.data.metrics[f"test.{row.model}.{row.metric}.{end}"] for end in ("value", "low", "high")]
        assert logged == pytest.approx([row.value, row.low, row.high])
    assert len(client.get_metric_history(study.run_id, "fusion.best_fitness")) == 3
    assert "fusion.front.cost" in run.data.metrics
    members = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{study.run_id}'")
    assert len(members) == 5 and len(client.get_metric_history(members[0].info.run_id, "train_loss")) == 8
    assert len(client.list_artifacts(study.run_id, "explanations")) == 2
    assert "MLFLOW_TRACKING_URI" not in os.environ


def test_the_registered_model_gives_the_studys_predictions_in_a_fresh_process(study, scans):
    expected = pd.read_csv(study.folder / "predictions.csv")
    environment = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri()}
    done = python("-c", LOAD_AND_PREDICT, study.model_uri, *(scans / p for p in expected["path"]), env=environment)
    assert done.returncode == 0, done.stderr
    code, probabilities = json.loads(done.stdout)
    np.testing.assert_allclose(probabilities, expected["p_sick"], atol=1e-5)
    model = Path(code).parents[2]
    assert (model / "MLmodel").exists()
    assert not [path for path in model.rglob("*") if path.suffix in (".pkl", ".pt", ".pth", ".ckpt")]


def test_mlflow_serves_the_model_and_survives_a_bad_file(study, scans):
    expected, port = pd.read_csv(study.folder / "predictions.csv").iloc[0], free_port()
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(), "PATH": search_path}
    words = [
        "mlflow",
        "models",
        "serve",
        "-m",
        study.model_uri,
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        port,
    ]
    with serving(port, *words, env=environment) as url:

        def post(content):
            body = json.dumps({"dataframe_records": [{"file": base64.b64encode(content).decode()}]}).encode()
            request = urllib.request.Request(f"{url}/invocations", body, {"Content-Type": "application/json"})
            return json.load(urllib.request.urlopen(request, timeout=60))["predictions"][0]

        with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
            post(b"not a picture")
        assert "File 1 is damaged" in refusal.value.read().decode()
        assert post((scans / expected["path"]).read_bytes())["p_sick"] == pytest.approx(expected["p_sick"], abs=1e-5)


def test_a_server_that_was_away_gets_the_study_later_and_no_patient_data(study, scans, tmp_path, monkeypatch):
    out, port, store = (
        shutil.copytree(study.folder, tmp_path / "secret-study"),
        free_port(),
        tmp_path / "store",
    )
    store.mkdir()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    with pytest.raises(foldwise.FoldwiseError, match="finished and safe"):
        foldwise.run(scans / "tiny.yaml", out, settings={"explain.cases": 2})
    words = [
        "--backend-store-uri",
        f"sqlite:///{store}/db",
        "--artifacts-destination",
        store / "files",
        "--workers",
        1,
    ]
    with serving(port, "mlflow", "server", "--host", "127.0.0.1", "--port", port, *words):
        result = foldwise.run(scans / "tiny.yaml", out, settings={"explain.cases": 2})
        assert foldwise.load(result.model_uri).classes == ("normal", "sick")
    stored = [path for path in store.rglob("*") if path.is_file()]
    assert {path.name for path in stored if path.suffix == ".png"} == {
        "curves.png",
        "tree.png",
        "evolution.png",
    }
    assert not [path for path in stored if b"secret-" in path.read_bytes() or b"base64,iVBOR" in path.read_bytes()]


def test_the_ui_shows_the_finding_and_the_model(study, page):
    experiment, port = MlflowClient(tracking_uri()).get_run(study.run_id).info.experiment_id, free_port()
    with serving(port, "foldwise", "ui", "--port", port) as url:
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page.goto(f"{url}/#/experiments/{experiment}/runs/{study.run_id}")
        assert "test samples of 40 groups" in page.get_by_text("the ensemble's ROC-AUC is").first.inner_text()
        page.goto(f"{url}/#/models/tiny")
        page.get_by_role("link", name="Version 1", exact=True).first.wait_for()

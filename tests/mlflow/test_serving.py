import base64
import http.client
import io
import json
import os
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image
from scans import activated, python
from servers import free_port, serving

import foldwise
from foldwise.mlflow.service import MAX_REQUEST_BYTES
from foldwise.mlflow.settings import tracking_uri

# The installed foldwise is hidden, and so is every package that the model's requirements don't bring.
LOAD_AND_PREDICT = """
import json, pathlib, sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "foldwise" not in repr(finder)]
uri, hidden, *paths = sys.argv[1:]
sys.modules.update(dict.fromkeys(hidden.split(",")))
import mlflow, pandas
model = mlflow.pyfunc.load_model(uri)
files = pandas.DataFrame({"file": [pathlib.Path(path).read_bytes() for path in paths]})
assert model.predict(files[:1], {"explain": "merged"})["explanation"][0].startswith("iVBOR")
print(json.dumps([sys.modules["foldwise"].__file__, model.predict(files)["p_sick"].tolist()]))
"""


def installed_with(requirements):
    """The distributions that pip would install for these."""
    found, waiting = set(), [Requirement(line) for line in requirements]
    for wanted in waiting:
        if (key := (canonicalize_name(wanted.name), *sorted(wanted.extras))) not in found:
            found.add(key)
            needs = map(Requirement, metadata.requires(wanted.name) or [])
            extras = [{"extra": extra} for extra in ("", *wanted.extras)]
            waiting += [need for need in needs if not need.marker or any(map(need.marker.evaluate, extras))]
    return {name for name, *_ in found}


def post(url, body, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=120) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def invoke(url, files, **params):
    records = [{"name": name, "file": base64.b64encode(content).decode()} for name, content in files.items()]
    body = json.dumps({"dataframe_records": records, "params": params}).encode()
    return post(f"{url}/invocations", body, **{"Content-Type": "application/json"})


@pytest.fixture
def expected(study):
    return pd.read_csv(study.folder / "predictions.csv")


def test_the_model_gives_the_studys_predictions_with_only_its_own_requirements(study, scans, expected, workspace):
    stored = next(workspace.glob("foldwise-runs/artifacts/**/requirements.txt"))
    allowed = installed_with(stored.read_text().split()) | {"foldwise"}
    hidden = [
        module
        for module, names in metadata.packages_distributions().items()
        if not allowed & set(map(canonicalize_name, names))
    ]
    assert {"optuna", "pytorch_lightning", "deap"} <= set(hidden)
    files = [scans / path for path in expected["path"]]
    environment = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri()}
    done = python("-c", LOAD_AND_PREDICT, study.model_uri, ",".join(hidden), *files, env=environment)
    assert done.returncode == 0, done.stderr
    code, probabilities = json.loads(done.stdout)
    np.testing.assert_allclose(probabilities, expected["p_sick"], atol=1e-5)
    model = Path(code).parents[2]
    assert (model / "MLmodel").exists()
    assert not [path for path in model.rglob("*") if path.suffix in (".pkl", ".pt", ".pth", ".ckpt")]


def test_mlflow_serves_the_model_and_survives_a_bad_file(study, scans, expected):
    port, good = free_port(), (scans / expected["path"][0]).read_bytes()
    words = ["-m", study.model_uri, "--env-manager", "local", "-h", "127.0.0.1", "-p", port]
    with serving(port, "mlflow", "models", "serve", *words, env=activated(MLFLOW_TRACKING_URI=tracking_uri())) as url:
        status, message = invoke(url, {"good.png": good, "bad.png": b"not a picture"})
        assert status == 400 and "bad.png is damaged" in message
        assert invoke(url, {"good.png": good})[1]["predictions"][0]["p_sick"] == pytest.approx(
            expected["p_sick"][0], abs=1e-5
        )


def test_a_promoted_model_is_served_with_disagreement_and_explanations(study, scans, expected):
    port, uri = free_port(), foldwise.promote(study.folder, "served").model_uri
    files, model = {path: (scans / path).read_bytes() for path in expected["path"]}, foldwise.load(study.folder)
    first = scans / expected["path"][0]
    with serving(port, "foldwise", "serve", uri, "--port", port) as url:
        status, refusal = post(f"{url}/predict?name=notes.txt", b"not a picture")
        assert status == 400 and "notes.txt is damaged" in refusal
        assert invoke(url, {"a": first.read_bytes()}, explain="lim")[0] == 400
        assert post(f"{url}/predict", first.read_bytes(), Host="elsewhere.invalid")[0] == 400
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("POST", "/predict", headers={"Content-Length": str(MAX_REQUEST_BYTES + 1)})
        assert connection.getresponse().status == 413
        connection.close()
        answers = pd.DataFrame(invoke(url, files)[1]["predictions"])
        with ThreadPoolExecutor(4) as pool:
            singly = [answer for _, answer in pool.map(lambda body: post(f"{url}/predict", body), files.values())]
        explained = post(f"{url}/predict?explain=gradcam", first.read_bytes())[1]
    for table in (answers, pd.DataFrame(singly)):
        assert list(table["predicted"]) == list(expected["predicted"])
        np.testing.assert_allclose(table["p_sick"], expected["p_sick"], atol=1e-5)
    members = model.fusion.calibrate(model.member_probabilities(model.blueprint.reader.read(first).items))[0, :, 1]
    assert answers["disagreement"][0] == pytest.approx(np.subtract(*np.percentile(members, [75, 25])), abs=1e-5)
    picture, values = (io.BytesIO(base64.b64decode(explained[key])) for key in ("explanation", "explanation_values"))
    assert Image.open(picture).format == "PNG"
    np.testing.assert_allclose(np.load(values), model.explain(first, "gradcam").values, atol=1e-4)

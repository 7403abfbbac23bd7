import json
import os
import shutil
from pathlib import Path

import pandas as pd
from scans import cli, python, write_scans


def test_every_problem_is_reported_at_once_before_training(tmp_path):
    manifest = write_scans(tmp_path, 12)
    (tmp_path / manifest["path"][0]).unlink()
    (tmp_path / manifest["path"][2]).write_text("not a picture")
    failed = cli("run", "manifest.csv", "--set", "recipes=[resnet81]", "--set", "fusion.fitnes=x", cwd=tmp_path)
    assert failed.returncode == 2 and "Traceback" not in failed.stderr and not failed.stdout
    for expected in (
        "row 2: ",
        "row 4: ",
        "Did you mean 'resnet18'",
        "Did you mean 'fitness'",
        "split.folds=3",
    ):
        assert expected in failed.stderr
    assert not list(tmp_path.glob("foldwise-runs/*"))


def test_check_prints_json_without_loading_torch(scans):
    checked = python("-X", "importtime", "-m", "foldwise", "check", scans / "manifest.csv", "--json")
    summary = json.loads(checked.stdout)
    assert (summary["samples"], summary["groups"], summary["problems"]) == (144, 120, [])
    assert " pandas\n" in checked.stderr
    assert " torch\n" not in checked.stderr


def test_predict_writes_the_studys_predictions_and_spares_its_input(study, scans, tmp_path):
    done = cli("predict", study.model_uri, scans / "manifest.csv", "--out", tmp_path / "p.csv")
    assert "Next: foldwise explain" in done.stdout
    expected = pd.read_csv(study.folder / "predictions.csv").set_index("path")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "p.csv").set_index("path").loc[expected.index], expected, atol=1e-5
    )
    assert cli("predict", study.folder, scans / "manifest.csv", "--out", scans / "manifest.csv").returncode == 2


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    skipped = shutil.ignore_patterns(".*", "build", "*.egg-info", "foldwise-runs", "__pycache__")
    source = shutil.copytree(Path(__file__).parents[2], tmp_path / "source", ignore=skipped)
    installed = python("-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", source)
    assert installed.returncode == 0, installed.stderr
    assert {path.name.split("-")[0] for path in (tmp_path / "site").iterdir()} == {"bin", "foldwise"}
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HF_HUB_OFFLINE": "1"},
    }
    assert str(tmp_path / "site") in python("-c", "import foldwise.mlflow as m; print(m.__file__)", **options).stdout
    shortened = [
        "training.epochs=1",
        "split.folds=2",
        "explain.cases=1",
        "explain.samples=20",
        "images.size=64",
    ]
    done = cli("demo", *(word for change in shortened for word in ("--set", change)), **options)
    assert done.returncode == 0, done.stderr
    assert "models:/demo-images/1" in done.stdout

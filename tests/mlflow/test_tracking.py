import base64
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from mlflow import MlflowClient
from scans import activated, python
from servers import free_port, serving

import foldwise
from foldwise.mlflow.settings import tracking_uri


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


@pytest.fixture
def postgres():
    """The URI of a new database. PostgreSQL refuses to run as root."""
    found = shutil.which("initdb") or next(iter(Path("/usr/lib/postgresql").glob("*/bin/initdb")), None)
    programs = Path(found or pytest.skip("PostgreSQL is not installed")).resolve().parent
    port, owner = free_port(), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)
        options = {"user": owner, "cwd": folder, "check": True, "stdout": subprocess.DEVNULL}
        subprocess.run([programs / "initdb", "-D", "data", "-U", "mlflow", "-E", "UTF8", "--no-sync"], **options)
        control = [programs / "pg_ctl", "-D", "data", "-l", "log", "-w"]
        subprocess.run([*control, "start", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F"], **options)
        uri = f"postgresql://mlflow@127.0.0.1:{port}/postgres"
        yield uri, lambda: subprocess.run([programs / "pg_dump", uri], capture_output=True, check=True).stdout
        subprocess.run([*control, "stop", "-m", "immediate"], **options)


def test_a_server_on_postgresql_gets_the_study_once_it_is_back_and_no_patient_data(
    study, scans, tmp_path, monkeypatch, postgres
):
    out, port, files = shutil.copytree(study.folder, tmp_path / "secret-study"), free_port(), tmp_path / "files"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    settings, (uri, dump) = {"explain.cases": 2, "split.keep": out}, postgres
    with pytest.raises(foldwise.FoldwiseError, match="finished and safe"):
        foldwise.run(scans / "tiny.yaml", out, settings=settings)
    words = ["--backend-store-uri", uri.replace(":", "+psycopg2:", 1), "--artifacts-destination", files, "--workers", 1]
    with serving(port, "mlflow", "server", "--host", "127.0.0.1", "--port", port, *words):
        result = foldwise.run(scans / "tiny.yaml", out, settings=settings)
        foldwise.tune(scans / "tiny.yaml", out, settings={"tune.trials": 2})
        foldwise.audit(out, settings={"audit.cases": 2, "audit.deep_cases": 0, "audit.methods": "cam"})
        foldwise.evaluate(out, scans / "manifest.csv", tmp_path / "secret-evaluation")
        assert foldwise.load(foldwise.promote(out).model_uri).digest == foldwise.load(out).digest
    stored = {path: path.read_bytes() for path in files.rglob("*") if path.is_file()} | {Path("database"): dump()}
    assert result.run_id.encode() in stored[Path("database")]
    assert {path.stem for path in stored if path.suffix == ".png"} == {
        *("calibration", "confusion", "curves", "distributions", "ensemble-curves", "evolution", "history", "tree")
    }
    private = [b"secret-", str(scans).encode(), (Path("foldwise-runs") / "overlap.key").read_bytes()]
    private += [base64.b64encode(path.read_bytes())[:400] for path in out.glob("explanations/*.png")]
    assert not [path for path, content in stored.items() if any(text in content for text in private)]


def test_the_mlproject_runs_a_study(study, scans, workspace, tmp_path):
    out = shutil.copytree(study.folder, tmp_path / "foldwise-runs" / study.folder.name)
    project = Path(__file__).parents[2] / "mlflow"
    words = ["-e", "run", "-P", f"study={out / 'study.yaml'}", "-P", f"workspace={tmp_path}", "--env-manager", "local"]
    done = python("-P", "-m", "mlflow", "run", project, *words, env=activated(MLFLOW_TRACKING_URI=tracking_uri()))
    assert study.model_uri in done.stdout, done.stderr
    assert set(yaml.safe_load((project / "MLproject").read_text())["entry_points"]) == {"run", "tune", "promote"}


def test_the_ui_shows_the_finding_and_the_model(study, page):
    experiment, port = MlflowClient(tracking_uri()).get_run(study.run_id).info.experiment_id, free_port()
    with serving(port, "foldwise", "ui", "--port", port) as url:
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page.goto(f"{url}/#/experiments/{experiment}/runs/{study.run_id}")
        assert "test samples of 40 groups" in page.get_by_text("the ensemble's ROC-AUC is").first.inner_text()
        page.goto(f"{url}/#/models/tiny")
        page.get_by_role("link", name="Version 1", exact=True).first.wait_for()

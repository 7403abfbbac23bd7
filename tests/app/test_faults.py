"""Real processes are stopped at moments that a seed picks, and the same command must then finish as if they weren't."""

import json
import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scans import cli
from servers import running, wait_until

import foldwise
from foldwise.demo import write_demo

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}


def as_words(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def runs(workspace, condition):
    if not (database := workspace / "foldwise-runs" / "mlflow.db").exists():
        return 0
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return connection.execute(f"select count(*) from {condition}").fetchone()[0]


def heed_ctrl_c():
    """Tests that run in the background would pass on that it is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def interrupt(words, workspace, moments):
    """Each moment is a signal, and a file pattern or a condition to wait for."""
    delays = random.Random(0)
    for sign, moment in moments:
        with running("foldwise", *words, cwd=workspace, preexec_fn=heed_ctrl_c, **QUIET) as process:
            wait_until(moment if callable(moment) else lambda m=moment: any(workspace.glob(m)), process)
            time.sleep(delays.uniform(0, 0.05))
            # A terminal sends Ctrl-C to the whole group. Workers must notice a killed parent by themselves.
            (os.killpg if sign == signal.SIGINT else os.kill)(process.pid, sign)
            errors = process.communicate(timeout=60)[1]
            assert process.returncode == (130 if sign == signal.SIGINT else -sign) and "Traceback" not in errors, errors


def is_logging(workspace):
    return lambda: runs(workspace, "runs where status = 'RUNNING'")


def assert_same_predictions(folder, study):
    resumed, whole = (pd.read_csv(each / "predictions.csv")["p_sick"] for each in (folder, study.folder))
    np.testing.assert_allclose(resumed, whole, atol=1e-6)


def test_run(study, scans, tmp_path):
    words = ["run", scans / "tiny.yaml", "--out", "out"]
    moments = [(signal.SIGINT, "out/work/members/[0-9a-f]*.checkpoint"), (signal.SIGKILL, "out/figures/tree.png")]
    interrupt(words, tmp_path, [*moments, (signal.SIGKILL, is_logging(tmp_path))])
    done = cli(*words, cwd=tmp_path)
    assert done.returncode == 0 and done.stdout.endswith("Next: foldwise ui\n")
    assert_same_predictions(tmp_path / "out", study)
    assert not is_logging(tmp_path)() and runs(tmp_path, "model_versions where current_stage = 'None'") == 1
    assert not [*tmp_path.rglob(".partial-*"), *tmp_path.rglob("*.checkpoint")]


def test_tune(scans, tmp_path, workspace):
    settings, out = {"tune.trials": 6, "tune.parallel": 2, "training.epochs": 3}, workspace / "killed-tuning"
    moments = [(signal.SIGKILL, "killed-tuning/work/searches/*.json"), (signal.SIGKILL, is_logging(workspace))]
    interrupt(["tune", scans / "tiny.yaml", "--out", out, *as_words(settings)], workspace, moments)
    resumed, whole = (foldwise.tune(scans / "tiny.yaml", each, settings=settings).trials for each in (out, tmp_path))
    assert resumed.equals(whole) and not is_logging(workspace)()


def test_search(tmp_path, workspace):
    demo, out = write_demo("skeletons", tmp_path / "data", groups=30), workspace / "killed-search"
    settings = {"poses.window": 16, "poses.hop": 120, "split.folds": 2, "explain.cases": 0, "fusion.generations": 2}
    settings |= {"training.epochs": 2, "search.candidates": 4, "search.winners": 2, "search.max_mflops": 10}
    interrupt(
        ["search", demo, "--out", out, *as_words(settings)],
        workspace,
        [(signal.SIGKILL, "killed-search/work/searches/*.json")],
    )
    resumed, whole = (foldwise.search(demo, each, settings=settings).results for each in (out, tmp_path / "whole"))
    assert (resumed["candidates"], resumed["test"]) == (whole["candidates"], whole["test"])


def test_audit(study, scans, tmp_path, workspace):
    settings, out = {"audit.cases": 12, "audit.deep_cases": 0}, workspace / "killed-audit"
    words = ["audit", study.folder, "--out", out, *as_words(settings)]
    interrupt(words, workspace, [(signal.SIGKILL, "killed-audit/work/audits/[0-9a-f]*.json")])
    kept = {path: path.stat().st_mtime_ns for path in out.glob("work/audits/[0-9a-f]*.json")}
    resumed, whole = (foldwise.audit(study.folder, out=each, settings=settings).scores for each in (out, tmp_path))
    assert 0 < len(kept) < 12 and all(path.stat().st_mtime_ns == stamp for path, stamp in kept.items())
    pd.testing.assert_frame_equal(resumed, whole)


def test_a_full_disk(study, scans, tmp_path):
    """A limit on the size of files fails writes as a full disk does: first the decoded images, then the store."""
    for limit in (100_000, 750_000):
        stopped = cli(
            *("run", scans / "tiny.yaml", "--out", "out"),
            cwd=tmp_path,
            preexec_fn=lambda size=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        )
        assert stopped.returncode == 1 and "same command again" in stopped.stderr and "Traceback" not in stopped.stderr
    assert cli("run", scans / "tiny.yaml", "--out", "out", cwd=tmp_path).returncode == 0
    assert_same_predictions(tmp_path / "out", study)
    assert not is_logging(tmp_path)()


def test_two_studies_create_and_share_one_store_at_once(scans, tmp_path):
    words = ["foldwise", "run", scans / "tiny.yaml", "--set", "training.epochs=1", "--set", "compute.jobs=1", "--out"]
    with (
        running(*words, "a", cwd=tmp_path, **QUIET) as first,
        running(*words, "b", "--set", "seed=1", cwd=tmp_path, **QUIET) as second,
    ):
        errors = [process.communicate()[1] for process in (first, second)]
        assert (first.returncode, second.returncode) == (0, 0), errors
    uris = {json.loads((tmp_path / name / "results.json").read_text())["model_uri"] for name in "ab"}
    assert uris == {"models:/tiny/1", "models:/tiny/2"}


def test_running_out_of_memory_gives_advice(scans, tmp_path):
    with pytest.raises(foldwise.FoldwiseError, match=r"out of memory.*batch_size"):
        foldwise.run(scans / "tiny.yaml", tmp_path, settings={"recipes": ["networks:greedy"]})

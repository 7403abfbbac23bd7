import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from servers import free_port, running, wait_until

import foldwise
from foldwise.cohort.images import ImageReader
from foldwise.cohort.items import ItemFile
from foldwise.training import Recipe, jobs
from foldwise.training.batches import Batches, Examples


def test_a_dask_study_that_loses_a_worker_gives_the_local_result(study, scans, tmp_path):
    distributed = pytest.importorskip("distributed")
    address, out = f"tcp://127.0.0.1:{(port := free_port())}", tmp_path / "out"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    quiet = {"stderr": subprocess.DEVNULL}
    with ExitStack() as stack:
        stack.enter_context(running("dask", "scheduler", "--port", port, *local, **quiet))
        worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *local]
        workers = [stack.enter_context(running(*worker, "--name", name, **quiet)) for name in range(2)]
        (watcher := stack.enter_context(distributed.Client(address, set_as_default=False))).wait_for_workers(2)
        names = {place: int(each["name"]) for place, each in watcher.scheduler_info()["workers"].items()}
        words = [
            "run",
            scans / "tiny.yaml",
            "--out",
            out,
            "--set",
            f"compute.scheduler={address}",
            "--set",
            "compute.threads=1",
        ]
        client = stack.enter_context(running("foldwise", *words))
        wait_until(lambda: any(out.glob("work/members/[0-9a-f]*.checkpoint")), client)
        busy = next(place for place, tasks in watcher.processing().items() if tasks)
        workers[names[busy]].send_signal(signal.SIGKILL)
        assert client.wait(240) == 0
        audit = {"audit.cases": 2, "audit.deep_cases": 0, "audit.methods": "cam"}
        assert foldwise.audit(out, settings=audit).results["subjects"]["ensemble"]["cases"] == 2
    remote, here = (pd.read_csv(folder / "predictions.csv")["p_sick"] for folder in (out, study.folder))
    np.testing.assert_allclose(remote, here, atol=1e-4)


def test_a_missing_scheduler_is_explained(scans, tmp_path):
    with pytest.raises(foldwise.InputError, match=r"No Dask scheduler|needs Dask"):
        foldwise.run(scans / "tiny.yaml", tmp_path / "out", settings={"compute.scheduler": tmp_path / "gone.json"})


def test_each_local_worker_takes_a_gpu_of_its_own(tmp_path):
    script = "import os, pathlib, sys; from foldwise.training.worker import take_seat"
    script += "; take_seat('47', pathlib.Path(sys.argv[1]))"
    script += "; print(os.environ['CUDA_VISIBLE_DEVICES'], flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes)) for _ in "ab"
        ]
        assert {worker.stdout.readline().strip() for worker in workers} == {"4", "7"}


@pytest.mark.parametrize(
    "settings",
    [
        {"architecture": "tiny-cnn", "keep_norms": True, "early_rate": 0.1, "augment": {"shift": 0.1, "mixup": 0.3}},
        {"architecture": "skin-cnn", "schedule": "plateau", "stopping": "inner", "patience": 6, "optimizer": "sgd"},
    ],
)
def test_a_member_resumed_after_any_epoch_gets_the_same_weights(settings, tmp_path, monkeypatch):
    np.random.default_rng(0).integers(256, size=(24, 32, 32, 3), dtype=np.uint8).tofile(tmp_path / "items")
    recipe = Recipe(name="a", epochs=6, batch_size=8, **settings)
    setup = jobs.Setup(
        recipe, ImageReader(width=32, height=32), 2, "cpu", ItemFile(tmp_path / "items", (32, 32, 3), "uint8")
    )
    training, stopping = (Examples(rows, np.ones_like(rows), rows % 2) for rows in np.split(np.arange(24), [16]))

    def train(name):
        jobs.train_member(
            setup,
            training,
            stopping if "stopping" in settings else None,
            "float32",
            0,
            tmp_path / name,
            tmp_path / "epoch",
        )
        return load_file(tmp_path / name / jobs.WEIGHTS)

    def fail_once(path, epochs):
        if int(epochs) in failing:
            failing.remove(int(epochs))
            raise OSError

    whole, failing = train("whole"), {2, 5}
    monkeypatch.setattr(jobs, "write_text", fail_once)
    for _ in range(2):
        with pytest.raises(OSError):
            train("resumed")
    assert all(torch.equal(tensor, whole[name]) for name, tensor in train("resumed").items())
    assert '"resumed_after": 4' in (tmp_path / "resumed" / jobs.RECORD).read_text()


def test_rare_classes_are_drawn_up_to_the_stated_number():
    examples = Examples(np.arange(33), np.ones(33, int), np.repeat([0, 1], [30, 3]))
    batches = Batches(np.zeros(33), examples, Recipe(name="a", architecture="a", balance_to=20), is_training=True)
    assert list(np.bincount(examples.labels[batches.samples])) == [30, 20]

"""Seconds and peak memory of every command, and of Python's entry points once imported, on small and large inputs.

python -m benchmarks.commands [INPUT]...

Training is cut to two small recipes, two folds and two epochs, so that these times show what lies round it.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image

import foldwise
from benchmarks.common import timed
from benchmarks.processes import command, server
from foldwise.demo import write_demo
from foldwise.training import ComputeSettings, training_modules
from foldwise.training.local import local_workers
from foldwise.training.worker import import_ahead

BRIEF = {
    "data": {"manifest": "manifest.csv"},
    "split": {"folds": 2},
    "training": {"epochs": 2},
    "explain": {"cases": 0},
}
BRIEF |= {"tune": {"trials": 4}, "audit": {"cases": 2, "deep_cases": 0}, "promotion": {"minimums": {}}}
BRIEF |= {"search": {"candidates": 2, "winners": 1, "max_mflops": 40}}


def scans(folder, count, size, classes, architecture):
    generator = np.random.default_rng(0)
    for number in range(count):
        coarse = generator.integers(150, size=(20, 28, 3), dtype=np.uint8) + np.uint8(15 * (number % classes))
        Image.fromarray(coarse).resize(size, Image.Resampling.NEAREST).save(folder / f"{number}.jpg")
    rows = [(f"{number}.jpg", number % classes, number) for number in range(count)]
    recipes = [{"architecture": architecture, "weights": "none", "head": head} for head in ("softmax", "gev")]
    return pd.DataFrame(rows, columns=["path", "label", "group"]), {"recipes": recipes, "images": {"size": 128}}


def recordings(folder, repeats):
    manifest = pd.read_csv(write_demo("skeletons", folder / "demo", 60).with_name("manifest.csv"))
    for path in folder.glob("demo/recordings/*"):
        stored = dict(np.load(path))
        np.savez(path, **stored | {"xy": np.tile(stored["xy"], (repeats, 1, 1))})
    recipes = [{"architecture": {"input_width": 6, "main_levels": 1, "graph": graph}} for graph in ("sc", "da2")]
    return manifest.assign(path="demo/" + manifest["path"]), {"recipes": recipes}


INPUTS = {
    "images": lambda folder: scans(folder, 100, (640, 400), 2, "tiny-cnn"),
    "large-images": lambda folder: scans(folder, 1000, (2200, 1600), 7, "mobilenetv3_small_050"),
    "poses": lambda folder: recordings(folder, 1),
    "long-poses": lambda folder: recordings(folder, 10),
}


def on_input(name, folder):
    manifest, settings = INPUTS[name](folder)
    manifest.to_csv(folder / "manifest.csv", index=False)
    (folder / "study.yaml").write_text(yaml.safe_dump(BRIEF | settings))
    first, generator = manifest["path"][0], np.random.default_rng(0)
    y = generator.integers(2, size=10 * len(manifest))
    models = pd.DataFrame(generator.random((len(y), 8)) * 0.8 + 0.2 * y[:, None]).add_prefix("model")
    models.assign(label=y).to_csv(folder / "models.csv", index=False)
    lines = ["--help", "check study.yaml", "run study.yaml --out out", "predict out manifest.csv"]
    lines += ["evaluate out manifest.csv", f"explain out {first}", "audit out", "tune study.yaml --out out"]
    lines += ["search study.yaml"] if "poses" in name else ["evolve models.csv", "compare models.csv"]
    found = {line.split()[0]: command(folder, *line.split()) for line in [*lines, "promote out"]}
    found["serve"] = server(folder, "serve", "out", route="/predict", body=(folder / first).read_bytes())
    found["ui"] = server(folder, "ui", route="/health")
    in_python = from_python(first, y, models)
    found["rollback"] = command(folder, "rollback", "study")
    return {title: f"{seconds:.1f} s, {memory:.1f} GB" for title, (seconds, memory) in found.items()} | in_python


def from_python(first, y, models):
    """Seconds in a process that has imported the libraries and started its workers."""
    model = foldwise.load("out")
    calls = {
        "Model.predict, one file": lambda: model.predict(first),
        "Model.predict": lambda: model.predict("manifest.csv"),
        "Model.explain": lambda: model.explain(first),
        "compare": lambda: foldwise.compare(y, dict(models.items())),
        "FusionTreeClassifier.fit": lambda: foldwise.FusionTreeClassifier(random_state=0).fit(models.to_numpy(), y),
        "audit": lambda: foldwise.audit("out", settings={"audit.seed": 1}),
        "run": lambda: foldwise.run("study.yaml", "again", settings={"seed": 1}),
        "evaluate": lambda: foldwise.evaluate("again", "manifest.csv"),
        "tune": lambda: foldwise.tune("study.yaml", "again", settings={"seed": 1}),
        "promote": lambda: foldwise.promote("again", override="a benchmark"),
    }
    model.explain(first, "random")
    calls["compare"]()
    with local_workers(ComputeSettings()) as (workers, _):
        list(workers.map(import_ahead, [[*training_modules("images"), "foldwise.auditing.steps"]] * os.cpu_count()))
    found = {f"Python: {title}": f"{timed(call)[0]:.2f} s" for title, call in calls.items()}
    workers.shutdown()
    return found


def main(names):
    columns = {}
    for name in names or INPUTS:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            columns[name] = on_input(name, Path(scratch))
    print(pd.DataFrame(columns).fillna("").to_string())


if __name__ == "__main__":
    main(sys.argv[1:])

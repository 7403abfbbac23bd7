"""Files a second over HTTP, beside the same members in a plain eager pyfunc behind the same MLflow scoring server.

python -m benchmarks.serving

The ensembles have the 20 members of a preset. Two clients send real ECGs, one or eight to a request.
"""

import base64
import io
import json
import multiprocessing
import socket
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import uvicorn
from PIL import Image
from torchvision.transforms.functional import to_tensor

from benchmarks.common import data_folder, report, report_ratio, timed
from benchmarks.processes import free_port
from benchmarks.studies import untrained_ensemble
from foldwise.cohort.images import ImageReader
from foldwise.ensembles.ensemble import Ensemble
from foldwise.mlflow.server import serve
from foldwise.mlflow.service import signature
from foldwise.study import load_study

READER, FILES = ImageReader(width=320, height=200), 16


class Eager:
    def __init__(self, networks):
        self.networks = networks

    @torch.no_grad()
    def predict(self, request, params=None):
        images = (Image.open(io.BytesIO(file)).convert("RGB") for file in request["file"])
        batch = torch.stack(
            [to_tensor(image.resize((READER.width, READER.height), Image.Resampling.BILINEAR)) for image in images]
        )
        return pd.DataFrame(
            {"p_abnormal": torch.stack([network(batch).exp()[:, 1] for network in self.networks]).mean(0)}
        )


def serve_ours(folder, port):
    serve(Ensemble(folder), "127.0.0.1", port, lambda: None)


def serve_plain(folder, port):
    from mlflow.models import Model
    from mlflow.pyfunc import PyFuncModel, scoring_server

    model = PyFuncModel(
        Model(signature=signature(["abnormal"])), Eager(torch.load(folder / "plain.pt", weights_only=False))
    )
    uvicorn.run(scoring_server.init(model), host="127.0.0.1", port=port, log_level="warning")


def rates(server, folder, files):
    """Files a second for each size of request, and the probabilities."""
    port = free_port()

    def ask(some):
        body = json.dumps({"dataframe_records": [{"file": base64.b64encode(f.read_bytes()).decode()} for f in some]})
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body.encode(), {"Content-Type": "application/json"}
        )
        return [row["p_abnormal"] for row in json.load(urllib.request.urlopen(request))["predictions"]]

    (process := multiprocessing.get_context("spawn").Process(target=server, args=(folder, port))).start()
    try:
        while process.is_alive() and socket.socket().connect_ex(("127.0.0.1", port)):
            time.sleep(0.2)
        found = {}
        with ThreadPoolExecutor(2) as clients:
            for size in (1, 8):
                ask(files[:size])
                seconds, answers = timed(lambda n=size: list(clients.map(ask, np.split(files, FILES // n))))
                found[size] = FILES / seconds
        return found, np.concatenate(answers)
    finally:
        process.kill()


def main():
    manifest = data_folder() / "ecg" / "ptbxl.csv"
    files = np.array([manifest.parent / path for path in pd.read_csv(manifest)["path"][:FILES]])
    for preset in ("quick", "standard"):
        with tempfile.TemporaryDirectory() as scratch:
            folder, example = Path(scratch), np.concatenate([READER.read(file).items for file in files[:4]])
            torch.save(
                untrained_ensemble(folder, load_study(manifest, preset).recipes, READER, 5, example),
                folder / "plain.pt",
            )
            (fast, ours), (slow, theirs) = (rates(server, folder, files) for server in (serve_ours, serve_plain))
        for size in fast:
            detail = f"{fast[size]:.1f} against {slow[size]:.1f} files a second"
            report_ratio(f"serving {preset}, {size} a request", "an eager pyfunc", fast[size] / slow[size], 2, detail)
        report("largest difference", f"{(gap := np.abs(ours - theirs).max()):.1e}", 1e-4, gap <= 1e-4)


if __name__ == "__main__":
    main()

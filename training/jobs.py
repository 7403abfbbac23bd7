"""What a worker does for one member. Jobs take plain values, and leave their result in a file."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import nn

from foldwise.cohort import ItemFile, Reader, atomic, write_bytes, write_json, write_text
from foldwise.training.batches import Batches, Examples
from foldwise.training.inference import apply_in_batches, for_inference
from foldwise.training.networks import Network, build_network
from foldwise.training.settings import Recipe

WEIGHTS = "weights.safetensors"
RECORD = "member.json"


@dataclass(frozen=True)
class Setup:
    """A network and the file that feeds it."""

    recipe: Recipe
    reader: Reader
    classes: int
    device: str
    items: ItemFile
    holds_features: bool = False
    """Whether the items have already been through the trunk."""

    def network(self) -> Network:
        return build_network(self.recipe, self.reader, self.classes).to(self.device)


def save_weights(module: nn.Module, path: Path) -> None:
    # Copies, because safetensors refuses tensors that share memory or are channels last.
    state = {name: t.cpu().clone(memory_format=torch.contiguous_format) for name, t in module.state_dict().items()}
    path.write_bytes(save(state))


def compute_features(setup: Setup, indices: np.ndarray, features: ItemFile) -> None:
    trunk = for_inference(setup.network().trunk)
    items = setup.items.open()
    # A mapped file would crash the worker on a full disk, and is not safe to write from several nodes.
    with features.path.open("r+b") as stream:
        for chunk in np.array_split(indices, -(-len(indices) // 32)):
            maps = apply_in_batches(lambda inputs: trunk(inputs).permute(0, 2, 3, 1), items, chunk, setup.device)
            stream.seek(int(chunk[0]) * maps[0].nbytes)
            stream.write(maps.tobytes())


def train_member(
    setup: Setup,
    training: Examples,
    stopping: Examples | None,
    precision: str,
    seed: int,
    folder: Path,
    epoch_file: Path,
) -> None:
    # A scheduler repeats the jobs of a lost worker, finished or not.
    if folder.exists():
        return
    # Only workers pay for importing Lightning.
    from foldwise.training.lightning import MemberModule, fit

    started = time.perf_counter()
    torch.manual_seed(seed)
    recipe, network, items = setup.recipe, setup.network(), setup.items.open()
    batches = Batches(items, training, recipe, is_training=True)
    counts = np.bincount(training.labels[batches.samples], minlength=setup.classes)
    weights = counts.mean() / np.maximum(counts, 1) if recipe.class_weights else np.ones(setup.classes)
    module = MemberModule(
        nn.Identity() if setup.holds_features else for_inference(network.trunk),
        network.tuned,
        recipe,
        setup.reader.kind,
        torch.tensor(weights, dtype=torch.float32),
        precision,
        checkpoint := folder.with_suffix(".checkpoint"),
        lambda history: write_text(epoch_file, str(len(history))),
    )
    fit(module, batches, Batches(items, stopping, recipe, is_training=False) if stopping else None, setup.device)
    is_finite = all(tensor.isfinite().all() for tensor in network.tuned.state_dict().values())
    record = {
        "history": module.history,
        "diverged": not (is_finite and math.isfinite(module.history[-1]["train_loss"])),
        "device": setup.device,
        "precision": precision,
        "threads": torch.get_num_threads(),
        "resumed_after": module.resumed_after,
        "seconds": round(time.perf_counter() - started, 1),
    }
    with atomic(folder) as partial:
        partial.mkdir()
        save_weights(network.tuned, partial / WEIGHTS)
        write_json(partial / RECORD, record)
    checkpoint.unlink(missing_ok=True)


def predict_member(setup: Setup, weights: Path, indices: np.ndarray, target: Path) -> None:
    network = setup.network()
    network.tuned.load_state_dict(load_file(weights))
    module = for_inference(network.tuned if setup.holds_features else network)
    probabilities = np.exp(apply_in_batches(module, setup.items.open(), indices, setup.device))
    write_bytes(target, save({"probabilities": torch.from_numpy(probabilities)}))


def training_modules(kind: str) -> tuple[str, ...]:
    return (
        "foldwise.training.jobs",
        "foldwise.training.lightning",
        *["foldwise.training.backbones"] * (kind == "images"),
    )

"""Plan, train and query the members of a study, reusing whatever is already on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from foldwise.cohort import VALIDATION, Cohort, ItemFile, Problems, Reader, hold_out, key_of, read_json, seed_of
from foldwise.training.augment import needs_pixels
from foldwise.training.batches import Examples
from foldwise.training.executor import Runner
from foldwise.training.jobs import RECORD, WEIGHTS, Setup, compute_features, predict_member, train_member
from foldwise.training.networks import as_inputs, build_network, origin_digest
from foldwise.training.settings import ComputeSettings, Recipe

INNER_SHARE = 0.15
FEATURE_JOB_ITEMS = 128


@dataclass(frozen=True, eq=False)
class Member:
    recipe: Recipe
    left_out: str | None
    """The fold that it never trains on; none for a member trained on all folds."""
    training: np.ndarray
    stopping: np.ndarray | None
    precision: str
    seed: int
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.recipe.name}.{self.left_out or 'all'}"

    @property
    def weights(self) -> Path:
        return self.folder / WEIGHTS

    def record(self) -> dict[str, Any]:
        return read_json(self.folder / RECORD)


def check_recipes(recipes: Sequence[Recipe], reader: Reader, classes: int) -> None:
    """Build every network once, which also fetches its weights before workers race to."""
    problems = Problems()
    for recipe in recipes:
        with problems.collect(f"Recipe '{recipe.name}': "):
            build_network(recipe, reader, classes)
        if recipe.positive_draws > 1 and classes > 2:
            problems.append(f"Recipe '{recipe.name}': positive_draws needs two classes. Use class_weights.")
    problems.raise_any()


@dataclass
class MemberStore:
    """Members live in `folder` under a key of all that decides their weights. `scratch` is expendable."""

    cohort: Cohort
    folder: Path
    scratch: Path
    compute: ComputeSettings
    seed: int
    runner: Runner
    _features: dict[Any, ItemFile] = field(default_factory=dict)

    def plan(self, recipe: Recipe, left_out: Sequence[str | None]) -> list[Member]:
        cohort, workers = self.cohort, self.runner.machine
        network = build_network(recipe, cohort.reader, len(cohort.classes))
        precision = workers.precision(network.tuned, self.compute.precision)
        machine = (workers.device, precision, workers.threads, version("foldwise"))
        content, origin = recipe.model_dump(exclude={"name"}, exclude_defaults=True), origin_digest(recipe)
        members = []
        for fold in left_out:
            seed = seed_of(self.seed, recipe.name, fold)
            training, stopping = self._rows(recipe, fold)
            seen = [(cohort.content_key(r), cohort.labels(r)) for r in (training, stopping) if r is not None]
            key = key_of(content, origin, seen, len(cohort.classes), seed, machine)
            members.append(Member(recipe, fold, training, stopping, precision, seed, self.folder / key))
        return members

    def train(self, members: Sequence[Member], stage: str = "Training members") -> None:
        missing = [member for member in members if not member.folder.exists()]
        epoch_files = {member: self.scratch / f"{member.folder.name}.epoch" for member in missing}
        jobs = [
            partial(
                train_member,
                self._setup(member.recipe, can_use_features=not needs_pixels(member.recipe.augment)),
                self._examples(member.training),
                None if member.stopping is None else self._examples(member.stopping),
                member.precision,
                member.seed,
                member.folder,
                epoch_files[member],
            )
            for member in missing
        ]

        def epochs_done(member: Member) -> int:
            if member.folder.exists():
                return member.recipe.epochs
            return int(epoch_files[member].read_text()) if epoch_files[member].exists() else 0

        total = sum(member.recipe.epochs for member in missing)
        self.runner.run(stage, jobs, lambda: (sum(map(epochs_done, missing)), total))

    def predict(self, requests: Sequence[tuple[Member, np.ndarray]], stage: str) -> list[np.ndarray]:
        """Float32 probabilities (items x classes) of each member for its rows of the cohort."""
        targets = [m.folder / f"{self.cohort.content_key(rows)}.safetensors" for m, rows in requests]
        jobs = [
            partial(predict_member, self._setup(m.recipe), m.weights, self.cohort.item_indices(rows), target)
            for (m, rows), target in zip(requests, targets, strict=True)
            if not target.exists()
        ]
        self.runner.run(stage, jobs)
        return [load_file(target)["probabilities"] for target in targets]

    def _rows(self, recipe: Recipe, left_out: str | None) -> tuple[np.ndarray, np.ndarray | None]:
        rows = self.cohort.rows(*(fold for fold in self.cohort.folds if fold != left_out))
        watched = self.cohort.rows(left_out or VALIDATION)
        if recipe.stopping == "none":
            return rows, None
        if recipe.stopping == "left_out" and len(watched):
            return rows, watched
        inner = hold_out(self.cohort.samples.iloc[rows], INNER_SHARE, self.seed)
        # A class with one group left can't spare it; then the schedule runs to its end.
        can_spare = len(set(self.cohort.labels(rows[~inner]))) == len(self.cohort.classes)
        return (rows[~inner], rows[inner]) if can_spare else (rows, None)

    def _examples(self, rows: np.ndarray) -> Examples:
        first_items = self.cohort.samples["first_item"].to_numpy()[rows]
        return Examples(first_items, self.cohort.item_counts(rows), self.cohort.labels(rows))

    def _setup(self, recipe: Recipe, can_use_features: bool = True) -> Setup:
        cohort = self.cohort
        setup = partial(Setup, recipe, cohort.reader, len(cohort.classes), self.runner.machine.device)
        if not (recipe.trunk and can_use_features):
            return setup(cohort.items)
        if recipe.trunk not in self._features:
            self._features[recipe.trunk] = self._compute_features(setup(cohort.items))
        return setup(self._features[recipe.trunk], holds_features=True)

    def _compute_features(self, setup: Setup) -> ItemFile:
        items = setup.items.open()
        trunk = build_network(setup.recipe, setup.reader, setup.classes).trunk
        shape = trunk(as_inputs(items[:1])).permute(0, 2, 3, 1).shape[1:]
        features = ItemFile(self.scratch / f"{key_of(setup.recipe.trunk)}.features", tuple(shape), "float32")
        features.path.touch()
        chunks = np.array_split(np.arange(len(items)), -(-len(items) // FEATURE_JOB_ITEMS))
        self.runner.run("Computing the frozen trunk", [partial(compute_features, setup, c, features) for c in chunks])
        return features

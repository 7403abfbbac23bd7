"""The saved ensemble: JSON and safetensors in one folder, from which no code is run."""

import copy
import shutil
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from foldwise.cohort import (
    Advance,
    InputError,
    Problems,
    atomic,
    decode_all,
    file_digest,
    key_of,
    read_json,
    suggest,
    unobserved,
    validate,
    write_json,
)
from foldwise.ensembles.blueprint import Blueprint, Outcome
from foldwise.ensembles.fusion.fusion import Fusion
from foldwise.ensembles.module import EnsembleModule
from foldwise.training import (
    Member,
    Network,
    Recipe,
    apply_in_batches,
    build_network,
    choose_device,
    for_inference,
    save_weights,
)

BLUEPRINT = "ensemble.json"
TREE = "fusion.json"
ITEMS_AT_ONCE = 64


def save_ensemble(folder: Path, blueprint: Blueprint, fusion: Fusion, members: Sequence[Member]) -> None:
    with atomic(folder) as partial:
        for part in ("members", "trunks"):
            (partial / part).mkdir(parents=True)
        for entry, member in zip(blueprint.members, members, strict=True):
            shutil.copyfile(member.weights, partial / "members" / f"{entry.name}.safetensors")
            if not (trunk := partial / "trunks" / f"{entry.trunk}.safetensors").exists():
                save_weights(build_network(member.recipe, blueprint.reader, len(fusion.classes)).trunk, trunk)
        fusion.save(partial / TREE)
        write_json(partial / BLUEPRINT, blueprint.model_dump())


class Ensemble:
    def __init__(self, folder: Path, allow_import: bool = False, device: str = "auto") -> None:
        self.folder, self.device = folder, choose_device(device)
        problems = Problems()
        stored = read_json(folder / BLUEPRINT)
        with problems.collect(f"{folder / BLUEPRINT} is damaged: "):
            self.blueprint = validate(Blueprint, stored)
        problems.raise_any()
        # Recipes may lay out one trunk differently, and it is saved as the first of them does.
        self._saved_with = {entry.trunk: entry.recipe for entry in reversed(self.blueprint.members)}
        self.fusion = Fusion.load(folder / TREE)
        if not all(self.blueprint.members_of(self.fusion)):
            raise InputError(f"{folder} is damaged: its tree has a leaf without members.")
        custom = {str(m.recipe.architecture) for m in self.blueprint.members if m.recipe.is_custom}
        if custom and not allow_import:
            raise InputError(
                f"This ensemble's network is the Python code {', '.join(sorted(custom))}, which loading would run. "
                "If you trust it, pass --allow-import, or allow_import=True in Python."
            )

    @property
    def classes(self) -> tuple[str, ...]:
        return self.fusion.classes

    @cached_property
    def module(self) -> EnsembleModule:
        """The preprocessed input to calibrated probabilities, in float32."""
        entries, trunks = self.blueprint.members, {}

        @cache
        def built(recipe: Recipe) -> Network:
            return build_network(recipe, self.blueprint.reader, len(self.classes), initialise=False)

        members = [self._restore(built(entry.recipe).tuned, "members", entry.name) for entry in entries]
        for name in dict.fromkeys(entry.trunk for entry in entries):
            trunks[name] = self._restore(built(self._saved_with[name]).trunk, "trunks", name)
        shared = [list(trunks).index(entry.trunk) for entry in entries]
        leaves = self.blueprint.members_of(self.fusion)
        return EnsembleModule(list(trunks.values()), members, shared, leaves, self.fusion).to(self.device).eval()

    def only(self, name: str) -> Self:
        """One member by itself, or the plain mean of one recipe's members."""
        entries = self.blueprint.members
        if not (chosen := [entry for entry in entries if name in (entry.name, entry.recipe.name)]):
            known = {each for entry in entries for each in (entry.name, entry.recipe.name)}
            raise InputError(f"The ensemble has no member or recipe '{name}'. {suggest(name, known)}")
        part = copy.copy(self)
        for cached in ("module", "digest"):
            vars(part).pop(cached, None)
        members = tuple(entry.model_copy(update={"leaf": name}) for entry in chosen)
        part.blueprint = self.blueprint.model_copy(update={"members": members, "positive_threshold": None})
        part.fusion = Fusion.of(0, [name], self.classes)
        return part

    def outcome(self, items: np.ndarray) -> Outcome:
        """Of one sample."""
        return Outcome.of(self.blueprint, self.fusion, self.member_probabilities(items), np.array([len(items)]))

    @cached_property
    def digest(self) -> str:
        """Changes with the weights, the tree or the preprocessing."""
        files = sorted(self.folder.glob("*/*.safetensors"))
        return key_of(self.blueprint, vars(self.fusion), [file_digest(file) for file in files])

    def run(
        self, samples: pd.DataFrame, advance: Advance = unobserved, identify: bool = False
    ) -> tuple[Outcome, pd.DataFrame]:
        """The outcome for each sample's `file`, and the facts of its decoding."""
        problems = Problems([] if len(samples) else ["There is nothing to predict. Give at least one file."])
        facts, waiting, members = [], [], []
        for done, decoded in enumerate(decode_all(self.blueprint.reader, samples, identify), start=1):
            if isinstance(decoded, InputError):
                problems += decoded.problems
            elif not problems:
                facts.append(decoded.facts)
                waiting.append(decoded.items)
                if sum(map(len, waiting)) >= ITEMS_AT_ONCE or done == len(samples):
                    members.append(self.member_probabilities(np.concatenate(waiting)))
                    waiting.clear()
                    advance(done, len(samples))
        problems.raise_any()
        found = pd.DataFrame(facts, samples.index)
        return Outcome.of(self.blueprint, self.fusion, np.concatenate(members), found["items"].to_numpy()), found

    def member_probabilities(self, items: np.ndarray) -> np.ndarray:
        return apply_in_batches(self.module.member_probabilities, items, np.arange(len(items)), self.device)

    def _restore(self, module: nn.Module, part: str, name: str) -> nn.Module:
        path = self.folder / part / f"{name}.safetensors"
        try:
            (module := copy.deepcopy(module)).load_state_dict(load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise InputError(f"{path} is missing or damaged ({str(error)[:200]}). Copy the ensemble again.") from error
        return for_inference(module)

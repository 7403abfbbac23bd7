"""PGI, PGU and the relative stabilities: what small changes of the input do to the output and to the explanation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor, nn

from foldwise.cohort import Reader, seed_of
from foldwise.ensembles import EnsembleModule
from foldwise.explain.activations import activation_pass
from foldwise.explain.audit.measures import Record
from foldwise.explain.case import Case
from foldwise.explain.methods import RANDOM
from foldwise.explain.settings import AuditSettings
from foldwise.training import batch_size_for, streams, velocities_as_in

ACTIVATION_METHODS = ("cam", "gradcam")
STABILITY_METHODS = (*ACTIVATION_METHODS, "ig", RANDOM)
STABILITY_STEPS = 8
"""Of Integrated Gradients. Steps that adapted to each input would add changes of their own."""
FLOOR = 1e-6


@dataclass
class _Response:
    """Of the ensemble to some inputs. Explanations are inputs x features."""

    inputs: Tensor
    probabilities: np.ndarray
    logits: np.ndarray
    explanations: dict[str, np.ndarray]


@dataclass
class Perturber:
    """All methods get the same draws, so those that choose the same features share the work."""

    case: Case
    reader: Reader
    settings: AuditSettings
    cutoffs: Sequence[float]
    tally: Counter[str] = field(default_factory=Counter)
    """Ratios in all, those whose denominator met the floor, and points with no draw left."""

    def records(self, orders: Mapping[str, np.ndarray], ks: Sequence[int]) -> Iterator[Record]:
        """`orders` holds each method's features, the most important first."""
        self._methods = list(orders)
        self._velocities: dict[nn.Module, Tensor] = {}
        self._original = self._respond(self.case.inputs.double(), explains=True)
        everything = frozenset(range(self.case.feature_count))
        for k in ks:
            self._draw(k)
            # These come first, because their pass answers every other question too.
            for method in sorted(orders, key=lambda name: name not in ACTIVATION_METHODS):
                top = frozenset(orders[method][:k].tolist())
                if self.reader.kind == "skeletons":
                    yield from self._stability(method, top, k)
                for measure, moved in (("pgi", top), ("pgu", everything - top)):
                    outputs = self._moved(moved).probabilities[:, self.case.target] if moved else self._output
                    yield Record(method, measure, float(np.abs(outputs - self._output).mean()), k)
        if self.reader.kind == "images":
            self._draw(0)
            for method in orders:
                yield from self._stability(method, everything, None)

    def offsets(self, k: int) -> tuple[Tensor, Tensor]:
        """Draws x channels x height x width for all features: constant in time, and smoothly varying."""
        generator = np.random.default_rng(seed_of(self.case.seed, k))
        shape = (self.settings.draws, *self.case.inputs.shape[1:])
        if self.reader.kind == "images":
            noise = torch.from_numpy(generator.normal(0, self.settings.noise, shape))
            return noise, noise
        layout, window = self.reader.layout, self.case.inputs[0].permute(1, 2, 0).double().cpu().numpy()
        top, bottom = (layout.landmark(window, names) for names in layout.height)
        radius = self.settings.radius * np.median(np.linalg.norm(top - bottom, axis=-1))
        angles, phases = generator.uniform(0, 2 * np.pi, (2, shape[0], 1, shape[3]))
        constant = radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        wave = np.sin(np.linspace(0, 2 * np.pi, shape[2])[:, None] + phases)[:, None]
        return torch.from_numpy(constant), torch.from_numpy(constant * wave)

    @property
    def _output(self) -> np.ndarray:
        return self._original.probabilities[:, self.case.target]

    def _draw(self, k: int) -> None:
        self._offsets = [offset.to(self.case.inputs.device) for offset in self.offsets(k)]
        self._responses: dict[tuple[frozenset[int], bool], _Response] = {}

    def _moved(self, features: frozenset[int], is_smooth: bool = False, method: str = "") -> _Response:
        known, explains = self._responses.get((features, is_smooth)), method in ACTIVATION_METHODS
        if not known or (explains and method not in known.explanations):
            chosen = torch.from_numpy(np.isin(self.case.features, list(features))).to(self.case.inputs.device)
            inputs = self.case.inputs.double() + self._offsets[is_smooth] * chosen
            with nullcontext() if is_smooth else velocities_as_in(self.case.module, self.case.inputs, self._velocities):
                known = self._responses[features, is_smooth] = self._respond(inputs, explains)
        return known

    def _respond(self, inputs: Tensor, explains: bool) -> _Response:
        case, module = self.case, self.case.module
        assert isinstance(module, EnsembleModule)
        batches = inputs.float().split(batch_size_for(case.inputs.numel(), inputs.device))
        wanted = [name for name in ACTIVATION_METHODS if explains and name in self._methods]
        if not wanted:
            with torch.inference_mode():
                probabilities, logits = zip(*map(module.with_logits, batches), strict=True)
            return _Response(inputs, _joined(probabilities), _joined(logits), {})
        layers = {name: case.settings.layer if name == "gradcam" else None for name in wanted}
        passes = {layer: [activation_pass(case, batch, layer) for batch in batches] for layer in set(layers.values())}
        maps = {name: self._by_feature([each.maps[name] for each in passes[layers[name]]]) for name in wanted}
        some = passes[layers[wanted[0]]]
        return _Response(inputs, _joined([p.probabilities for p in some]), _joined([p.logits for p in some]), maps)

    def _explanations(self, response: _Response, method: str, k: int | None) -> np.ndarray:
        if method == RANDOM:
            generator = np.random.default_rng(seed_of(self.case.seed, k, float(response.inputs.sum())))
            return _scaled(generator.uniform(-1, 1, (len(response.inputs), self.case.feature_count)))
        if method not in response.explanations:
            explainer = IntegratedGradients(self.case.output)
            size = batch_size_for(self.case.inputs.numel(), response.inputs.device)
            # An image's activations in every member fill the cache by themselves.
            size = 1 if self.case.kind == "images" and response.inputs.is_cpu else size
            maps = [
                explainer.attribute(
                    batch, self.case.baselines_of(batch), n_steps=STABILITY_STEPS, internal_batch_size=size
                )
                .detach()
                .sum(1)
                for batch in response.inputs.float().split(size)
            ]
            response.explanations[method] = self._by_feature(maps)
        return response.explanations[method]

    def _by_feature(self, maps: Sequence[Tensor]) -> np.ndarray:
        return _scaled(np.array([self.case.by_feature(values) for values in _joined(maps)]))

    def _stability(self, method: str, features: frozenset[int], k: int | None) -> Iterator[Record]:
        if method not in STABILITY_METHODS:
            return
        original, moved = self._original, self._moved(features, method=method)
        ratios = {
            "ros": (moved, original.probabilities, moved.probabilities),
            "rrs": (moved, original.logits, moved.logits),
        }
        if self.reader.kind == "images":
            ratios["ris"] = (moved, original.inputs.cpu().numpy(), moved.inputs.cpu().numpy())
        else:
            # A constant offset leaves the velocity as it was.
            waved = moved if self.settings.procedure == "paper" else self._moved(features, True, method)
            for index, (name, response) in enumerate((("position", moved), ("velocity", waved), ("bone", moved))):
                parents = list(self.reader.layout.parent_indices)
                before, after = (streams(each.inputs, parents)[index].cpu().numpy() for each in (original, response))
                ratios[f"ris_{name}"] = (response, before, after)
        is_elementwise = self.settings.procedure == "paper"
        for measure, (response, before, after) in ratios.items():
            decided = [(each.probabilities / self.cutoffs).argmax(axis=1) for each in (original, response)]
            kept = decided[1] == decided[0]
            explained = self._explanations(original, method, None), self._explanations(response, method, k)
            above = relative_change(*explained, is_elementwise)[kept]
            below = relative_change(before, after, is_elementwise)[kept]
            self.tally.update(ratios=len(below), floored=int((below < FLOOR).sum()), no_draw_left=int(not kept.any()))
            yield Record(method, measure, float((above / np.maximum(below, FLOOR)).max()) if kept.any() else np.nan, k)


def relative_change(before: np.ndarray, after: np.ndarray, is_elementwise: bool) -> np.ndarray:
    """Of each draw in `after`, in the 2-norm. Element by element, those that were zero are left out."""
    before, after = before.reshape(-1), after.reshape(len(after), -1)
    if is_elementwise:
        return np.linalg.norm(1 - after[:, before != 0] / before[before != 0], axis=1)
    return np.linalg.norm(after - before, axis=1) / max(float(np.linalg.norm(before)), FLOOR)


def _joined(batches: Sequence[Tensor]) -> np.ndarray:
    return torch.cat(list(batches)).cpu().double().numpy()


def _scaled(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-30)

"""Explain one of the user's files, in that file's own terms."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from foldwise.cohort import InputError, Reader, Source, atomic, read_image, suggest
from foldwise.ensembles import Ensemble
from foldwise.explain.case import make_case
from foldwise.explain.drawing import draw_on_image
from foldwise.explain.methods import attribute, parts_of
from foldwise.explain.settings import ExplainSettings
from foldwise.explain.skeletons import animate, draw_on_skeleton
from foldwise.training import exact_convolutions

NEED_BASELINE = ("lime", "shap", "ig")
FAINT = 0.01


@dataclass(frozen=True)
class Explanation:
    values: np.ndarray
    """Signed: height x width of the user's image, or one value for each joint."""
    method: str
    class_name: str
    probability: float
    facts: dict[str, Any]
    notes: tuple[str, ...]
    reader: Reader
    subject: Image.Image | np.ndarray
    """The image, or the window that was explained."""
    over_time: np.ndarray | None
    """For a window, frames x joints."""
    palette: str

    def save(self, folder: Path | str, stem: str, caption: str = "") -> Path:
        """Write `<stem>.<method>.npy` and `.png`, for a window also `.frames.npy` and `.gif`. Returns the PNG."""
        picture = Path(folder) / f"{stem}.{self.method}.png"
        for suffix, values in ((".npy", self.values), (".frames.npy", self.over_time)):
            if values is not None:
                with atomic(picture.with_suffix(suffix)) as partial:
                    np.save(partial, values)
        summary = f"{caption} Probability of '{self.class_name}': {self.probability:.2f}. Method: {self.method}."
        title = "\n".join([summary.strip(), *self.notes])
        if isinstance(self.subject, Image.Image):
            # The skin paper's ReLU.
            shown = np.maximum(self.values, 0) if self.method in ("cam", "gradcam") else self.values
            draw_on_image(picture, self.subject, shown, title, self.class_name, self.palette)
        elif self.reader.kind == "skeletons" and self.over_time is not None:
            scene = (self.subject, self.reader.layout, self.over_time)
            draw_on_skeleton(picture, *scene, title, self.class_name, self.palette)
            animate(picture.with_suffix(".gif"), *scene, self.palette)
        return picture


def explain(
    ensemble: Ensemble,
    source: Source,
    method: str,
    class_name: str | None,
    settings: ExplainSettings,
    seed: int,
    site: str | None = None,
) -> Explanation:
    """Explain the predicted class unless told another. Of a recording, its most telling window is explained."""
    if class_name is not None and class_name not in ensemble.classes:
        raise InputError(f"There is no class '{class_name}'. {suggest(class_name, ensemble.classes)}")
    reader = ensemble.blueprint.reader.at(site)
    decoded = reader.read(source)
    outcome = ensemble.outcome(decoded.items)
    target = int(outcome.decided[0]) if class_name is None else ensemble.classes.index(class_name)
    index = int(outcome.by_item[:, target].argmax())
    item = decoded.items[index]
    case = make_case(ensemble.module, item, reader.kind, target, settings, seed, ensemble.device)
    with exact_convolutions():
        attribution = attribute(case, method)
    name, probability = ensemble.classes[target], float(outcome.probabilities[0, target])
    facts, notes, over_time = attribution.facts, attribution.notes, None
    if set(parts_of(method)) & set(NEED_BASELINE):
        facts["empty_probability"] = empty = float(case.hiding(np.zeros((1, case.feature_count), bool))[0, target])
        if empty > max(0.5, probability - 0.1):
            notes += (f"The empty input already gets {empty:.2f}, so the map shows only what changes that.",)
        if 0 < attribution.strength < FAINT:
            notes += (f"The colours are stretched: the map moves the probability by only {attribution.strength:.1g}.",)
    subject: Image.Image | np.ndarray
    if reader.kind == "images":
        subject = reader.visible(read_image(source))
        values = reader.unframed(attribution.values, subject.size)
    else:
        subject, over_time, facts["window"] = item, attribution.values, index
        if method in ("cam", "gradcam"):
            over_time = over_time / (np.abs(over_time.mean(axis=0)).max() or 1)
        values = over_time.mean(axis=0)
    if method in ("cam", "gradcam") and values.any() and values.max() <= 0:
        notes += ("Nothing in this map supports the class.",)
    return Explanation(values, method, name, probability, facts, notes, reader, subject, over_time, settings.palette)

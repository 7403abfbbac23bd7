"""Explain one of the user's files, in that file's own terms."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from foldwise.cohort.errors import InputError, suggest
from foldwise.cohort.images import read_image
from foldwise.cohort.items import Reader
from foldwise.cohort.sources import Source
from foldwise.cohort.storage import atomic
from foldwise.ensembles.blueprint import Outcome
from foldwise.ensembles.ensemble import Ensemble
from foldwise.explain.case import make_case
from foldwise.explain.drawing import draw_on_image, draw_on_skeleton
from foldwise.explain.methods import attribute
from foldwise.explain.settings import ExplainSettings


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

    def save(self, folder: Path | str, stem: str, caption: str = "") -> Path:
        """Write `<stem>.<method>.npy` and `.png`, and return the picture's path."""
        picture = Path(folder) / f"{stem}.{self.method}.png"
        with atomic(picture.with_suffix(".npy")) as partial:
            np.save(partial, self.values)
        summary = f"{caption} Probability of '{self.class_name}': {self.probability:.2f}. Method: {self.method}."
        title = "\n".join([summary.strip(), *self.notes])
        if isinstance(self.subject, Image.Image):
            draw_on_image(picture, self.subject, self.values, title, self.class_name)
        elif self.reader.kind == "skeletons":
            draw_on_skeleton(picture, self.subject, self.reader.layout, self.values, title, self.class_name)
        return picture


def explain(
    ensemble: Ensemble,
    source: Source,
    method: str,
    class_name: str | None,
    settings: ExplainSettings,
    seed: int,
) -> Explanation:
    """Explain the predicted class unless told another. Of a recording, its most telling window is explained."""
    if class_name is not None and class_name not in ensemble.classes:
        raise InputError(f"There is no class '{class_name}'. {suggest(class_name, ensemble.classes)}")
    reader = ensemble.blueprint.reader
    decoded = reader.read(source)
    members = ensemble.member_probabilities(decoded.items)
    outcome = Outcome.of(ensemble.blueprint, ensemble.fusion, members, np.array([len(members)]))
    target = int(outcome.decided[0]) if class_name is None else ensemble.classes.index(class_name)
    index = int(outcome.by_item[:, target].argmax())
    item = decoded.items[index]
    attribution = attribute(
        make_case(ensemble.module, item, reader.kind, target, settings, seed, ensemble.device), method
    )
    subject: Image.Image | np.ndarray
    if reader.kind == "images":
        subject, facts = read_image(source), attribution.facts
        inside = Image.fromarray(attribution.values).crop(reader.box(subject.size))
        values = np.asarray(inside.resize(subject.size, Image.Resampling.BILINEAR))
    else:
        subject, values = item, attribution.values.mean(axis=0)
        facts = attribution.facts | {"window": index}
    probability = float(outcome.probabilities[0, target])
    return Explanation(values, method, ensemble.classes[target], probability, facts, attribution.notes, reader, subject)

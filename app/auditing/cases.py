"""Choose correctly classified images or windows, and read their masks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from foldwise.cohort import InputError, Problems, Reader, decode_all, key_of, plain_name, read_image, suggest
from foldwise.ensembles import Ensemble
from foldwise.explain import AuditSettings

USUAL_CASES = {"images": 10, "skeletons": 16}


@dataclass(frozen=True)
class Chosen:
    path: str
    group: str
    target: int
    item: np.ndarray
    mask: np.ndarray | None


def choose_cases(ensemble: Ensemble, samples: pd.DataFrame, settings: AuditSettings) -> list[Chosen]:
    """The classes take turns. Within one, every window is equally likely, so recordings count by their length."""
    reader, classes = ensemble.blueprint.reader, ensemble.classes
    if settings.label and settings.label not in classes:
        raise InputError(f"audit.label: there is no class '{settings.label}'. {suggest(settings.label, classes)}")
    samples = samples.assign(label=samples.get("label", ""), group=samples.get("group", samples["path"]))
    if settings.label:
        samples = samples[samples["label"].isin([settings.label, ""])]
    places = pd.DataFrame(_places(reader, samples), columns=["row", "index"]).join(samples, on="row")
    places["luck"] = [key_of(settings.seed, *place) for place in zip(places["path"], places["index"], strict=True)]
    places = places.sort_values("luck")
    places = places.iloc[places.groupby("label").cumcount().argsort(kind="stable")]
    chosen: list[Chosen] = []
    decisions: dict[int, int] = {}
    for place in places.to_dict("records"):
        own = reader.at(place.get("site"))
        items = own.read(place["file"]).items
        if place["row"] not in decisions:
            decisions[place["row"]] = int(ensemble.outcome(items).decided[0])
        target = decisions[place["row"]]
        if (place["label"] or settings.label or classes[target]) == classes[target]:
            item = items[place["index"]]
            chosen.append(Chosen(place["path"], place["group"], target, item, _mask(own, place, item)))
        if len(chosen) == (settings.cases or USUAL_CASES[reader.kind]):
            break
    if not chosen:
        raise InputError(f"No sample is classified correctly. Check that the labels are {', '.join(classes)}.")
    return chosen


def _places(reader: Reader, samples: pd.DataFrame) -> list[tuple[int, int]]:
    """Rows with their items that don't overlap, without a long recording's first and last."""
    if reader.kind == "images":
        return [(row, 0) for row in samples.index]
    problems, places = Problems(), []
    step = -(-reader.settings.window // reader.settings.hop)
    for row, decoded in zip(samples.index, decode_all(reader, samples), strict=True):
        if isinstance(decoded, InputError):
            problems += decoded.problems
            continue
        last = len(decoded.items) - 1
        indices = range(last % step // 2, last + 1, step)
        places += [(row, index) for index in (indices[1:-1] or indices)]
    problems.raise_any()
    return places


def _mask(reader: Reader, sample: dict, item: np.ndarray) -> np.ndarray | None:
    """An image in which the region is not black, or the names of joints."""
    if not sample.get("mask"):
        return None
    if reader.kind == "skeletons":
        joints = [plain_name(joint) for joint in reader.layout.joints]
        named = sample["mask"].replace(",", " ").replace(";", " ").split()
        if unknown := [name for name in named if plain_name(name) not in joints]:
            raise InputError(f"The mask '{unknown[0]}' is not a joint. {suggest(unknown[0], reader.layout.joints)}")
        return np.tile(np.isin(joints, [plain_name(name) for name in named]), (len(item), 1))
    drawn, size = read_image(Path(sample["mask_file"])), read_image(sample["file"]).size
    if abs(drawn.width / drawn.height * size[1] / size[0] - 1) > 0.02:
        raise InputError(f"The mask {sample['mask']} has another shape than its image. Export it at the same size.")
    # Masks come as 0 and 1 or as 0 and 255, and a JPEG's black is not quite black.
    values = np.asarray(drawn).max(axis=2)
    return reader.framed_mask(Image.fromarray(values > values.max() // 8))

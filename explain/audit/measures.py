"""Every score of an explanation method, and the record of one value."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Record(NamedTuple):
    method: str
    measure: str
    value: float
    k: int | None = None
    """For a point on a curve."""


@dataclass(frozen=True)
class Measure:
    title: str
    better: int
    """1 if higher is better, -1 if lower is, and 0 if it only describes."""
    limits: tuple[float, float] = (0, np.inf)
    axis: str = "k"


_SHARE, _CORRELATION = (0, 1), (-1, 1)
MEASURES = {
    "pgi_share": Measure("PGI / (PGI + PGU)", 1, _SHARE),
    "removal_gap": Measure("Insertion less deletion", 1, _CORRELATION),
    "pgi": Measure("PGI", 1),
    "pgu": Measure("PGU", -1),
    "deletion": Measure("Deletion", -1, _SHARE, "% of features hidden"),
    "insertion": Measure("Insertion", 1, _SHARE, "% of features shown"),
    "ris": Measure("RIS", -1),
    "ris_position": Measure("RIS, position", -1),
    "ris_velocity": Measure("RIS, velocity", -1),
    "ris_bone": Measure("RIS, bone", -1),
    "ros": Measure("ROS", -1),
    "rrs": Measure("RRS", -1),
    "consistency": Measure("Consistency between seeds", 1, _CORRELATION),
    "randomised": Measure("Likeness with random weights", -1, _SHARE),
    "agreement": Measure("Agreement with other methods", 1, _CORRELATION),
    "sensitivity": Measure("Sensitivity to the class", 1, _SHARE),
    "pointing": Measure("Top feature in the mask", 1, _SHARE),
    "mask_share": Measure("Share inside the mask", 1, _SHARE),
    "mask_lift": Measure("Share over the mask's area", 1),
    "border_share": Measure("Share on the border", 0, _SHARE),
    "interior_share": Measure("Share in the interior", 0, _SHARE),
}
FAITHFULNESS = ("pgi_share", "removal_gap")
"""These decide the recommendation. A map can be stable, or plausible, and still not be the ensemble's."""


def area(ks: np.ndarray, values: np.ndarray) -> float:
    """The area under a curve over the width of k, which is the curve's mean height."""
    ks, values = ks[np.isfinite(values)], values[np.isfinite(values)]
    if len(values) < 2:
        return float(values[0]) if len(values) else np.nan
    return float(np.trapezoid(values, ks) / np.ptp(ks))


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Zero where a map is flat."""
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0

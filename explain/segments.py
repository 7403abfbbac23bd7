"""Superpixels. Every way aims at the same number, so that the ways can be compared."""

from collections.abc import Callable

import numpy as np
from PIL import Image
from skimage import segmentation

# At scikit-image's default of 10, superpixels follow a printout's thin traces and fall apart.
COMPACTNESS = 30
# Quickshift's time grows with the fourth power of the image's side.
QUICKSHIFT_SIDE = 96
SEARCH_STEPS = 7


def superpixels(image: np.ndarray, way: str, count: int) -> np.ndarray:
    """Each pixel's superpixel, numbered from 0 without gaps."""
    return np.unique(SEGMENTATIONS[way](image, count), return_inverse=True)[1].reshape(image.shape[:2])


def _grid(image: np.ndarray, count: int) -> np.ndarray:
    height, width = image.shape[:2]
    rows = max(1, round(np.sqrt(count * height / width)))
    columns = -(-count // rows)
    return (np.arange(height) * rows // height)[:, None] * columns + np.arange(width) * columns // width


def _quickshift(image: np.ndarray, count: int) -> np.ndarray:
    small = Image.fromarray(image)
    small.thumbnail((QUICKSHIFT_SIDE, QUICKSHIFT_SIDE))
    labels = _nearest_count(lambda size: segmentation.quickshift(np.array(small), 0.2, size, 200), count, 1, 8)
    return np.asarray(Image.fromarray(labels.astype(np.int32)).resize(image.shape[1::-1], Image.Resampling.NEAREST))


def _felzenszwalb(image: np.ndarray, count: int) -> np.ndarray:
    area = image[..., 0].size / count
    return _nearest_count(lambda size: segmentation.felzenszwalb(image, 20, 0.8, round(size)), count, area / 50, area)


def _nearest_count(segment: Callable[[float], np.ndarray], count: int, low: float, high: float) -> np.ndarray:
    """Bisect a size, which gives fewer superpixels the larger it is."""
    tried = []
    for _ in range(SEARCH_STEPS):
        middle = float(np.sqrt(low * high))
        tried.append(segment(middle))
        low, high = (middle, high) if tried[-1].max() + 1 > count else (low, middle)
    return min(tried, key=lambda labels: abs(labels.max() + 1 - count))


SEGMENTATIONS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "slic": lambda image, count: segmentation.slic(image, count, COMPACTNESS, sigma=1),
    "quickshift": _quickshift,
    "felzenszwalb": _felzenszwalb,
    "grid": _grid,
}

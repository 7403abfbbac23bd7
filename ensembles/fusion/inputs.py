"""Check probabilities that come from outside."""

import numpy as np

from foldwise.cohort import InputError

MAX_MODELS = 500
MAX_VALUES = 200_000_000
ROUNDING = 0.011


def as_probabilities(
    values: np.ndarray, name: str, rows: np.ndarray | None = None, dtype: type = np.float32
) -> np.ndarray:
    """One model's rows x classes, from that or from the positive class's column. `rows` number them."""
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{name} must hold numbers, as rows or rows x classes, not {values.dtype} {values.shape}.")
    values = values.astype(dtype).reshape(len(values), -1)
    numbers = np.arange(1, len(values) + 1) if rows is None else rows
    if (bad := ~np.isfinite(values).all(axis=1)).any():
        raise InputError(f"{name}, row {numbers[bad.argmax()]}: the value is NaN, empty or no number. Fill it in.")
    if (bad := ((values < -1e-5) | (values > 1 + 1e-5)).any(axis=1)).any():
        raise InputError(
            f"{name}, row {numbers[bad.argmax()]}: {values[bad.argmax()].round(4).tolist()} is outside 0 to 1. "
            "If these are logits, apply a sigmoid or softmax first; if percentages, divide by 100."
        )
    values = values.clip(0, 1)
    if values.shape[1] == 1:
        return np.hstack([1 - values, values])
    sums = values.sum(axis=1, keepdims=True)
    if (bad := np.abs(sums[:, 0] - 1) > ROUNDING * values.shape[1] / 2).any():
        raise InputError(
            f"{name}, row {numbers[bad.argmax()]}: the classes sum to {sums[bad.argmax(), 0]:.3g}, not 1. "
            "Give each class's probability."
        )
    return values / sums


def check_size(models: int, values: int, name: str) -> None:
    if not 1 <= models <= MAX_MODELS or values > MAX_VALUES:
        raise InputError(
            f"{name} has {models} models and {values:,} values. Give 1 to {MAX_MODELS} models, "
            f"and at most {MAX_VALUES:,} values."
        )

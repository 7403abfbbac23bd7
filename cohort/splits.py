"""Deal whole groups to the test part, the folds and the validation part."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.cohort.errors import InputError
from foldwise.cohort.settings import SplitSettings
from foldwise.cohort.storage import key_of

TEST = "test"
VALIDATION = "validation"


def fold_names(folds: int) -> list[str]:
    return [f"fold{number}" for number in range(1, folds + 1)]


def assign_parts(samples: pd.DataFrame, settings: SplitSettings, seed: int) -> pd.Series:
    """Each sample's part. Every part gets every class, and the order of rows has no say."""
    if "split" in samples:
        is_test = given_test(samples)
    else:
        is_test = _set_apart(samples, settings.test, settings.singles_only, seed)
    if lacking := sorted(set(samples["label"]) - set(samples["label"][is_test])):
        raise InputError(f"The test part has no sample of class '{lacking[0]}'. Add groups, or drop the class.")
    return _deal_rest(samples, is_test, settings, seed)


def assign_outer_parts(samples: pd.DataFrame, settings: SplitSettings, seed: int) -> list[pd.Series]:
    """The parts of the ensemble that is saved, which has no test part, and then those of each outer fold."""
    if "split" in samples:
        raise InputError("split.outer_folds tests every group once, but the split column fixes a test part. Drop one.")
    numbers = range(settings.outer_folds or 0)
    if (dealt := deal_all_classes(samples, numbers, set(samples["label"]), seed)) is None:
        fewest = samples.groupby("label")["group"].nunique().min()
        raise InputError(f"Every outer fold needs every class, and one has {fewest} groups. Lower split.outer_folds.")
    return [_deal_rest(samples, dealt == number, settings, seed) for number in (None, *numbers)]


def _deal_rest(samples: pd.DataFrame, is_test: pd.Series, settings: SplitSettings, seed: int) -> pd.Series:
    rest, classes = samples[~is_test], set(samples["label"])

    def attempt(folds: int) -> pd.Series | None:
        if not (settings.validation and (settings.validation_share or settings.singles_only)):
            return deal_all_classes(rest, fold_names(folds) + [VALIDATION] * settings.validation, classes, seed)
        is_held = _set_apart(rest, settings.validation_share or 1 / (folds + 1), settings.singles_only, seed)
        dealt = deal_all_classes(rest[~is_held], fold_names(folds), classes, seed)
        is_whole = set(rest["label"][is_held]) == classes
        return dealt.reindex(rest.index, fill_value=VALIDATION) if dealt is not None and is_whole else None

    if (parts := attempt(settings.folds)) is not None:
        return parts.reindex(samples.index, fill_value=TEST)
    counts = rest.groupby("label")["group"].nunique().reindex(sorted(classes), fill_value=0)
    working = next((folds for folds in range(settings.folds - 1, 1, -1) if attempt(folds) is not None), None)
    cure = (
        f"These data allow {working} folds: --set split.folds={working}."
        if working
        else "Not even 2 folds work: add groups of that class, or drop or merge it."
    )
    raise InputError(
        f"Too few groups for {settings.folds} folds{' and a validation part' * settings.validation}: "
        f"class '{counts.idxmin()}' has {counts.min()} outside the test part. {cure}"
    )


def deal(samples: pd.DataFrame, parts: Sequence[Any], seed: int) -> pd.Series:
    """Deal groups to the parts in turn, stratum by stratum."""
    order = (group for stratum in _strata(samples, seed) for group in stratum)
    return samples["group"].map({group: parts[turn % len(parts)] for turn, group in enumerate(order)})


def deal_all_classes(
    samples: pd.DataFrame, parts: Sequence[Any], classes: Collection[Any], seed: int
) -> pd.Series | None:
    """None if a part would lack a class."""
    dealt = deal(samples, parts, seed)
    return dealt if len(set(zip(dealt, samples["label"], strict=True))) == len(parts) * len(classes) else None


def hold_out(samples: pd.DataFrame, share: float, seed: int) -> np.ndarray:
    """Which samples belong to a stratified share of the groups."""
    return samples["group"].isin(draw_share(samples, share, seed)).to_numpy()


def _set_apart(samples: pd.DataFrame, share: float, singles_only: bool, seed: int) -> pd.Series:
    eligible = samples.drop_duplicates("group", keep=False) if singles_only else samples
    scale = samples["group"].nunique() / max(eligible["group"].nunique(), 1)
    return samples["group"].isin(draw_share(eligible, min(share * scale, 1), seed))


def given_test(samples: pd.DataFrame) -> pd.Series:
    straddling = samples[samples.groupby("group")["split"].transform("nunique") > 1].groupby("group")
    if straddling.ngroups:
        raise InputError(
            *(
                f"Group '{group}' is in both train and test. Put all its rows on one side, or remove the split column."
                + _joined_note(rows)
                for group, rows in straddling
            )
        )
    return samples["split"] == TEST


def _joined_note(group: pd.DataFrame) -> str:
    stated = sorted(set(group.get("stated_group", ())))
    return f" It joins {', '.join(stated)}, which share a scan; see data.near_copies." * (len(stated) > 1)


def draw_share(samples: pd.DataFrame, share: float, seed: int, covers_classes: bool = True) -> list[str]:
    labels = _labels_by_group(samples)
    chosen: list[str] = []
    owed = 0.0
    for stratum in _strata(samples, seed):
        owed += share * len(stratum)
        covered = set().union(*(labels[group] for group in chosen))
        count = min(len(stratum), max(round(owed), int(covers_classes and not labels[stratum[0]] <= covered)))
        # Even steps through a stratum, which is sorted by site, keep the sites' shares.
        chosen += [stratum[int((step + 0.5) * len(stratum) / count)] for step in range(count)]
        owed -= count
    return chosen


def _strata(samples: pd.DataFrame, seed: int) -> list[list[str]]:
    """Groups by their set of labels, rarest first, and shuffled within each site."""
    rarity = samples.groupby("label")["group"].nunique().to_dict()
    sites = samples.groupby("group")["site"].min().to_dict() if "site" in samples else {}
    strata: dict[tuple[tuple[int, str], ...], list[str]] = {}
    for group, labels in _labels_by_group(samples).items():
        strata.setdefault(tuple(sorted((rarity[label], label) for label in labels)), []).append(group)
    return [
        sorted(groups, key=lambda group: (sites.get(group, ""), key_of(seed, group)))
        for _, groups in sorted(strata.items())
    ]


def _labels_by_group(samples: pd.DataFrame) -> dict[str, set[str]]:
    labels: dict[str, set[str]] = {}
    for group, label in zip(samples["group"].tolist(), samples["label"].tolist(), strict=True):
        labels.setdefault(group, set()).add(label)
    return labels

"""The parts of a cohort that has grown: earlier groups stay where they were, and only new ones are dealt."""

from pathlib import Path

import pandas as pd

from foldwise.cohort.errors import InputError
from foldwise.cohort.settings import SplitSettings
from foldwise.cohort.splits import TEST, VALIDATION, deal, draw_share, fold_names, given_test
from foldwise.cohort.tables import names_any, read_table


def keep_parts(samples: pd.DataFrame, settings: SplitSettings, seed: int) -> pd.Series:
    names = [*fold_names(settings.folds), *[VALIDATION] * settings.validation]
    parts = _earlier_parts(samples, Path(str(settings.keep)), [*names, TEST])
    new = samples[parts.isna()]
    if "split" in samples:
        is_test = given_test(samples)
        if len(moved := samples["group"][parts.notna() & ((parts == TEST) != is_test)]):
            raise InputError(f"split.keep and the split column put group '{moved.iloc[0]}' on different sides.")
    else:
        owed = settings.test * samples["group"].nunique() - samples["group"][parts == TEST].nunique()
        share = min(max(owed, 0) / max(new["group"].nunique(), 1), 1)
        is_test = samples["group"].isin(draw_share(new, share, seed, covers_classes=False))
    parts = parts.where(~is_test, TEST)
    emptiest_first = sorted(names, key=lambda name: samples["group"][parts == name].nunique())
    parts = parts.fillna(deal(samples[parts.isna()], emptiest_first, seed))
    for name in (*names, TEST):
        if lacking := sorted(set(samples["label"]) - set(samples["label"][parts == name])):
            raise InputError(
                f"With the earlier parts kept, {name} has no '{lacking[0]}'. Add groups, or drop split.keep."
            )
    return parts


def _earlier_parts(samples: pd.DataFrame, source: Path, allowed: list[str]) -> pd.Series:
    file = source / "splits.csv" if source.is_dir() else source
    earlier = read_table(file, names_any("part")).rename(columns=str.casefold)
    if not {"group", "part"} <= set(earlier.columns):
        raise InputError(f"split.keep: {file} needs the columns group and part, as a study's splits.csv has.")
    earlier["part"] = earlier["part"].str.casefold()
    if odd := sorted(set(earlier["part"]) - set(allowed)):
        raise InputError(
            f"split.keep: {file} has the part '{odd[0]}'. Use the earlier split.folds and split.validation."
        )
    stated = pd.DataFrame({"group": samples["stated_group"].str.casefold(), "joined": samples["group"]})
    known = stated.merge(earlier[["part"]].assign(group=earlier["group"].str.casefold()).drop_duplicates())
    if known.empty:
        raise InputError(f"split.keep: none of these groups is in {file}. Check that the IDs are spelled as they were.")
    parts = known.groupby("joined")["part"]
    if len(torn := parts.nunique().loc[lambda counts: counts > 1]):
        raise InputError(
            f"split.keep: group '{torn.index[0]}', with any copies of its files, was in several parts. "
            f"Give it one in {file}."
        )
    return samples["group"].map(parts.first()).astype(object)

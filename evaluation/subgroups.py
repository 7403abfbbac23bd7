"""Results within each site and subgroup, and what the site alone gives away."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from foldwise.cohort import InputError, as_numbers, one_spelling, plain_name, suggest
from foldwise.evaluation.evidence import Evidence, slice_scores
from foldwise.evaluation.scored import Predicted, Scored

USUAL_SUBGROUPS = ("sex", "gender", "age")
MAX_LEVELS, MAX_DISTINCT_NUMBERS, NUMBER_RANGES = 30, 6, 3
MIN_GROUPS_TO_NAME = 3
"""A rarer value could be a person's name or ID, so it is never shown."""
UNKNOWN, RARE = "(empty)", "(rare values)"


def subgroup_columns(columns: Sequence[str], stated: Sequence[str] | None) -> list[str]:
    by_name = {plain_name(column): column for column in columns}
    if missing := [name for name in stated or () if plain_name(name) not in by_name]:
        raise InputError(f"evidence.subgroups: there is no column '{missing[0]}'. {suggest(missing[0], columns)}")
    wanted = map(plain_name, USUAL_SUBGROUPS if stated is None else stated)
    return [by_name[name] for name in wanted if name in by_name]


def levels_of(cells: pd.Series, groups: np.ndarray) -> pd.Series:
    """Many numbers become thirds, and spellings that differ only in case become one. The result is ordered."""
    cells = cells.fillna("").astype(str).reset_index(drop=True)
    numbers = as_numbers(cells.to_frame()).iloc[:, 0]
    if numbers.nunique() > MAX_DISTINCT_NUMBERS and numbers.count() > (cells != "").sum() / 2:
        # Edges are rounded, and the outermost left open, so that none is one person's value.
        edges = sorted({float(f"{edge:.2g}") for edge in numbers.quantile(np.arange(1, NUMBER_RANGES) / NUMBER_RANGES)})
        names = [f"over {low:g}, up to {high:g}" for low, high in pairwise(edges)]
        order = [f"up to {edges[0]:g}", *names, f"over {edges[-1]:g}"]
        levels = pd.cut(numbers, [-np.inf, *edges, np.inf], labels=order).astype(object).fillna(UNKNOWN)
    else:
        levels = one_spelling(cells).replace("", UNKNOWN)
        sizes = pd.Series(groups).groupby(levels).nunique().nlargest(MAX_LEVELS)
        order = sorted(set(sizes.index[sizes >= MIN_GROUPS_TO_NAME]) - {UNKNOWN})
        levels = levels.where(levels.isin([*order, UNKNOWN]), RARE)
    return levels.astype(pd.CategoricalDtype([*order, RARE, UNKNOWN]))


def within(scored: Scored, levels: pd.Series) -> Evidence:
    rows = levels.reset_index(drop=True).groupby(levels.array, observed=True).indices
    return {str(level): slice_scores(scored.of(indices)) for level, indices in rows.items()}


def site_alone(scored: Scored, sites: pd.Series, known_sites: pd.Series, known_labels: np.ndarray) -> Evidence:
    """The scores of guessing from the classes' shares at each site, as known from other rows."""
    known = pd.DataFrame(np.eye(len(scored.classes))[known_labels])
    overall = known.mean().clip(lower=1e-9)
    shares = known.groupby(known_sites.to_numpy()).mean().reindex(sites).fillna(overall).to_numpy()
    return slice_scores(scored.alone(Predicted(shares, (shares / overall.to_numpy()).argmax(axis=1))))

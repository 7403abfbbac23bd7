import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise import InputError
from foldwise.cohort import SplitSettings
from foldwise.cohort.kept_parts import keep_parts
from foldwise.cohort.splits import assign_parts

rows = st.lists(st.tuples(st.integers(0, 60), st.sampled_from("abc"), st.sampled_from("xy")), min_size=60, max_size=200)


def table(rows):
    return pd.DataFrame([(f"g{group}", *rest) for group, *rest in rows], columns=["group", "label", "site"])


@given(rows, st.integers(2, 5), st.integers(0, 99))
def test_groups_stay_whole_in_any_row_order_or_the_cure_works(rows, folds, seed):
    samples = table(rows)
    try:
        parts = assign_parts(samples, SplitSettings(folds=folds), seed)
    except InputError as error:
        if not (cure := re.search(r"split.folds=(\d+)", str(error))):
            assert "Not even 2 folds" in str(error)
            return
        folds = int(cure[1])
        parts = assign_parts(samples, SplitSettings(folds=folds), seed)
    assert parts.groupby(samples["group"]).nunique().max() == 1
    assert parts.nunique() == folds + 2
    assert samples.groupby(parts)["label"].nunique().min() == samples["label"].nunique()
    shuffled = samples.sample(frac=1, random_state=seed)
    assert assign_parts(shuffled, SplitSettings(folds=folds), seed).sort_index().equals(parts)


def test_parts_are_stratified_by_label_and_site():
    samples = table([(i, "a" if i % 4 else "b", "x" if i % 5 else "y") for i in range(600)])
    counts = pd.crosstab([samples["label"], samples["site"]], assign_parts(samples, SplitSettings(), 0))
    assert (counts["test"] / counts.sum(axis=1)).between(0.19, 0.21).all()
    rest = counts.drop(columns="test")
    assert (rest.max(axis=1) - rest.min(axis=1)).max() <= 1


def test_a_group_on_both_sides_of_a_given_split_is_refused():
    samples = table([(i // 2, "ab"[i // 2 % 2], "x") for i in range(80)])
    samples["split"] = ["test"] * 9 + ["train"] * 71
    with pytest.raises(InputError, match=r"'g4'.*both train and test"):
        assign_parts(samples, SplitSettings(), 0)


@given(st.integers(0, 99), st.lists(st.integers(1, 40), min_size=1, max_size=4))
def test_a_growing_cohort_keeps_its_parts_and_its_shares(tmp_path, seed, additions):
    def cohort(count):
        return table([(i // 2, "ab"[i // 2 % 2], "x") for i in range(count)]).assign(stated_group=lambda t: t["group"])

    parts = assign_parts(cohort(count := 120), SplitSettings(), seed)
    for added in additions:
        cohort(count).assign(part=parts).to_csv(tmp_path / "splits.csv", index=False)
        grown = keep_parts(samples := cohort(count := count + added), SplitSettings(keep=str(tmp_path)), seed)
        assert list(grown[: len(parts)]) == list(parts) and grown.groupby(samples["group"]).nunique().max() == 1
        sizes, parts = samples.groupby(grown)["group"].nunique(), grown
        assert abs(sizes["test"] - 0.2 * sizes.sum()) <= 1 and sizes.drop("test").max() - sizes.drop("test").min() <= 1


def test_the_skin_papers_split_keeps_repeated_groups_in_the_folds():
    samples = table([(i if i < 200 else 200 + i // 2, "ab"[i // 2 % 2], "x") for i in range(400)])
    parts = assign_parts(samples, SplitSettings(test=0.1, validation_share=0.1, singles_only=True), 0)
    assert parts[200:].str.startswith("fold").all() and ((parts == "test").sum(), (parts == "validation").sum()) == (
        30,
        27,
    )

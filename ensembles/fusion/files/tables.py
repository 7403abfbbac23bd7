"""Predictions in tables, with a column for each model or for each of its classes."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.cohort import (
    USUAL_NAMES,
    InputError,
    Problems,
    as_numbers,
    find_classes,
    find_column,
    group_problems,
    names_any,
    plain_name,
    read_table,
    row_list,
    suggest,
    with_plain_names,
)
from foldwise.ensembles.fusion.files.predictions import Layout, Predictions
from foldwise.ensembles.fusion.inputs import as_probabilities, check_size

_NOT_MODELS = {plain_name(name) for names in USUAL_NAMES.values() for name in names}
_NOT_MODELS |= {"id", "index", "row", "sample", "sampleid", "fold", "part", "predicted"}


def read_tables(sources: Sequence[Path], layout: Layout) -> Predictions:
    is_header = names_any(
        layout.label,
        layout.group,
        *layout.models,
        *(f"{m}:{c}" for m in layout.models for c in layout.classes),
    )
    tables = {source: read_table(source, is_header) for source in sources}
    problems, known = Problems(), {}
    for source, table in tables.items():
        with problems.collect(f"{source}: "):
            roles = {role: find_column(table.columns, role, getattr(layout, role)) for role in ("label", "group")}
            others = [c for c in table.columns if plain_name(c) in _NOT_MODELS and c not in roles.values()]
            known[source] = with_plain_names(table[others].assign(**{role: table[c] for role, c in roles.items() if c}))
            tables[source] = table.drop(columns=[*others, *filter(None, roles.values())])
            if not layout.classes:
                _check_known(known[source])
    problems.raise_any()
    joined = pd.concat(known.values(), ignore_index=True)
    if not layout.classes and "group" in joined and joined["group"].isna().any():
        raise InputError(f"Only some of {', '.join(map(str, sources))} have a group column. Add it to the others.")
    classes = layout.classes or _find_classes(joined["label"], layout, sources)
    first = _model_columns(tables[sources[0]], classes, sources[0])
    names = list(layout.models) or list(first)
    check_size(len(names), len(names) * len(joined) * len(classes), str(sources[0]))
    blocks = []
    for source, table in tables.items():
        found = _model_columns(table, classes, source)
        found.update({name: {None: name} for name in layout.models if name in table})
        columns = {plain_name(name): each for name, each in found.items()} | found
        models = []
        for name in names:
            with problems.collect():
                if not (own := columns.get(name) or columns.get(plain_name(name))):
                    raise InputError(
                        f"{source} has no predictions of the model '{name}'. {suggest(name, table.columns)}"
                    )
                models.append(_from_columns(table, own, classes, f"{source}, model '{name}'"))
        problems.raise_any()
        blocks.append(np.stack(models, axis=1))
    return Predictions(names, np.concatenate(blocks), classes, joined)


def _check_known(known: pd.DataFrame) -> None:
    if "label" not in known:
        raise InputError("there is no label column. Name one 'label', or name yours with --label.")
    if empty := list(known.index[known["label"] == ""]):
        raise InputError(f"{row_list(empty)}: the label is empty. Fill it in or remove the row.")
    if "group" in known and (problems := group_problems(known["group"])):
        raise InputError(*problems)


def _find_classes(labels: pd.Series, layout: Layout, sources: Sequence[Path]) -> tuple[str, ...]:
    try:
        return find_classes(labels, [layout.positive] if layout.positive else [], "--positive CLASS")[0]
    except InputError as error:
        raise InputError(*(f"{sources[0]}: {problem}" for problem in error.problems)) from error


def _model_columns(table: pd.DataFrame, classes: Sequence[str], source: Path) -> dict[str, dict[str | None, str]]:
    """Each model's columns by class. `model:class` and `model_class` name a class; a bare name doesn't."""
    by_case = {name.casefold(): name for name in classes}
    suffixes = "|".join(map(re.escape, sorted(classes, key=len, reverse=True)))
    matches = {column: re.fullmatch(rf"(.+?)([:_. -])({suffixes})", column, re.IGNORECASE) for column in table.columns}
    stems = [match[1] for match in matches.values() if match]
    # `model_0` and `model_1` beside `model_2` are three models, not two classes.
    numbered = {column.rstrip("0123456789")[:-1] for column, match in matches.items() if not match}
    models: dict[str, dict[str | None, str]] = {}
    for column, match in matches.items():
        is_one_class = match and (
            match[2] == ":" or (stems.count(match[1]) == len(classes) and match[1] not in numbered)
        )
        if match and (is_one_class or not match[3].isdigit()):
            models.setdefault(match[1], {})[by_case[match[3].casefold()]] = column
        elif as_numbers(table[[column]].head(200)).notna().any(axis=None):
            models.setdefault(column, {})[None] = column
    if not models:
        raise InputError(f"{source} has no column of probabilities. Add one for each model.")
    return models


def _from_columns(table: pd.DataFrame, columns: dict[str | None, str], classes: Sequence[str], name: str) -> np.ndarray:
    is_one_of_two = len(classes) == 2 and len(columns) == 1
    if not is_one_of_two and set(columns) != set(classes):
        raise InputError(f"{name} needs one column for each class, named MODEL:CLASS, for {', '.join(classes)}.")
    ordered = list(columns.values()) if is_one_of_two else [columns[label] for label in classes]
    try:
        probabilities = as_probabilities(as_numbers(table[ordered]).to_numpy(float), name, table.index.to_numpy())
    except InputError as error:
        raise InputError(f"{error} If it is no model, list the models with --model.") from error
    return probabilities[:, ::-1] if set(columns) == {classes[0]} else probabilities

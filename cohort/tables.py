"""Tables as people save them, read as text; and tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from foldwise.cohort.errors import InputError, suggest
from foldwise.cohort.storage import atomic

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
MAX_TABLE_BYTES = 500_000_000
SEPARATORS = ",;\t|"
HEADER_SEARCH_ROWS = 30
USUAL_NAMES = {
    "path": ("path", "file_path", "image_path", "filename", "file", "image", "image_id", "recording"),
    "label": ("label", "class", "diagnosis", "dx", "target", "outcome", "y_true", "y"),
    "group": ("group", "patient_id", "patient", "subject_id", "subject", "infant_id", "infant", "lesion_id"),
    "site": ("site", "centre", "center", "hospital"),
    "split": ("split",),
    "mask": ("mask",),
}
# A spreadsheet runs text that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*(?![+-]?[\d.]*$)[=+\-@\t\r]")


def plain_name(name: str) -> str:
    """`Patient ID`, `patient_id` and `patientId` are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


def find_column(columns: Iterable[str], role: str, stated: str | None = None) -> str | None:
    """The column that plays a role: the one stated, or else the first with a usual name."""
    by_name = {plain_name(column): column for column in columns}
    wanted = [stated] if stated else USUAL_NAMES[role]
    found = next((by_name[name] for name in map(plain_name, wanted) if name in by_name), None)
    if stated and not found:
        raise InputError(f"There is no {role} column '{stated}'. {suggest(stated, by_name.values())}")
    return found


def names_any(*names: str | None) -> Callable[[list[str]], bool]:
    """A test for header rows: one of the cells is a usual or a stated column name."""
    usual = (name for spellings in USUAL_NAMES.values() for name in spellings)
    known = {plain_name(name) for name in (*usual, *names) if name}
    return lambda row: any(plain_name(cell) in known for cell in row)


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> pd.DataFrame:
    """Read CSV, TSV or xlsx as stripped text, indexed by the row numbers that a spreadsheet shows."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is larger than {MAX_TABLE_BYTES // 10**6} MB, the limit for a table.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be opened: {error.strerror}. Check the path.") from error
    return table_below_header(split_rows(content, str(path), is_header), str(path), is_header)


def split_rows(content: bytes, name: str, is_header: Callable[[list[str]], bool]) -> list[list[str]]:
    try:
        if name.lower().endswith(".xlsx"):
            sheet = pd.read_excel(io.BytesIO(content), header=None, dtype=str, keep_default_na=False)
            rows = sheet.to_numpy().tolist()
        else:
            text = content.decode("utf-8-sig")
            top = text[:200_000].splitlines()[:HEADER_SEARCH_ROWS]
            separator = max(SEPARATORS, key=lambda s: _header_rank(csv.reader(top, delimiter=s), is_header))
            rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
    except (ValueError, KeyError, BadZipFile, csv.Error) as error:
        raise InputError(f"{name} can't be read as a table ({error}). Save it as CSV UTF-8 or xlsx.") from error
    return [[_unguard(cell.strip()) for cell in row] for row in rows]


def table_below_header(rows: list[list[str]], name: str, is_header: Callable[[list[str]], bool]) -> pd.DataFrame:
    filled = [(number, row) for number, row in enumerate(rows, start=1) if any(row)]
    if len(filled) < 2:
        raise InputError(f"{name} has no rows below a header.")
    top = [row for _, row in filled[:HEADER_SEARCH_ROWS]]
    start = max(range(len(top)), key=lambda index: _header_rank([top[index]], is_header))
    if not is_header(top[start]):
        start = 0
    header, body = top[start], [(number, row) for number, row in filled[start + 1 :] if row != top[start]]
    named = [column for column in header if column]
    if repeated := {column for column in named if named.count(column) > 1}:
        raise InputError(f"{name} has several columns named '{min(repeated)}'. Rename or remove one.")
    if not body:
        raise InputError(f"{name} has no rows below its header.")
    for number, row in body:
        if any(row[len(header) :]):
            raise InputError(f"{name}, row {number}: more cells than the header has. Quote text with commas.")
    cells = [(row + [""] * len(header))[: len(header)] for _, row in body]
    return pd.DataFrame(cells, index=[number for number, _ in body], columns=header, dtype=object)[named]


def _header_rank(rows: Iterable[list[str]], is_header: Callable[[list[str]], bool]) -> tuple[bool, int]:
    # Width counts because a title such as "Patient, 2024" can hold a column's name too.
    ranks = ((is_header(row), len(row) - row.count("")) for row in rows)
    return max(ranks, default=(False, 0))


def as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers with a decimal point or comma, or as percentages; NaN for anything else."""

    def convert(cells: pd.Series) -> pd.Series:
        numbers = pd.to_numeric(cells.str.replace(",", ".").str.rstrip("% \u00a0"), errors="coerce")
        return numbers * np.where(cells.str.endswith("%"), 0.01, 1.0)

    return table.apply(convert)


def row_list(numbers: Sequence[int]) -> str:
    shown = ", ".join(str(number) for number in numbers[:8])
    return f"row{'s' * (len(numbers) > 1)} {shown}" + (f" and {len(numbers) - 8} more" * (len(numbers) > 8))


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir() or path.resolve() in {source.resolve() for source in inputs}:
        raise InputError(f"--out {path} is a folder or one of the inputs. Name a new .csv file.")


def write_table(path: Path, table: pd.DataFrame) -> None:
    with atomic(path) as partial:
        table.map(_guard).rename(columns=_guard).to_csv(partial, index=False, float_format="%.8g")


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell

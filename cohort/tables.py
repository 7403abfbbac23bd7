"""Tables as people save them, read as text; and tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from foldwise.cohort.errors import InputError, suggest
from foldwise.cohort.storage import atomic

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
MAX_TABLE_BYTES = 500_000_000
MAX_ROWS, MAX_CELLS = 2_000_000, 50_000_000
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


def read_table(path: Path, is_header: Callable[[list[str]], bool], max_rows: int = MAX_ROWS) -> pd.DataFrame:
    """Read CSV, TSV or xlsx as stripped text, indexed by the row numbers that a spreadsheet shows."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is larger than {MAX_TABLE_BYTES // 10**6} MB, the limit for a table.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be opened: {error.strerror}. Check the path.") from error
    return table_below_header(split_rows(content, str(path), is_header, max_rows), str(path), is_header)


def split_rows(
    content: bytes, name: str, is_header: Callable[[list[str]], bool], max_rows: int = MAX_ROWS
) -> list[list[str]]:
    rows: list[list[str]] = []
    filled = cells = 0
    too_large = InputError(f"{name} has more than {max_rows:,} rows or {MAX_CELLS:,} cells, the limit.")
    if max(content.count(sign.encode()) for sign in SEPARATORS) > MAX_CELLS:
        raise too_large
    try:
        for row in _sheet_rows(content, name) if name.lower().endswith(".xlsx") else _text_rows(content, is_header):
            rows.append([_unguard(cell.strip()) for cell in row])
            filled, cells = filled + any(row), cells + len(row)
            # A sheet that was formatted to its end is saved with a million empty rows.
            if filled > max_rows + HEADER_SEARCH_ROWS or len(rows) > max_rows + MAX_ROWS or cells > MAX_CELLS:
                raise too_large
    except InputError:
        raise
    except (ValueError, LookupError, OSError, SyntaxError, BadZipFile, csv.Error) as error:
        raise InputError(f"{name} can't be read as a table ({error}). Save it as CSV UTF-8 or xlsx.") from error
    return rows


def _text_rows(content: bytes, is_header: Callable[[list[str]], bool]) -> Iterator[list[str]]:
    top = content[:200_000].decode("utf-8-sig", errors="replace").splitlines()[:HEADER_SEARCH_ROWS]
    separator = max(SEPARATORS, key=lambda sign: _header_rank(csv.reader(top, delimiter=sign), is_header))
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _sheet_rows(content: bytes, name: str) -> Iterator[list[str]]:
    """Of the first sheet. A number that is shown with leading zeros keeps them, since it is an ID."""
    import openpyxl

    if sum(entry.file_size for entry in ZipFile(io.BytesIO(content)).infolist()) > MAX_TABLE_BYTES:
        raise InputError(f"{name} unpacks to more than {MAX_TABLE_BYTES // 10**6} MB, the limit for a table.")
    sheet = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets[0]
    sheet.reset_dimensions()
    for row in sheet.iter_rows():
        values = ("" if cell.value is None else str(cell.value) for cell in row)
        yield [
            text.zfill(len(cell.number_format))
            if text.isdigit() and cell.data_type == "n" and not cell.number_format.strip("0")
            else text
            for text, cell in zip(values, row, strict=True)
        ]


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
    if repeated := [column for column, count in Counter(named).items() if count > 1]:
        raise InputError(f"{name} has several columns named '{min(repeated)}'. Rename or remove one.")
    if not body:
        raise InputError(f"{name} has no rows below its header.")
    if len(header) * len(body) > MAX_CELLS:
        raise InputError(f"{name} has more than {MAX_CELLS:,} cells, the limit.")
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

"""The samples in a table file: which columns are variables, and their numbers."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from gemseo_clustering.data.tables.binary import read_hdf5, read_parquet, read_workbook
from gemseo_clustering.data.tables.cells import N_HEAD_ROWS, PARAMETERS
from gemseo_clustering.data.tables.numbers import find_decimal_mark, parse_numbers
from gemseo_clustering.data.tables.options import TableError, TableOptions, name_option
from gemseo_clustering.data.tables.text import read_text
from gemseo_clustering.spelling import suggest

if TYPE_CHECKING:
    from gemseo_clustering.data.tables.cells import Cells

MAX_BYTES = 10**9
"""The size of the largest table file."""

_READERS = {
    b"PK\x03\x04": read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"PAR1\x15": read_parquet,
    b"\x89HDF": read_hdf5,
}
"""The formats other than text, by the first bytes of their files."""

_COMPONENT = re.compile(r"(.+)\[\d+\]")
_FORMATTED_NUMBER = re.compile(r"[^\w#]{0,3}\d[\d.,'\s]*([eEdD][-+]?\d+)?\D{0,6}")
"""A number with a unit, a currency, brackets or other marks."""

_IDENTIFIER = re.compile(r"(.*[_ ])?(id|index)|level_0|idx|#|no\.?|row|run|sample|case")

_CHOOSE_COLUMNS = name_option("columns", "NAME ...")


def read_cells(table: TableOptions) -> Cells:
    """Read the cells of a table file of any format."""
    if not table.file.is_file():
        raise TableError(f"There is no file {table.file.absolute()}.")
    if table.file.stat().st_size > MAX_BYTES:
        raise TableError(f"A table file holds at most {MAX_BYTES:,} bytes.")
    with table.file.open("rb") as file:
        start = file.read(8)
    read = next((v for k, v in _READERS.items() if start.startswith(k)), read_text)
    if table.sheet and read in (read_text, read_parquet):
        raise TableError("Only a workbook or an HDF5 file has sheets.", "sheet")
    return read(table)


class Table:
    """The variables of a table file, and what else it holds.

    Raises:
        TableError: When the file cannot be read, or could be read in several ways.
    """

    n_samples: int

    variables: dict[str, np.ndarray]
    """The values of each variable, shaped (rows, components), with NaN if missing."""

    groups: dict[str, str]
    """The GEMSEO group of each variable."""

    columns: dict[str, np.ndarray]
    """Every column in order: numbers if it is in a variable, else its text."""

    left_out: dict[str, str]
    """Why a column is not a variable: ``"index"``, ``"text"`` or ``"empty"``."""

    units: dict[str, str]
    """The unit of the columns for which the file gives one."""

    skipped: list[str]
    """The lines, sheets and other parts of the file that were not read, in words."""

    def __init__(self, options: TableOptions) -> None:
        self._options = options
        self._cells = cells = read_cells(options)
        self._decimal = options.decimal or find_decimal_mark(cells)
        self._names = list(cells.columns)
        self.n_samples = len(cells.lines)
        self.units, self.skipped = cells.units, cells.skipped
        self.columns, self.left_out = {}, {}

        # The columns x[0] and x[1] make one variable, x.
        parts: dict[str, list[str]] = {}
        for name in cells.columns:
            match = _COMPONENT.fullmatch(name)
            is_part = match and match[1] not in cells.columns
            whole = match[1] if match and is_part else name
            parts.setdefault(name if name in options.columns else whole, []).append(
                name
            )
        _check_column_names(options.columns, parts.keys() - {""})

        self.variables = {}
        for name in options.columns or parts:
            columns = [self._read_column(part) for part in parts[name]]
            if numbers := [column for column in columns if column is not None]:
                is_scalar = len(numbers) == 1
                values = numbers[0][:, None] if is_scalar else np.column_stack(numbers)
                self.variables[name] = values
        self.columns |= {name: _to_text(c) for name, c in cells.columns.items()}
        self.columns = {name: self.columns[name] for name in self._names}
        cells.columns.clear()
        self.groups = {
            name: cells.groups.get(parts[name][0], PARAMETERS)
            for name in self.variables
        }
        self._check_variables()

    def _read_column(self, name: str) -> np.ndarray | None:
        """Return the numbers of a column and drop its text, if it is a variable."""
        cells = self._cells.columns[name]
        numbers, is_text = parse_numbers(cells, self._decimal, self._options.missing)
        is_chosen = bool(self._options.columns)
        if not is_chosen and (reason := self._find_reason(name, numbers, is_text)):
            self.left_out[name or "the first column"] = reason
            return None
        if is_text.any():
            row = int(is_text.argmax())
            raise TableError(self._explain_text(name, cells[row].strip(), row))
        if not is_chosen and np.isfinite(numbers).mean() < 0.5:
            raise TableError(
                f"Most cells of the column {name!r} are missing, so most rows would "
                f"be set aside. Choose the variables with {_CHOOSE_COLUMNS}."
            )
        # Whole numbers are written back as such, with all their digits.
        self.columns[name] = numbers
        if _is_whole(numbers) and not cells.dtype.is_float():
            integers = cells.cast(pl.Int64, strict=False)
            self.columns[name] = (
                numbers if integers.has_nulls() else integers.to_numpy()
            )
        del self._cells.columns[name]
        return numbers

    def _find_reason(self, name: str, numbers: np.ndarray, is_text: np.ndarray) -> str:
        """Say why a column is not a variable, if it is not."""
        if not name:
            return "index"
        # Among labels such as A12, a few may look like numbers.
        if np.isfinite(numbers).sum() <= is_text.sum() / 10:
            texts = self._cells.columns[name].filter(is_text).head(N_HEAD_ROWS)
            if not len(texts):
                return "empty"
            is_formatted = all(_FORMATTED_NUMBER.fullmatch(text) for text in texts)
            return "" if is_formatted else "text"

        is_identifier = _IDENTIFIER.fullmatch(name.casefold())
        if is_identifier and (_is_whole(numbers) or is_text.any()):
            return "index"
        is_first = name == self._names[0] and len(self._names) > 1
        is_known = self._cells.groups.get(name, PARAMETERS) != PARAMETERS
        counts_rows = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        if is_first and counts_rows and not is_known:
            raise TableError(
                f"The column {name!r} counts the rows, as a saved index does. Say "
                f"whether it is a variable by listing them with {_CHOOSE_COLUMNS}."
            )
        return ""

    def _explain_text(self, name: str, cell: str, row: int) -> str:
        """Say what to do about a cell that is not a number."""
        line = self._cells.lines[row]
        text = f"Line {line}, column {name!r}: {cell!r:.60} is not a number."
        other_mark = "." if self._decimal == "," else ","
        if other_mark in cell and _FORMATTED_NUMBER.fullmatch(cell):
            option = name_option("decimal", repr(other_mark))
            return (
                f"{text} If {other_mark!r} is the decimal mark, use {option}; "
                "if it groups thousands, remove it."
            )
        other_columns = f"or choose the variables with {_CHOOSE_COLUMNS}."
        if _FORMATTED_NUMBER.fullmatch(cell):
            return f"{text} Remove its marks, {other_columns}"
        option = name_option("missing", "MARKER")
        text += f" Correct it, use {option} if it is a missing value, {other_columns}"
        if row < 5:
            option = name_option("skip_rows", line - 1)
            text += f" If that line is the header, under a title, use {option}."
        return text

    def _check_variables(self) -> None:
        """Refuse a table without numbers, or with a row of totals."""
        if not self.variables:
            raise TableError(
                "No column holds numbers. If the cells were not split right, use "
                f"{name_option('separator', 'CHARACTER')}."
            )
        variables = self.variables.values()
        with np.errstate(all="ignore"):
            is_sum = all(
                np.allclose(np.nansum(v[:-1], axis=0), v[-1], 1e-6, 0)
                for v in variables
            )
        if self.n_samples > 5 and is_sum and any(v[-1].any() for v in variables):
            raise TableError(
                f"Line {self._cells.lines[-1]} is the total of the rows above it, "
                "not a sample: remove it."
            )


def _check_column_names(names: list[str], valid_names: set[str]) -> None:
    """Check that the chosen columns exist, and that none is repeated."""
    for position, name in enumerate(names):
        if name not in valid_names:
            text = f"Unknown column {name!r:.80}. {suggest(name, valid_names)}"
            raise TableError(text, "columns", position)
        if name in names[:position]:
            raise TableError(f"{name!r} is given twice.", "columns", position)


def _is_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.round(numbers)).all())


def _to_text(cells: pl.Series) -> np.ndarray:
    """Convert cells to NumPy's strings, a quarter of the size of Python's."""
    texts = cells.cast(pl.String).fill_null("").to_numpy()
    return texts.astype(np.dtypes.StringDType())

"""The samples in a table file: which columns are variables, and their numbers."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from gemseo_clustering.data.tables.binary import read_hdf5, read_parquet, read_workbook
from gemseo_clustering.data.tables.cells import N_HEAD_ROWS, OUTPUTS, PARAMETERS
from gemseo_clustering.data.tables.numbers import find_decimal_mark, parse_numbers
from gemseo_clustering.data.tables.options import TableError, TableOptions, name_option
from gemseo_clustering.data.tables.text import read_text
from gemseo_clustering.spelling import suggest

if TYPE_CHECKING:
    from collections.abc import Collection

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

_MAX_PLAIN_CATEGORIES = 20
_MIN_ROWS_PER_CATEGORY = 3
_MAX_EMPTY_SHARE = 0.1
"""The limits within which a column of text is plainly a category, and not remarks."""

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

    Args:
        options: The file, and how to read it.
        inputs: The names that the user gave to the inputs of a surrogate, which may be
            columns of text. If ``None``, no model reads text.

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

    categories: list[str]
    """The columns of text that may be inputs: those named, and the plain categories."""

    left_out: dict[str, str]
    """Why a column is not a variable: ``"index"``, ``"text"`` or ``"empty"``."""

    units: dict[str, str]
    """The unit of the columns for which the file gives one."""

    skipped: list[str]
    """The lines, sheets and other parts of the file that were not read, in words."""

    def __init__(
        self, options: TableOptions, inputs: Collection[str] | None = None
    ) -> None:
        self._options, self._inputs = options, inputs
        self._cells = cells = read_cells(options)
        self._decimal = options.decimal or find_decimal_mark(cells)
        self._names = list(cells.columns)
        self.n_samples = len(cells.lines)
        self.units, self.skipped = cells.units, cells.skipped
        self.columns, self.left_out, self.categories = {}, {}, []

        # The columns x[0] and x[1] make one variable, x.
        parts: dict[str, list[str]] = {}
        for name in cells.columns:
            match = _COMPONENT.fullmatch(name)
            is_part = match and match[1] not in cells.columns
            whole = match[1] if match and is_part else name
            parts.setdefault(name if name in options.columns else whole, []).append(
                name
            )
        _check_column_names("columns", options.columns, parts.keys() - {""})
        _check_column_names("categories", options.categories, {*self._names} - {""})

        self.variables = {}
        for name in dict.fromkeys([*(options.columns or parts), *options.categories]):
            columns = [self._read_column(part) for part in parts.get(name, [name])]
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
        if inputs is not None:
            self._add_plain_categories()

    def _read_column(self, name: str) -> np.ndarray | None:
        """Return the numbers of a column and drop its text, if it is a variable."""
        cells = self._cells.columns[name]
        numbers, is_text = parse_numbers(cells, self._decimal, self._options.missing)
        is_chosen = bool(self._options.columns)
        is_named = self._inputs is not None and (is_chosen or name in self._inputs)
        if name in self._options.categories or (
            is_named and self._holds_text(name, numbers, is_text)
        ):
            self.categories.append(name)
            return None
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

    def _holds_text(self, name: str, numbers: np.ndarray, is_text: np.ndarray) -> bool:
        """Tell a column of words from one of numbers with marks or wrong cells."""
        # Among labels such as A12, a few may look like numbers.
        if np.isfinite(numbers).sum() > is_text.sum() / 10:
            return False
        texts = self._cells.columns[name].filter(is_text).head(N_HEAD_ROWS)
        return not all(_FORMATTED_NUMBER.fullmatch(text) for text in texts)

    def _add_plain_categories(self) -> None:
        """Take for categories the columns in which a few texts come again and again."""
        # A column that only tells the failed runs from the others has one text here.
        masks = [np.isfinite(values).all(axis=1) for values in self.variables.values()]
        is_complete = np.logical_and.reduce(masks)
        for name, reason in [*self.left_out.items()]:
            if reason != "text" or self._cells.groups.get(name) == OUTPUTS:
                continue
            texts = np.strings.strip(self.columns[name][is_complete])
            filled = texts[texts != ""].tolist()
            most = min(_MAX_PLAIN_CATEGORIES, len(filled) / _MIN_ROWS_PER_CATEGORY)
            is_filled = len(filled) >= (1 - _MAX_EMPTY_SHARE) * len(texts)
            if is_filled and 1 < len({*filled}) <= most:
                self.categories.append(name)
                del self.left_out[name]

    def _find_reason(self, name: str, numbers: np.ndarray, is_text: np.ndarray) -> str:
        """Say why a column is not a variable, if it is not."""
        if not name:
            return "index"
        if self._holds_text(name, numbers, is_text):
            return "text"
        if not (is_text | np.isfinite(numbers)).any():
            return "empty"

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
        if self._inputs is not None:
            text += " If the column names categories, list it under categories."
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


def _check_column_names(key: str, names: list[str], valid_names: set[str]) -> None:
    """Check that the chosen columns exist, and that none is repeated."""
    for position, name in enumerate(names):
        if name not in valid_names:
            text = f"Unknown column {name!r:.80}. {suggest(name, valid_names)}"
            raise TableError(text, key, position)
        if name in names[:position]:
            raise TableError(f"{name!r} is given twice.", key, position)


def _is_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.round(numbers)).all())


def _to_text(cells: pl.Series) -> np.ndarray:
    """Convert cells to NumPy's strings, a quarter of the size of Python's."""
    texts = cells.cast(pl.String).fill_null("").to_numpy()
    return texts.astype(np.dtypes.StringDType())

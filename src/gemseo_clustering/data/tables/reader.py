"""The samples in a table file: which columns are variables, and their numbers."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from gemseo_clustering.data.tables.binary import read_hdf5, read_parquet, read_workbook
from gemseo_clustering.data.tables.cells import (
    GROUPS,
    IDENTIFIER,
    N_HEAD_ROWS,
    OUTPUTS,
    PARAMETERS,
    TEXT,
    Cells,
    join_columns,
)
from gemseo_clustering.data.tables.numbers import parse_numbers
from gemseo_clustering.data.tables.options import TableError, TableOptions, check_name
from gemseo_clustering.data.tables.text import read_text

MAX_BYTES = 10**9
"""The size of the largest table file."""

_READERS = {
    b"PK\x03\x04": read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"PAR1\x15": read_parquet,
    b"\x89HDF": read_hdf5,
}
"""The formats other than text, by the first bytes of their files."""

_FORMATTED_NUMBER = re.compile(
    r"(?!\d+\.\d\d?\.\d)[^\w#]{0,3}\d[\d.,'\s]*([eEdD][-+]?\d+)?\D{0,6}"
)
"""A number with a unit, a currency, brackets or other marks, but not a date."""

CHOOSE_COLUMNS = ", or choose the variables with --columns"

_MAX_PLAIN_CATEGORIES = 20
_MIN_ROWS_PER_CATEGORY = 3
_MAX_EMPTY_SHARE = 0.1
"""The limits within which a column of text is plainly a category, and not remarks."""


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

    variables: dict[str, np.ndarray]
    """The values of each variable, shaped (rows, components), with NaN if missing."""

    groups: dict[str, str]
    """The GEMSEO group of each variable."""

    columns: dict[str, np.ndarray]
    """Every column in order: numbers if it is in a variable, else as in the file."""

    categories: list[str]
    """The columns of text that may be inputs: those named, and the plain categories."""

    left_out: dict[str, str]
    """Why a column is not a variable: ``"index"``, ``"text"`` or ``"empty"``."""

    def __init__(
        self, options: TableOptions, inputs: Collection[str] | None = None
    ) -> None:
        self._options, self._inputs = options, inputs
        self._cells = cells = read_cells(options)
        cells.match_case([*options.columns, *options.categories])
        self.n_samples, self.units, self.skipped = (
            len(cells.lines),
            cells.units,
            cells.skipped,
        )
        self.columns, self.left_out, self.categories = cells.columns, {}, []

        # The columns x[0] and x[1] make one variable, x.
        parts = defaultdict(list)
        for name in self.columns:
            whole = re.sub(r"(?<=.)\[\d+\]$", "", name)
            is_alone = whole in self.columns or name in options.columns
            parts[name if is_alone else whole].append(name)
        _check_names(options.columns, parts, "columns")
        _check_names(options.categories, self.columns, "categories")

        numbers, members = {}, defaultdict(list)
        for name in dict.fromkeys([*(options.columns or parts), *options.categories]):
            for part in parts.get(name, [name]):
                if (column := self._read_column(part)) is not None:
                    numbers[part] = column
                    members[name].append(part)
        if not numbers:
            raise TableError(
                "No column holds numbers. If the cells were not split right, "
                "use --separator CHARACTER."
            )
        # The variables and their columns are views of one matrix.
        matrix = join_columns([*numbers.values()])
        self._check_last_row(matrix)
        ends = np.cumsum([len(names) for names in members.values()])
        self.variables = dict(zip(members, np.hsplit(matrix, ends[:-1]), strict=True))
        self.groups = {name: self._get_group(parts[name][0]) for name in members}
        for name, column in zip(numbers, matrix.T, strict=True):
            self.columns[name] = _restore_integers(column, self.columns[name])
        if (options.decimal or cells.decimal) == ",":
            self._convert_other_numbers({*numbers, *self.categories})
        if inputs is not None:
            # A column that only tells the failed runs from the others has one text.
            self._add_plain_categories(np.isfinite(matrix).all(axis=1))
        del self._cells

    def _get_group(self, name: str) -> str:
        return GROUPS.get(self._cells.groups.get(name, ""), PARAMETERS)

    def _read_column(self, name: str) -> np.ndarray | None:
        """Return the numbers of a column, if it is a variable."""
        options, cells = self._options, self.columns[name]
        decimal = options.decimal or self._cells.decimal
        numbers, is_text = parse_numbers(cells, decimal, options.missing)
        # Among labels such as A12, a few may look like numbers.
        is_words = np.isfinite(numbers).sum() <= is_text.sum() / 10 and not all(
            map(_FORMATTED_NUMBER.fullmatch, cells[is_text][:N_HEAD_ROWS])
        )
        is_named = self._inputs is not None and (
            options.columns or name in self._inputs
        )
        if name in options.categories or (is_named and is_words):
            self.categories.append(name)
            self.columns[name] = cells.astype(TEXT, copy=False)
            return None
        if not options.columns:
            reason = (
                "text"
                if name and is_words
                else self._find_reason(name, numbers, is_text)
            )
            if reason:
                self.left_out[name or "the first column"] = reason
                return None
        if is_text.any():
            raise TableError(self._explain_text(name, int(is_text.argmax()), decimal))
        if not options.columns and np.isfinite(numbers).mean() < 0.5:
            raise TableError(
                f"Most cells of the column {name!r} are missing, so most rows would "
                "be set aside. Choose the variables with --columns."
            )
        return numbers

    def _convert_other_numbers(self, used_names: Collection[str]) -> None:
        """Give the columns that are only copied the decimal point of the results."""
        for name, cells in self.columns.items():
            is_copied = name not in used_names and cells.dtype == TEXT
            if (
                is_copied
                and not parse_numbers(cells, ",", self._options.missing)[1].any()
            ):
                self.columns[name] = np.strings.replace(cells, ",", ".")

    def _add_plain_categories(self, is_complete: np.ndarray) -> None:
        """Take for categories the columns in which a few texts come again and again."""
        for name, reason in [*self.left_out.items()]:
            if reason != "text" or self._get_group(name) == OUTPUTS:
                continue
            texts = np.strings.strip(self.columns[name][is_complete])
            filled = texts[texts != ""].tolist()
            most = min(_MAX_PLAIN_CATEGORIES, len(filled) / _MIN_ROWS_PER_CATEGORY)
            is_filled = len(filled) >= (1 - _MAX_EMPTY_SHARE) * len(texts)
            if is_filled and 1 < len({*filled}) <= most:
                self.categories.append(name)
                del self.left_out[name]

    def _find_reason(self, name: str, numbers: np.ndarray, is_text: np.ndarray) -> str:
        """Say why a column that is not of words is not a variable, if it is not."""
        if name and not (is_text | np.isfinite(numbers)).any():
            return "empty"
        is_identifier = IDENTIFIER.fullmatch(name)
        if not name or (is_identifier and (_is_whole(numbers) or is_text.any())):
            return "index"
        is_first = name == next(iter(self.columns)) and len(self.columns) > 1
        counts_rows = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        if is_first and counts_rows and self._get_group(name) == PARAMETERS:
            raise TableError(
                f"The column {name!r} counts the rows, as a saved index does. Say "
                "whether it is a variable by listing them with --columns."
            )
        return ""

    def _explain_text(self, name: str, row: int, decimal: str) -> str:
        """Say what to do about a cell that is not a number."""
        line, cell = self._cells.lines[row], self.columns[name][row].strip()
        text = f"Line {line}, column {name!r}: {cell!r:.60} is not a number."
        other_mark = "." if decimal == "," else ","
        if other_mark in cell and _FORMATTED_NUMBER.fullmatch(cell):
            return (
                f"{text} If {other_mark!r} is the decimal mark, use --decimal "
                f"{other_mark!r}; if it groups thousands, remove it."
            )
        if _FORMATTED_NUMBER.fullmatch(cell):
            return f"{text} Remove its marks{CHOOSE_COLUMNS}."
        text += f" Correct it or mark it as missing with --missing{CHOOSE_COLUMNS}."
        if self._inputs is not None:
            text += " If the column names categories, list it under categories."
        cells = (column[row : row + 1] for column in self.columns.values())
        if row < 5 and all(np.isnan(parse_numbers(c, decimal)[0]) for c in cells):
            text += f" If that line is the header, use --skip-rows {line - 1}."
        return text

    def _check_last_row(self, matrix: np.ndarray) -> None:
        """Refuse a row of totals."""
        above, last = matrix[:-1], matrix[-1]
        with np.errstate(all="ignore"):
            is_total = np.allclose(above.sum(0, where=~np.isnan(above)), last, 1e-6, 0)
        if len(matrix) > 5 and is_total and last.any():
            raise TableError(
                f"Line {self._cells.lines[-1]} is the total of the rows above it, "
                "not a sample: remove it."
            )


def _check_names(names: list[str], valid_names: Collection[str], key: str) -> None:
    """Check that the chosen columns exist, and that none is repeated."""
    for position, name in enumerate(names):
        check_name(name, valid_names, "column", key, position)
        if name in names[:position]:
            raise TableError(f"{name!r} is given twice.", key, position)


def _is_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.round(numbers)).all())


def _restore_integers(numbers: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return whole numbers as such, with all the digits of their cells."""
    with suppress(ValueError, OverflowError):
        if _is_whole(numbers) and abs(numbers).max() < 2**63:
            return cells.astype(np.int64)
    return numbers

"""The samples in a table file: which columns are variables, and their numbers."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np

from gemseo_clustering.data.tables.cells import (
    N_HEAD_LINES,
    PARAMETERS,
    Cells,
    read_cells,
)
from gemseo_clustering.data.tables.options import TableError, TableOptions, name_option
from gemseo_clustering.spelling import suggest

_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null"}

_COMPONENT = re.compile(r"(.+)\[\d+\]")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_FORMATTED_NUMBER = re.compile(r"[^\w#]{0,3}\d[\d.,'\s]*([eEdD][-+]?\d+)?\D{0,6}")
"""A number with a unit, a currency, brackets or other marks."""

_IDENTIFIER = re.compile(r"(.*[_ ])?(id|index)|level_0|idx|#|no\.?|row|run|sample|case")

_CHOOSE_COLUMNS = name_option("columns", "NAME ...")


class Table:
    """The variables of a table file.

    Raises:
        TableError: When the file cannot be read, or could be read in several ways.
    """

    variables: dict[str, np.ndarray]
    """The values of each variable, shaped (rows, components), with NaN if missing."""

    groups: dict[str, str]
    """The GEMSEO group of each variable."""

    columns: dict[str, np.ndarray]
    """The text of every column, including those that are not variables."""

    left_out: dict[str, str]
    """Why a column is not a variable: ``"index"``, ``"text"`` or ``"empty"``."""

    def __init__(self, options: TableOptions) -> None:
        self._options = options
        self._cells = cells = read_cells(options)
        self._decimal = options.decimal or _find_decimal_mark(cells)
        self.columns, self.left_out = cells.columns, {}
        self.n_samples = len(cells.lines)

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
                self.variables[name] = np.column_stack(numbers)
        self._check_variables()
        self.groups = {
            name: cells.groups.get(parts[name][0], PARAMETERS)
            for name in self.variables
        }

    def _read_column(self, name: str) -> np.ndarray | None:
        """Return the numbers of a column, or nothing if it is not a variable."""
        cells = texts = self.columns[name]
        if self._decimal == ",":
            # A point may then group thousands: swapping the marks has it refused.
            marks = str.maketrans(",.", ".,")
            texts = np.array([text.translate(marks) for text in cells], dtype=object)
        numbers, is_text = _parse_numbers(texts)
        if not is_text.any():
            self.columns[name] = texts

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
        return numbers

    def _find_reason(self, name: str, numbers: np.ndarray, is_text: np.ndarray) -> str:
        """Say why a column is not a variable, if it is not."""
        if not name:
            return "index"
        # Among labels such as A12, a few may look like numbers.
        if np.isfinite(numbers).sum() <= is_text.sum() / 10:
            texts = self.columns[name][is_text][:N_HEAD_LINES]
            if not len(texts):
                return "empty"
            is_formatted = all(_FORMATTED_NUMBER.fullmatch(text) for text in texts)
            return "" if is_formatted else "text"

        is_whole = (numbers == np.round(numbers)).all()
        if _IDENTIFIER.fullmatch(name.casefold()) and (is_whole or is_text.any()):
            return "index"
        first_name, *other_names = self.columns
        counts_rows = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        if name == first_name and other_names and counts_rows:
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
        text += f" Correct it, or choose the variables with {_CHOOSE_COLUMNS}."
        if row < 5 and not _FORMATTED_NUMBER.fullmatch(cell):
            option = name_option("skip_rows", line - 1)
            text += f" If that line is the header, under a title, use {option}."
        return text

    def _check_variables(self) -> None:
        """Refuse a table without numbers, without a header or with a row of totals."""
        if not self.variables:
            raise TableError(
                "No column holds numbers. If the cells were not split right, use "
                f"{name_option('separator', 'CHARACTER')}."
            )
        names = [name.replace(",", ".") for name in self.variables]
        has_names = _parse_numbers(np.array(names, dtype=object))[1].any()
        if self._options.header is None and not has_names:
            raise TableError(
                "The first row holds numbers, not names. If the table has no header, "
                f"use {name_option('header', False)}; "
                f"if these are the names, use {name_option('header', True)}."
            )

        values = np.hstack(list(self.variables.values()))
        last = values[-1]
        with np.errstate(all="ignore"):
            is_sum = np.isclose(np.nansum(values[:-1], axis=0), last, 1e-6, 0)
        if len(values) > 5 and is_sum.all() and last.any():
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


def _find_decimal_mark(cells: Cells) -> str:
    """Return the comma if an early cell must hold a decimal comma, else the point."""
    has_comma = cells.separator != "," and any(
        _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS_COMMA.fullmatch(cell)
        for column in cells.columns.values()
        for cell in map(str.strip, column[:N_HEAD_LINES])
    )
    return "," if has_comma else "."


def _parse_numbers(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers in cells, and the mask of those that hold other text."""
    is_text = np.zeros(len(texts), dtype=bool)
    # Python would read the label 1_2 as twelve.
    if "_" not in "".join(texts):
        with suppress(ValueError):
            return texts.astype(float), is_text

    numbers = np.full(len(texts), np.nan)
    for row, text in enumerate(texts):
        try:
            numbers[row] = float(text.replace("_", "?").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            is_text[row] = text.strip().casefold() not in _MISSING
    return numbers, is_text

"""Tables as CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import re
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import orjson

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from gemseo_clustering.study.samples import TableColumns

_CELLS_PER_BLOCK = 50_000
_MIN_ROWS_PER_BLOCK = 100

_FORMULA = re.compile(r"\s*(?![-+](\d*(\.\d*)?([eE][-+]?\d+)?|inf) *\Z)[-+=@]")
"""The start of a text that a spreadsheet would compute; a signed number is none."""

_SPECIAL = re.compile(r'[",\r\n]')


def write_csv(path: Path, table: TableColumns | Iterable[TableColumns]) -> None:
    """Write a table, with the digits that give each number back.

    Args:
        path: The file.
        table: The columns, or those of some rows at a time. A cell that is masked or
            not finite is left empty.
    """
    with path.open("wb") as file:
        for columns in [table] if isinstance(table, dict) else table:
            if not file.tell():
                file.write(b",".join(map(_format_text, columns)) + b"\r\n")
            step = max(_CELLS_PER_BLOCK // len(columns), _MIN_ROWS_PER_BLOCK)
            for start in range(0, len(next(iter(columns.values()))), step):
                block = (column[start : start + step] for column in columns.values())
                file.write(_format_rows(block))


def _format_rows(columns: Iterable[np.ndarray]) -> bytes:
    """Return the lines of some rows."""
    parts = []
    for kind, group in groupby(columns, lambda column: column.dtype.kind):
        if kind == "f":
            parts.append(_format_floats([np.ma.filled(c, np.nan) for c in group]))
        else:
            parts += map(_format_cells, group)
    return b"\r\n".join(map(b",".join, zip(*parts, strict=True))) + b"\r\n"


def _format_floats(columns: list[np.ndarray]) -> list[bytes]:
    """Return the cells of each row; orjson writes them 15 times as fast as Python."""
    matrix = np.ascontiguousarray(np.transpose(columns))
    rows = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].split(b"],[")
    for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1)).tolist():
        rows[row] = rows[row].replace(b"null", b"")
    return rows


def _format_cells(column: np.ndarray) -> list[bytes]:
    """Return the cells of a column of texts, integers or flags, which often repeat."""
    cells = column.tolist()
    if column.dtype.kind == "T" and all(map(str.isalnum, cells)):
        return [*map(str.encode, cells)]
    texts = {cell: _format_text(cell) for cell in {*cells}}
    return [texts[cell] for cell in cells]


def _format_text(cell: object) -> bytes:
    """Return a cell, with an apostrophe before it if it would be a formula."""
    text = "" if cell is None else str(cell)
    if not text.isalnum():
        text = f"'{text}" if _FORMULA.match(text) else text
        text = '"{}"'.format(text.replace('"', '""')) if _SPECIAL.search(text) else text
    return text.encode()

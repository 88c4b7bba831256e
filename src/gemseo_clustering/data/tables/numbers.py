"""The numbers in cells of text, and the cells that stand for a missing one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from gemseo_clustering.data.tables.cells import N_HEAD_ROWS

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.data.tables.cells import Cells

_MISSING = (
    r"(?i)^(-*|\?|n/?a|none|null"
    r"|#(n/a|[\w/]+[!?]|#+)"  # A spreadsheet's errors.
    r"|[-+]?(nan[qs]?(\(\w*\))?|1\.#(ind|inf|[qs]nan)0*)"  # C's, on Windows too.
    r"|\*{2,})$"  # A Fortran field that overflows.
)

_FORTRAN = r"^([-+]?\d*\.\d*)(?:[dD]([-+]?\d+)|([-+]\d{3}))$|^([-+]?\d+)[dD]([-+]\d+)$"
"""Fortran writes D for E, and no letter before an exponent of three digits."""

_TO_ASCII = {"\N{MINUS SIGN}": "-"} | {chr(ord(c) + 0xFEE0): c for c in "+-.0123456789"}
"""The typographic minus, and the full-width forms of East Asian keyboards."""


def parse_numbers(
    cells: pl.Series, decimal: str = ".", missing: Sequence[str | float] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest floats to some cells, and the mask of those that are text.

    Args:
        cells: Text or numbers. An empty cell or a marker gives NaN, and is not text.
        decimal: The decimal mark.
        missing: The user's markers. A number marks all the ways to write it.
    """
    texts = cells
    if decimal == "," and cells.dtype == pl.String:
        # A point may then group thousands: swapping the marks has it refused.
        texts = cells.str.replace_many([",", "."], [".", ","])
    parsed = texts.cast(pl.Float64, strict=False)
    numbers = parsed.to_numpy(writable=True)
    is_text = np.zeros(len(cells), dtype=bool)
    markers = [str(marker) for marker in missing]

    if parsed.null_count() > cells.null_count():
        rows = (parsed.is_null() & cells.is_not_null()).arg_true().to_numpy()
        written = cells.gather(rows).str.strip_chars()
        parsed = (
            texts.gather(rows)
            .str.strip_chars()
            .str.replace_many(list(_TO_ASCII), list(_TO_ASCII.values()))
            .str.replace(_FORTRAN, "${1}${4}e${2}${3}${5}")
            .cast(pl.Float64, strict=False)
        )
        numbers[rows] = parsed.to_numpy()
        is_marker = written.str.contains(_MISSING) | written.is_in(["", *markers])
        is_text[rows] = (parsed.is_null() & ~is_marker).to_numpy()
    if markers:
        values = parse_numbers(pl.Series(markers).str.replace(",", "."))[0]
        numbers[np.isin(numbers, values)] = np.nan
    return numbers, is_text


def find_decimal_mark(cells: Cells) -> str:
    """Return the comma if an early cell must hold a decimal comma, else the point."""
    heads = [
        c.head(N_HEAD_ROWS) for c in cells.columns.values() if c.dtype == pl.String
    ]
    if cells.separator == "," or not heads:
        return "."
    head = pl.concat(heads).str.strip_chars()
    has_comma = head.str.contains(r"^[-+]?\d*,\d+([eEdD][-+]?\d+)?$")
    may_group_thousands = head.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$")
    return "," if (has_comma & ~may_group_thousands).any() else "."

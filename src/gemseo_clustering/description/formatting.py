"""Numbers and tables as text."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from pandas import DataFrame

_MAX_ROWS = 40
_MAX_COLUMNS = 14


def count(number: int, noun: str) -> str:
    """Return a number of things, such as ``"1,200 samples"``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_exactly(value: float) -> str:
    """Return the shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def format_share(share: float) -> str:
    """Return a percentage, which is 0% or 100% only if it is exactly so."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def format_error(error: float) -> str:
    """Return a validation error, which a model of release 0.1.0 may not have."""
    return "unknown" if np.isnan(error) else f"{error:.2g}"


def format_numbers(values: ArrayLike) -> list[str]:
    """Return values of one variable, with enough digits to tell them apart."""
    values = np.ravel(values)
    finite = values[np.isfinite(values)]
    digits = 4
    if finite.size and np.ptp(finite):
        shared = np.log10(np.abs(finite).max() / np.ptp(finite))
        digits = max(digits, 3 + int(np.ceil(shared)))
    return [format_exactly(float(f"{value:.{digits}g}")) for value in values]


def format_ranges(ranges: Sequence[tuple[float, float]]) -> list[str]:
    """Return ranges of one variable, such as ``"0.2 to 0.78"``."""
    ends = format_numbers(ranges)
    return [
        low if low == high else f"{low} to {high}"
        for low, high in zip(ends[::2], ends[1::2], strict=True)
    ]


def format_text(table: DataFrame) -> str:
    """Return a table for a terminal; the middle of a large one is left out."""
    return table.to_string(
        index=False,
        max_rows=_MAX_ROWS,
        max_cols=_MAX_COLUMNS,
        formatters=[" {}".format] * table.shape[1],
    )


def format_html(table: DataFrame) -> str:
    """Return a table for a notebook, with its text escaped."""
    return table.to_html(
        index=False, max_rows=_MAX_ROWS, max_cols=_MAX_COLUMNS, border=0
    )

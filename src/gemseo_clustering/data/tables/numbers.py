"""The numbers in cells of text, and the cells that stand for a missing one."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

_MISSING = re.compile(
    r"(?i)-*|\?|n/?a|none|null"
    r"|#(n/a|[\w/]+[!?]|#+)"  # A spreadsheet's errors.
    r"|[-+]?(nan[qs]?(\(\w*\))?|1\.#(ind|inf|[qs]nan)0*)"  # C's, on Windows too.
    r"|\*{2,}"  # A Fortran field that overflows.
)

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")

_FORTRAN = re.compile(r"(\.\d*|\d(?=[dD][-+]))([dD]|(?=[-+]\d{3}$))")
"""Fortran writes D for E, and no letter before an exponent of three digits."""

_TO_ASCII = str.maketrans("\u2212\uff0d\uff0b\uff0e", "--+.")
"""The typographic minus, and the full-width signs of East Asian keyboards."""

_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d*,\d+([eEdD][-+]?\d+)?")
"""A number whose comma cannot group thousands."""


EITHER_MARK = ""
"""The decimal mark while it is not known."""


def parse_numbers(
    cells: ArrayLike,
    decimal: str = ".",
    missing: Sequence[str | float] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest floats to some cells, and the mask of those that are text.

    Args:
        cells: Text, or numbers, which are not copied. An empty cell or a marker gives
            NaN, and is not text.
        decimal: The decimal mark.
        missing: The user's markers. A number marks all the ways to write it.
    """
    markers = [str(marker) for marker in missing]
    array = cells if isinstance(cells, np.ndarray) else np.array(cells, dtype=object)
    if array.dtype.kind in "fiu":
        numbers, is_text = array.astype(float, copy=False), np.zeros(array.shape, bool)
    else:
        values = [np.nan if c in markers else _parse(c, decimal) for c in array.flat]
        numbers = np.array(values, dtype=float).reshape(array.shape)
        is_text = np.array([v is None for v in values], bool).reshape(array.shape)
    for marker in markers:
        numbers[numbers == _parse(marker, EITHER_MARK)] = np.nan
    return numbers, is_text


def find_decimal_mark(cells: Iterable[str]) -> str:
    """Return the comma if a cell must hold a decimal comma, else the point."""
    return "," if any(map(_DECIMAL_COMMA.fullmatch, cells)) else "."


def _parse(cell: str, decimal: str) -> float | None:
    """Return the number in a cell, NaN if it is missing, or ``None`` if it is text."""
    # Beside decimal commas a point may group thousands, and is refused.
    text = cell.replace(".", "?") if decimal == "," else cell
    text = text if decimal == "." else text.replace(",", ".")
    try:
        return float(text.replace("_", "?"))  # Python would read 1_2 as twelve.
    except ValueError:
        if _MISSING.fullmatch(cell.strip()):
            return np.nan
    text = _FORTRAN.sub(r"\1e", text.strip().translate(_TO_ASCII))
    return float(text) if _NUMBER.fullmatch(text) else None

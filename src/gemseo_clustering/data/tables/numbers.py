"""The numbers in cells of text, and the cells that stand for a missing one."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from gemseo_clustering.data.blocks import map_blocks

_MISSING = re.compile(
    r"(?i)-*|\?|n/?a|none|null"
    r"|#(n/a|[\w/]+[!?]|#+)"  # A spreadsheet's errors.
    r"|[-+]?(nan[qs]?(\(\w*\))?|1\.#(ind|inf|[qs]nan)0*)"  # C's, on Windows too.
    r"|\*{2,}"  # A Fortran field that overflows.
)

_FORTRAN = re.compile(r"(\.\d*|\d(?=[dD][-+]))([dD]|(?=[-+]\d{3}$))")
"""Fortran writes D for E, and no letter before an exponent of three digits."""

_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d*,\d+([eEdD][-+]?\d+)?")
"""A number whose comma cannot group thousands."""


EITHER_MARK = ""
"""The decimal mark while it is not known."""

_MARKS = {
    decimal: str.maketrans(",._\u2212\uff0d\uff0b\uff0e", f"{marks}?--+.")
    for decimal, marks in {".": "?.", ",": ".?", EITHER_MARK: ".."}.items()
}
"""How Python needs the decimal mark, the typographic minus and full-width signs.

It must refuse the other mark, which may group thousands, and 1_2, which is no twelve.
"""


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
    if array.dtype.kind in "OT":
        with suppress(ValueError):  # Most columns convert at once.
            convert = partial(_convert, marks=_MARKS[decimal])
            array = map_blocks(convert, array.ravel()).reshape(array.shape)
    if array.dtype.kind in "fiu":
        numbers, is_text = array.astype(float, copy=False), np.zeros(array.shape, bool)
    else:
        texts = map(str.strip, array.flat)
        values = [np.nan if t in markers else _parse(t, decimal) for t in texts]
        numbers = np.array(values, dtype=float).reshape(array.shape)
        is_text = np.array([v is None for v in values], bool).reshape(array.shape)
    for marker in markers:
        numbers[numbers == _parse(marker, EITHER_MARK)] = np.nan
    return numbers, is_text


def find_decimal_mark(cells: Iterable[str]) -> str:
    """Return the comma if a cell must hold a decimal comma, else the point."""
    return "," if any(map(_DECIMAL_COMMA.fullmatch, cells)) else "."


def _convert(cells: np.ndarray, marks: dict[int, int]) -> np.ndarray:
    return np.array("\0".join(cells.tolist()).translate(marks).split("\0"), dtype=float)


@lru_cache(maxsize=1024)  # Markers and categories come again and again.
def _parse(cell: str, decimal: str) -> float | None:
    """Return the number in a cell, NaN if it is missing, or ``None`` if it is text."""
    text = cell.translate(_MARKS[decimal])
    try:
        return float(text)
    except ValueError:
        if _MISSING.fullmatch(cell):
            return np.nan
    with suppress(ValueError):
        return float(_FORTRAN.sub(r"\1e", text))
    return None

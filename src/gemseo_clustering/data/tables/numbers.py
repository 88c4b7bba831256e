"""The numbers in cells of text, and the cells that stand for a missing one."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from gemseo_clustering.data.blocks import split_rows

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
    is_text = np.zeros(array.shape, bool)
    if array.dtype.kind in "fiu":
        numbers = array.astype(float, copy=False)
    else:
        numbers = np.empty(array.shape)
        blocks = (split_rows(a.reshape(-1)) for a in (array, numbers, is_text))
        for texts, values, mask in zip(*blocks, strict=True):
            values[:], mask[:] = _parse_block(texts.tolist(), decimal, markers)
    for marker in markers:
        numbers[numbers == _parse(marker, EITHER_MARK)] = np.nan
    return numbers, is_text


def find_decimal_mark(cells: Iterable[str]) -> str:
    """Return the comma if a cell must hold a decimal comma, else the point."""
    return "," if any(map(_DECIMAL_COMMA.fullmatch, cells)) else "."


def _parse_block(
    cells: list[str], decimal: str, markers: list[str]
) -> tuple[ArrayLike, ArrayLike]:
    """Return the numbers and the mask of text; most blocks convert at once."""
    with suppress(ValueError):
        text = "\0".join([cell or "nan" for cell in cells]).translate(_MARKS[decimal])
        return np.array(text.split("\0"), dtype=float).reshape(len(cells)), False
    # Markers and categories come again and again.
    codes = {cell: code for code, cell in enumerate({*cells})}
    texts = map(str.strip, codes)
    values = [np.nan if text in markers else _parse(text, decimal) for text in texts]
    rows = np.fromiter(map(codes.get, cells), int)
    return np.array(values, float)[rows], np.array([v is None for v in values])[rows]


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

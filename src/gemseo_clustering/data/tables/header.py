"""The header of a table: it is the best row of names above the numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gemseo_clustering.data.tables.cells import GROUPS, name_components
from gemseo_clustering.data.tables.numbers import EITHER_MARK, parse_numbers
from gemseo_clustering.data.tables.options import TableError, TableOptions

_SYMBOL = (
    r"(?:[nuµμmcdhkMG]?(?:[mgsAKNJWVLl]|Pa|Hz|Wh|Nm|bar|mol|rad)|[°º]\w?|deg\w*|[Ch%1-]"
    r"|min|sec|hr|rpm|RPM|ft|in|lb[fm]?|[pk]si|kts?|atm|dB|ppm|hp|EUR|USD|[€$£]"
    r"|(?:kilo|milli)?(?:metre|meter|gram|second|newton|pascal|watt|volt|kelvin)s?)"
    r"(?:\^?-?\d|[²³])?"
)
_UNIT = re.compile(rf"[\[(].*[\])]|{_SYMBOL}(?:[ .*·/]{_SYMBOL})*|(?i:units?)")

_DIVIDER = re.compile(r"[-=_:+]+|ZONE(.*=.*)?")
"""A row of dashes, or the line that opens a zone of Tecplot."""

_VALUE = re.compile(r"(?!1$)\W*\d[\d\W]*([eEdD]\W?\d+)?")
"""A number, even in brackets, but not the unit 1."""

_MEASURE = re.compile(r"^\W*\d|\d[.,]\d")
"""A text that starts with a number or holds a decimal one, as names seldom do."""


class Header(NamedTuple):
    """What the rows above the samples say of each column."""

    rows: range
    """The rows of names, units and dashes, which may be none; the samples follow."""

    skipped: Sequence[int] = ()
    """The rows of titles, metadata and dividers."""

    names: Sequence[str] = ()
    units: Sequence[str] = ()
    groups: Sequence[str] = ()


def find_header(rows: list[list[str]], lines: list[int], table: TableOptions) -> Header:
    """Take the row that names the most columns of numbers, above the first sample.

    Args:
        rows: The first rows of a table, all as long.
        lines: The line of each.
        table: The user's options.
    """
    if table.header is False:
        return Header(range(0))
    rows = [[unicodedata.normalize("NFC", c).strip() for c in row] for row in rows]
    grid = np.array(rows, dtype=object)
    numbers, is_text = parse_numbers(grid, EITHER_MARK, table.missing)
    is_number = ~np.isnan(numbers)
    patterns = Counter(tuple(np.flatnonzero(row)) for row in is_number if row.any())
    numeric = [*max(patterns, key=lambda p: (patterns[p], len(p)), default=[0])]
    has_text, shares = is_text[:, numeric].sum(1) > 0, is_number[:, numeric].mean(1)
    first_sample = int((~has_text & (shares > 0.5)).argmax())

    def is_units(row: int) -> bool:
        cells = [*filter(None, grid[row, numeric])]
        has_units = 2 * sum(bool(_UNIT.fullmatch(c)) for c in cells) >= len(cells)
        return has_text[row] and has_units and not any(map(_VALUE.fullmatch, cells))

    def is_divider(row: int) -> bool:
        return bool(_DIVIDER.fullmatch("".join(rows[row])))

    def rank(row: int) -> tuple[int, ...]:
        """Score a row as the names; of two plain rows of words, the lower one wins."""
        names = [*filter(None, grid[row, numeric])]
        # A saved index has no name.
        n_named = len(names) + (numeric[0] == 0 and not grid[row, 0])
        is_words = not (is_units(row) or is_divider(row))
        is_plain = is_words and not any(map(_MEASURE.search, names))
        order = row if is_plain and not (table.skip_rows or table.header) else -row
        return n_named, not shares[row], is_words, len({*names}) == len(names), order

    for row in range(min(first_sample + 1, len(rows) - 2)):
        if header := _read_gemseo_header(rows, row):
            return header
    above = np.flatnonzero(has_text[:first_sample])
    best = max((row for row in above if "=" not in rows[row]), key=rank, default=-1)
    # A single cell is a title, unless a column of decimal commas was split in two.
    if best < 0 or sum(map(bool, rows[best])) == 1 < len(rows[best]) - 1:
        best = np.flatnonzero(np.r_[True, has_text[:first_sample]])[-1]
        if patterns and not table.header:
            has_words = is_text[best].any() or not shares[best]
            if has_words or _may_be_names(grid[best:, numeric]):
                raise TableError(
                    f"Line {lines[best]} could be names or a sample. If the table has "
                    "no header, use --no-header; if these are the names, use --header; "
                    "if the header is further down, use --skip-rows N."
                )
            return Header(range(best, best), range(best))

    rows[best][0] = re.sub(r"^Unnamed: \d+$", "", rows[best][0])
    names, stop, units = rows[best], best + 1, list[str]()
    if best and not any(c == "=" or _MEASURE.search(c) for c in rows[best - 1]):
        upper = np.where((grid[best:] != "").any(axis=0), grid[best - 1], "")
        names = _complete_names(names, upper.tolist())
    skipped = [*range(start := best - (names != rows[best]))]
    while stop < len(rows) and (is_divider(stop) or is_units(stop)):
        skipped += [stop] * is_divider(stop)
        units, stop = units if is_divider(stop) else rows[stop], stop + 1
    units = [re.sub(r"^[\[(](.*).$", r"\1", unit).strip("-") for unit in units]
    return Header(range(start, stop), skipped, names, units)


def _read_gemseo_header(rows: list[list[str]], start: int) -> Header | None:
    """Read three rows if they are groups, variables and components."""
    groups, variables, indices = rows[start : start + 3]
    is_titled = [groups[0], indices[0]] == ["GROUP", "COMPONENT"]
    pairs = [pair for pair in zip(groups, indices, strict=True) if pair[0]]
    is_known = all(group in GROUPS and index.isdigit() for group, index in pairs)
    if not (is_titled or is_known) or not parse_numbers(variables)[1].any():
        return None
    names = np.where([*map(str.isdigit, indices)], _unmerge(variables), "").tolist()
    names = name_components(names, indices)
    return Header(range(start, start + 3), range(start), names, groups=_unmerge(groups))


def _unmerge(row: list[str]) -> list[str]:
    """Repeat each merged cell, which is saved in the first of its columns."""
    cells = row.copy()
    for position in range(1, len(cells)):
        cells[position] = cells[position] or cells[position - 1]
    return cells


def _complete_names(names: list[str], above: list[str]) -> list[str]:
    """Take from the upper row of a header what is needed to tell the columns apart."""
    if sum(map(bool, above)) < 2:
        return names
    counts = Counter(names)
    return [
        f"{group} {name}".strip() if name and counts[name] > 1 else name or cell
        for name, cell, group in zip(names, above, _unmerge(above), strict=True)
    ]


def _may_be_names(grid: np.ndarray) -> bool:
    """Tell whether a first row of numbers is like positions, years or frequencies."""
    names = [*filter(None, grid[0])]
    steps = np.diff(parse_numbers(names, EITHER_MARK)[0])
    if len({*names}) < len(names):
        return False
    if all(map(str.isdigit, names)):
        return all(steps > 0) or not all(map(str.isdigit, grid[1:].flat))
    return len(steps) > 1 and np.allclose(steps, steps[0], atol=0)

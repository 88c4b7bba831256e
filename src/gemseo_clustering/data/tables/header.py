"""The header of a table: it is the best row of names above the numbers."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from gemseo_clustering.data.tables.cells import (
    GROUPS,
    MAX_COLUMNS,
    PARAMETERS,
    Cells,
    name_components,
)
from gemseo_clustering.data.tables.numbers import parse_numbers
from gemseo_clustering.data.tables.options import TableError, TableOptions, name_option

_SYMBOL = (
    r"(?:[nuµμmcdhkMG]?(?:[mgsAKNJWVLl]|Pa|Hz|Wh|Nm|bar|mol|rad)|[°º]\w?|deg\w*|[Ch%1-]"
    r"|min|sec|hr|rpm|RPM|ft|in|lb[fm]?|[pk]si|kts?|atm|dB|ppm|hp|EUR|USD|[€$£]"
    r"|(?:kilo|milli)?(?:metre|meter|gram|second|newton|pascal|watt|volt|kelvin)s?)"
    r"(?:\^?-?\d|[²³])?"
)
_UNIT = re.compile(rf"[\[(].*[\])]|{_SYMBOL}(?:[ .*·/]{_SYMBOL})*|(?i:units?)")
_MEASURE = re.compile(r"^\W*\d|\d[.,]\d")
_RULE = re.compile(r"[-=_:+]+")
_UNNAMED = re.compile(r"Unnamed: \d+")


@dataclass
class Header:
    """What the first rows of a table say of its columns."""

    names: list[str]
    """The name of each column, empty if it has none."""

    rows: range
    """The rows of names; empty if there are none."""

    n_annotations: int
    """The number of rows of units or dashes between the names and the samples."""

    groups: list[str] = field(default_factory=list)

    @property
    def height(self) -> int:
        """The number of rows above the samples."""
        return self.rows.stop + self.n_annotations


def find_header(
    head: list[list[str]], lines: np.ndarray, table: TableOptions
) -> Header:
    """Find the header in the first rows that are not empty, given their lines."""
    if not head:
        raise TableError("The table is empty.")
    width = max(map(len, head))
    if width > MAX_COLUMNS:
        raise TableError(f"A table has at most {MAX_COLUMNS:,} columns.")
    rows = [[*map(_tidy, row), *[""] * (width - len(row))] for row in head]
    grid = np.array(rows, dtype=object)
    # Either decimal mark will do here.
    cells = pl.Series(grid.ravel().tolist()).str.replace(",", ".")
    numbers, is_text = (
        a.reshape(grid.shape) for a in parse_numbers(cells, ".", table.missing)
    )
    is_number = ~np.isnan(numbers)

    patterns = Counter(tuple(np.flatnonzero(row)) for row in is_number if row.any())
    usual = max(patterns, key=lambda p: (patterns[p], len(p)), default=range(width))
    numeric = np.array(usual)
    # Text counts in any column that has more numbers, even if it often lacks one.
    counted = np.union1d(numeric, np.flatnonzero(is_number.sum(0) >= is_text.sum(0)))
    is_number, has_text = is_number[:, numeric], is_text[:, counted].sum(axis=1) > 0
    first_sample = int((~has_text & (is_number.mean(axis=1) > 0.5)).argmax())

    def name_by_position(start: int) -> Header:
        filled = (grid[start:] != "").any(axis=0)
        names = np.where(filled, [f"x_{n}" for n in filled.cumsum() - 1], "")
        return Header(names.tolist(), range(start, start), 0)

    def is_annotation(row: int) -> bool:
        """Tell whether a row is a rule, or units."""
        cells = [cell for cell in grid[row, numeric] if cell]
        is_unit = np.array([bool(_UNIT.fullmatch(cell)) for cell in cells])
        has_value = any(_is_value(cell) for cell in cells)
        are_units = has_text[row] and cells and not has_value and is_unit.mean() >= 0.5
        return _is_rule(rows[row]) or bool(are_units)

    def rank(row: int) -> tuple[int, ...]:
        """Score a row as the names; of two plain rows of words, the lower one wins."""
        names = [cell for cell in grid[row, numeric] if cell]
        # A saved index has no name.
        n_named = len(names) + (numeric[0] == 0 and not grid[row, 0])
        spans = 2 * n_named > len(numeric)
        has_words_only, is_units = not is_number[row].any(), is_annotation(row)
        may_be_sample = any(_MEASURE.search(name) for name in names)
        is_lower_better = not (may_be_sample or is_units or is_placed)
        return (
            *(spans and has_text[row], spans, has_words_only, n_named, not is_units),
            *(len(set(names)) == len(names), row if is_lower_better else -row),
        )

    if table.header is False:
        return name_by_position(0)
    for row in range(min(first_sample + 1, len(rows) - 2)):
        if _is_gemseo_header(*rows[row : row + 3]) and has_text[row + 1]:
            groups, names = _unmerge(rows[row]), _unmerge(rows[row + 1])
            names = np.where([*map(str.isdigit, rows[row + 2])], names, "").tolist()
            names = name_components(names, rows[row + 2])
            groups = [GROUPS.get(group, PARAMETERS) for group in groups]
            return Header(names, range(row, row + 3), 0, groups)

    is_placed = bool(table.skip_rows or table.header)
    best = max(range(first_sample + 1), key=rank)
    if patterns and not has_text[best]:
        while best and not has_text[best - 1]:
            best -= 1
        # Above two columns of digits, one word may name a column of decimal commas.
        if best and (width == 2 or (grid[best - 1] != "").sum() > 1):
            raise TableError(_explain_short_header(best - 1, grid, lines))
    if patterns and not has_text[best] and not table.header:
        has_words = is_text[best].any() or not is_number[best].any()
        if has_words or _may_be_names(grid[best:, numeric]):
            raise TableError(
                f"Line {lines[best]} could be names or a sample. If the table "
                f"has no header, use {name_option('header', False)}; if these are the "
                f"names, use {name_option('header', True)}; if the header is further "
                f"down, use {name_option('skip_rows', 'N')}."
            )
        return name_by_position(best)

    start, stop, names = best, best + 1, rows[best]
    if _UNNAMED.fullmatch(names[0]):
        names[0] = ""
    if best and not is_number[best - 1].any():
        is_filled = (grid[best:] != "").any(axis=0)
        names = _complete_names(names, np.where(is_filled, grid[best - 1], "").tolist())
        start -= names != rows[best]
    while stop < len(rows) and is_annotation(stop):
        stop += 1
    return Header(names, range(start, best + 1), stop - best - 1)


def name_cells(
    header: Header, head: list[list[str]], body: list[pl.Series], lines: np.ndarray
) -> Cells:
    """Put the columns of a table under their names.

    Args:
        header: The header.
        head: The first rows.
        body: The columns, from the row after the header.
        lines: The line of each row, from the first one.
    """
    start, stop = header.rows.start, header.height
    if stop == len(lines):
        raise TableError("The table has a header but no rows.")
    columns: dict[str, pl.Series] = {}
    for name, column in zip(header.names, body, strict=True):
        if not name and column.null_count() == len(column):
            continue
        if not name and (columns or not any(header.names)):
            line = lines[stop + column.is_not_null().arg_true()[0]]
            raise TableError(explain_extra_cell(line, header, lines))
        if name in columns:
            raise TableError(
                f"Line {lines[start]} names {header.names.count(name)} columns "
                f"{name!r}. Rename them, or use {name_option('header', False)} if the "
                f"table has no header, or {name_option('skip_rows', lines[start])} if "
                "that line is above the header."
            )
        columns[name] = column

    cells = Cells(columns, lines[stop:], has_header=bool(header.rows))
    cells.groups = dict(zip(header.names, header.groups, strict=False))
    for row in range(stop):
        words = [*map(_tidy, head[row])]
        if row < start or _is_rule(words):
            text = " ".join(filter(None, words))
            cells.skipped.append(f"line {lines[row]} ({text!r:.40})")
        elif row not in header.rows:
            units = (word[1:-1] if word[:1] in "[(" else word for word in words)
            pairs = zip(header.names, units, strict=False)
            cells.units |= {name: u for name, u in pairs if name and u.strip("-")}
    return cells


def explain_extra_cell(line: int, header: Header, lines: np.ndarray) -> str:
    """Say what to do about a cell that is under no name."""
    return (
        f"Line {line} has a cell in a column that line {lines[header.rows.start]} does "
        "not name. Name the column, or look there for a stray separator. If commas "
        f"are decimal marks, use {name_option('separator', repr(';'))}."
    )


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip()


def _is_rule(row: list[str]) -> bool:
    return bool(_RULE.fullmatch("".join(row)))


def _is_value(cell: str) -> bool:
    """Tell a number, even in brackets, from a unit such as 1 or 1/s."""
    return cell != "1" and bool(re.fullmatch(r"\W*\d[\d\W]*([eEdD]\W?\d+)?", cell))


def _is_gemseo_header(groups: list[str], names: list[str], indices: list[str]) -> bool:
    """Tell whether three rows are groups, variables and components."""
    if [groups[0], names[0], indices[0]] == ["GROUP", "VARIABLE", "COMPONENT"]:
        return True
    return {*groups} - {""} <= GROUPS.keys() and all(
        index.isdigit() for group, index in zip(groups, indices, strict=True) if group
    )


def _unmerge(row: list[str]) -> list[str]:
    """Repeat each merged cell, which is saved in the first of its columns."""
    cells = pl.Series(row).replace("", None)
    return cells.fill_null(strategy="forward").fill_null("").to_list()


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
    names = [cell for cell in grid[0] if cell]
    steps = np.diff(
        parse_numbers(pl.Series(names, dtype=pl.String).str.replace(",", "."))[0]
    )
    if len(set(names)) < len(names):
        return False
    if all(map(str.isdigit, names)):
        return all(steps > 0) or not all(map(str.isdigit, grid[1:].ravel()))
    return len(steps) > 1 and np.allclose(steps, steps[0], atol=0)


def _explain_short_header(row: int, grid: np.ndarray, lines: np.ndarray) -> str:
    """Say why the row above the numbers may have fewer names than there are columns."""
    return (
        f"Line {lines[row]} names {(grid[row] != '').sum()} of the {grid.shape[1]} "
        f"columns. If commas are decimal marks, use "
        f"{name_option('separator', repr(';'))}. If it is a title and there is no "
        f"header, use {name_option('skip_rows', lines[row])}."
    )

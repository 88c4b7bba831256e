"""The cells of a table file, as text under their names."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from gemseo_clustering.data.tables.options import TableError, TableOptions, name_option

MAX_BYTES = 10**9
"""The size of the largest table file."""

MAX_COLUMNS = 10_000
"""The largest number of columns."""

N_HEAD_LINES = 200
"""The number of lines that tell the separator and the decimal mark."""

INPUTS, OUTPUTS, PARAMETERS = "inputs", "outputs", "parameters"
"""GEMSEO's groups of variables."""

_GROUPS = {
    **dict.fromkeys([INPUTS, "designs"], INPUTS),
    **dict.fromkeys([OUTPUTS, "functions", "objectives", "observables"], OUTPUTS),
    **dict.fromkeys(["equality_constraints", "inequality_constraints"], OUTPUTS),
    PARAMETERS: PARAMETERS,
}
"""The groups of GEMSEO's datasets, and the group that each is read as."""

_UNNAMED = re.compile(r"(Unnamed: \d+)?")


@dataclass
class Cells:
    """The rows and columns of a file that are not empty."""

    columns: dict[str, np.ndarray]
    """The text of each column; a saved index without a name has an empty one."""

    groups: dict[str, str]
    """The group of each column, where the file has GEMSEO's header."""

    lines: np.ndarray
    """The line of each row."""

    separator: str


def read_cells(table: TableOptions) -> Cells:
    """Read a table file, and split it into its header and its rows."""
    if not table.file.is_file():
        raise TableError(f"There is no file {table.file.absolute()}.")
    if table.file.stat().st_size > MAX_BYTES:
        raise TableError(f"A table file holds at most {MAX_BYTES:,} bytes.")

    try:
        separator, width = _find_separator(table)
        grid = pd.read_csv(
            table.file,
            sep=separator,
            encoding=table.encoding,
            skiprows=table.skip_rows,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).to_numpy()
    except UnicodeError:
        raise TableError(
            f"The file is not {table.encoding.removesuffix('-sig')} text. Save it as "
            f"'CSV UTF-8', or use {name_option('encoding', 'NAME')}, "
            "such as cp1252 or utf-16."
        ) from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise TableError(
            f"{str(error).split('C error: ')[-1].strip()}. Look there for a stray "
            f"quote or separator, or use {name_option('separator', 'CHARACTER')}."
        ) from None

    filled = grid != ""
    # A line of spaces or tabs is as empty as it looks.
    for row in np.flatnonzero(filled.sum(axis=1) == 1):
        filled[row] &= bool("".join(grid[row]).strip())
    rows = np.flatnonzero(filled.any(axis=1))
    grid = grid[np.ix_(rows, filled.any(axis=0))]
    lines = rows + table.skip_rows + 1
    if not len(grid):
        raise TableError("The table is empty.")

    if separator == " " and table.header is not False and len(grid) > 1:
        grid = _align_spaced_header(grid, lines[0])
    names, groups, height = _read_header(grid, lines, table.header)
    if height == len(grid):
        raise TableError("The table has a header but no rows.")
    columns = dict(zip(names, grid[height:].T, strict=True))
    named_groups = dict(zip(names, groups, strict=False))
    return Cells(columns, named_groups, lines[height:], separator)


def _find_separator(table: TableOptions) -> tuple[str, int]:
    """Find the separator that splits the first lines most evenly, and their width."""
    with table.file.open(encoding=table.encoding) as file:
        lines = islice(file, table.skip_rows, table.skip_rows + N_HEAD_LINES)
        head = [line for line in lines if line.strip()]
    if not head:
        raise TableError("The table is empty.")

    def count_cells(separator: str) -> list[int]:
        rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
        return [len(row) for row in rows]

    def measure_evenness(separator: str) -> int:
        counts = Counter(width for width in count_cells(separator) if width > 1)
        return max(counts.values(), default=0)

    # The comma comes last, since it may also be the decimal mark.
    separator = table.separator or max("\t;|,", key=measure_evenness)
    if not table.separator and not measure_evenness(separator):
        separator = " " if measure_evenness(" ") > len(head) / 2 else ";"
    width = max(count_cells(separator))
    if width > MAX_COLUMNS:
        raise TableError(f"A table has at most {MAX_COLUMNS:,} columns.")
    return separator, width


def _align_spaced_header(grid: np.ndarray, line: int) -> np.ndarray:
    """Drop a comment mark before the names, and refuse any other extra word.

    Between spaces no cell is empty, so an extra word shifts the names after it.
    """
    width = (grid[1:] != "").any(axis=0).sum()
    words = grid[0][grid[0] != ""]
    if len(words) <= width:
        return grid
    if len(words) == width + 1 and words[0] in {"#", "%"}:
        return np.vstack([words[1:], grid[1:, :width]])
    raise TableError(
        f"Line {line} has {len(words)} words for {width} columns. Put the names that "
        "hold spaces in double quotes, or if that line is above the header, use "
        f"{name_option('skip_rows', line)}."
    )


def _read_header(
    grid: np.ndarray, lines: np.ndarray, header: bool | None
) -> tuple[list[str], list[str], int]:
    """Return the names of the columns, their groups and the height of the header."""
    if header is False:
        return [f"x_{position}" for position in range(grid.shape[1])], [], 0

    top = [[unicodedata.normalize("NFC", c).strip() for c in row] for row in grid[:3]]
    if _is_gemseo_header(top):
        names, groups = _read_gemseo_header(top)
        height = 3
    else:
        names, groups, height = top[0], [], 1
        if len(names) > 1 and _UNNAMED.fullmatch(names[0]):
            names[0] = ""
        if "" in names[1:]:
            raise TableError(_explain_short_header(grid, lines))

    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise TableError(
            f"Line {lines[0]} names {count} columns {name!r}. Rename them, or use "
            f"{name_option('header', False)} if the table has no header, or "
            f"{name_option('skip_rows', lines[0])} if that line is above the header."
        )
    return names, groups, height


def _is_gemseo_header(top: list[list[str]]) -> bool:
    """Tell whether the first rows are groups, variables and components."""
    if len(top) < 3:
        return False
    if [row[0] for row in top] == ["GROUP", "VARIABLE", "COMPONENT"]:
        return True
    return set(top[0]) <= _GROUPS.keys() and all(map(str.isdigit, top[2]))


def _read_gemseo_header(top: list[list[str]]) -> tuple[list[str], list[str]]:
    """Name the columns under GEMSEO's three rows, and give their groups."""
    sizes = Counter(top[1])
    names = [
        f"{name}[{component}]" if sizes[name] > 1 else name
        for name, component in zip(top[1], top[2], strict=True)
    ]
    if top[0][0] == "GROUP":
        names[0] = ""
    return names, [_GROUPS.get(group, PARAMETERS) for group in top[0]]


def _explain_short_header(grid: np.ndarray, lines: np.ndarray) -> str:
    """Say why the first row may have fewer names than there are columns."""
    counts = (grid[:N_HEAD_LINES] != "").sum(axis=1)
    widest = counts.argmax()
    if np.median(counts) == counts[0] < counts[widest]:
        return (
            f"Line {lines[widest]} has {counts[widest]} cells, but the header has "
            f"{counts[0]} names. Name the column, or remove the stray separator."
        )
    n_above = lines[max(int(np.argmax(counts >= np.median(counts))), 1)] - 1
    return (
        f"Line {lines[0]} names {counts[0]} of the {grid.shape[1]} columns. If it is "
        f"a title above the header, use {name_option('skip_rows', n_above)}. If commas "
        f"are decimal marks, use {name_option('separator', repr(';'))}. "
        f"If there is no header, use {name_option('header', False)}."
    )

"""The file of a ``CustomDOE``, which GEMSEO would read by position alone."""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.data.tables.numbers import parse_numbers
from gemseo_clustering.data.tables.options import TableOptions
from gemseo_clustering.data.tables.reader import read_cells
from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.errors import StudyError

if TYPE_CHECKING:
    from gemseo.algos.design_space import DesignSpace

_WORD = re.compile(r"(?<![\w.])[^\W\d][\w.]*(?:\[\d+\])?")
"""A name, and not the exponent of a number."""


def read_doe_file(settings: dict[str, Any], space: DesignSpace) -> np.ndarray:
    """Return the points of a file, with NaN for the cells that are not numbers.

    The columns are matched by name if a line above the numbers names them, even a
    comment or a skipped line. Otherwise they are in the order of the design space.
    """
    path = Path(settings["doe_file"])
    if not path.is_file():
        raise StudyError(f"There is no file {path.absolute()}.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = _remove_comments(text.splitlines(), settings, space)
    separator = settings.get("delimiter", "")
    with TemporaryDirectory() as folder:
        options = TableOptions(
            file=Path(folder, path.name),
            separator=separator if len(separator) == 1 and separator in text else None,
            header=None if _WORD.search(next(filter(None, lines), "")) else False,
        )
        options.file.write_text("\n".join(lines), encoding="utf-8")
        try:
            cells = read_cells(options)
        except ValueError as error:
            # The rest of the message is about options that a DOE does not have.
            raise StudyError(re.split(r"(?<=\.) ", str(error))[0]) from None
    values = np.transpose(
        [parse_numbers(c, cells.decimal)[0] for c in cells.columns.values()]
    )
    if cells.has_header:
        return values[:, _match_columns(list(cells.columns), space)]
    return values


def _remove_comments(
    lines: list[str], settings: dict[str, Any], space: DesignSpace
) -> list[str]:
    """Empty the comments and the skipped lines, except one that names the variables."""
    marks = "|".join(map(re.escape, settings.get("comments", "#"))) or "$"
    n_skipped, variables = settings.get("skiprows", 0), {n.casefold() for n in space}
    kept = [re.split(marks, line)[0].rstrip() for line in lines]
    kept[:n_skipped] = [""] * n_skipped
    first = next((row for row, line in enumerate(kept) if line), 0)
    for row in reversed(range(min(first + 1, len(lines)))):
        line = kept[row] or re.sub(rf"^\s*(?:{marks})*", "", lines[row])
        words = [word.partition("[")[0].casefold() for word in _WORD.findall(line)]
        n_known = sum(word in variables for word in words)
        if 2 * n_known > len(words) or (n_known and re.search(r"[,;|\t]", line)):
            kept[row] = _number_components(line, space)
            break
    return kept


def _number_components(header: str, space: DesignSpace) -> str:
    """Write ``x[0]`` and ``x[1]`` where a header repeats the name of a vector."""
    counters = {name.casefold(): count() for name in space if space.get_size(name) > 1}

    def number(word: re.Match[str]) -> str:
        counter = counters.get(word[0].casefold())
        return f"{word[0]}[{next(counter)}]" if counter else word[0]

    return _WORD.sub(number, header)


def _match_columns(names: list[str], space: DesignSpace) -> list[int]:
    """Return the position in a header of each component of a design space."""
    positions = []
    for variable in space:
        size = space.get_size(variable)
        for component in range(size):
            spellings = [f"{variable}[{component}]", *[variable] * (size == 1)]
            # Letter case counts only where it tells two columns apart.
            for fold in (str, str.casefold):
                wanted = {*map(fold, spellings)}
                if found := [i for i, n in enumerate(names) if fold(n) in wanted]:
                    break
            if len(found) != 1 or found[0] in positions:
                raise StudyError(
                    f"The header needs one column {spellings[-1]!r}, "
                    f"and has: {enumerate_names(names)}."
                )
            positions += found
    return positions

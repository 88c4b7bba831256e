"""The file of a ``CustomDOE``, which GEMSEO would read by position alone."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.doe.custom_doe.custom_doe import CustomDOE
from pandas import notna, to_numeric

from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.errors import StudyError

if TYPE_CHECKING:
    from gemseo.algos.design_space import DesignSpace

_MAX_HEADER_LINES = 200

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read_doe_file(settings: dict[str, Any], space: DesignSpace) -> np.ndarray:
    """Return the points of a file, with NaN for the cells that are not numbers.

    The columns are matched by name if a line above the numbers names them, even a
    comment or a skipped line. Otherwise they are in the order of the design space.
    """
    path = Path(settings["doe_file"])
    if not path.is_file():
        raise StudyError(f"There is no file {path.absolute()}.")
    n_skipped, comments = settings.get("skiprows", 0), settings.get("comments", "#")
    marks = "".join(comments)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(file, n_skipped + _MAX_HEADER_LINES))

    def is_comment(line: str) -> bool:
        return line.lstrip().startswith(tuple(marks))

    def find_delimiter(line: str) -> str:
        usual = (settings.get("delimiter", ";"), ";", "\t", ",")
        return next((d for d in usual if d in line.strip()), "")

    def split(line: str) -> list[str]:
        line = line.strip().lstrip(marks).strip()
        delimiter = find_delimiter(line).strip(" ") or None
        return [cell.strip(" \"'") for cell in line.split(delimiter)]

    for start, line in enumerate(lines):
        has_number = any(map(_NUMBER.fullmatch, split(line)))
        if has_number and start >= n_skipped and not is_comment(line):
            break
    else:
        raise StudyError("The file holds no numbers.")
    delimiter = find_delimiter(line).strip(" ") or r"\s+"
    cells = CustomDOE.read_file(path, delimiter, comments or None, start)
    # Spreadsheets save empty rows and columns as bare separators.
    is_filled = notna(cells)
    values = np.column_stack([to_numeric(c, errors="coerce") for c in cells.T])
    values = values[is_filled.any(axis=1)].astype(float)

    variables = {name.casefold() for name in space}
    for line in reversed(lines[:start]):
        names = split(line)
        has_variable = any(n.partition("[")[0].casefold() in variables for n in names)
        has_width = len(names) == values.shape[1] and any(names)
        if has_width and (has_variable or (len(names) > 1 and not is_comment(line))):
            return values[:, _match_columns(names, space)]
        if has_variable and (not is_comment(line) or find_delimiter(line)):
            text = f"The header has {len(names)} names for {values.shape[1]} columns."
            raise StudyError(text)
    return values[:, is_filled.any(axis=0)]


def _match_columns(names: list[str], space: DesignSpace) -> list[int]:
    """Return the position in a header of each component of a design space."""
    positions = []
    for variable in space:
        size = space.get_size(variable)
        for component in range(size):
            indexed = f"{variable}[{component}]"
            # Letter case counts only where it tells two columns apart.
            for fold in (str, str.casefold):
                found = [i for i, n in enumerate(names) if fold(n) == fold(indexed)]
                bare = [i for i, n in enumerate(names) if fold(n) == fold(variable)]
                found += bare[component : component + 1] * (len(bare) == size)
                if found:
                    break
            if len(found) != 1 or found[0] in positions:
                raise StudyError(
                    f"The header needs one column {indexed if size > 1 else variable!r}"
                    f", and has: {enumerate_names(names)}."
                )
            positions += found
    return positions

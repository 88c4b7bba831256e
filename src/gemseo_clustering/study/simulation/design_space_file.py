"""A design space in a file: GEMSEO's own, or a table with the same columns."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

import h5py
import numpy as np
from gemseo.algos.design_space import DesignSpace
from pydantic import ValidationError

from gemseo_clustering.data.tables.numbers import parse_numbers
from gemseo_clustering.data.tables.options import TableError, TableOptions
from gemseo_clustering.data.tables.reader import read_cells
from gemseo_clustering.study.errors import StudyError

if TYPE_CHECKING:
    from pathlib import Path


def read_design_space(path: Path) -> DesignSpace:
    """Read a design space, which has one row for each component of a variable."""
    if path.is_file() and (h5py.is_hdf5(path) or _has_gemseo_layout(path)):
        return DesignSpace.from_file(path)

    try:
        columns, lines = _read_columns(path)
    except TableError as error:
        raise StudyError(f"{path}: {error}") from None
    space = DesignSpace()
    for name, group in groupby(range(len(lines)), columns["name"].__getitem__):
        rows = list(group)
        place = f"{path}, line {lines[rows[0]]}"
        cells = {field: column[rows] for field, column in columns.items()}
        lower, upper = cells["lower_bound"], cells["upper_bound"]
        if not name or np.isnan([lower, upper]).any():
            text = "A variable needs a name and two bounds, which may be -inf and inf."
            raise StudyError(f"{place}: {text}")
        value = cells.get("value", np.nan)
        kind = cells.get("type", [None])[0] or "float"
        try:
            start = None if np.isnan(value).all() else value
            space.add_variable(name, len(rows), kind.casefold(), lower, upper, start)
        except ValidationError as error:
            fault = error.errors()[0]
            text = fault["msg"].removeprefix("Value error, ")
            raise StudyError(
                ": ".join([place, *map(str, fault["loc"]), text])
            ) from None
        except ValueError as error:
            raise StudyError(f"{place}: {error}") from None
    return space


def _has_gemseo_layout(path: Path) -> bool:
    """Tell whether a file is as GEMSEO writes it: a full grid of words, no commas."""
    lines = (line.partition(b"#")[0] for line in path.read_bytes().splitlines())
    rows = [words for line in lines if (words := line.split())]
    return (
        len({len(row) for row in rows}) == 1
        and rows[0][0] == b"name"
        and {b"lower_bound", b"upper_bound"} <= {*rows[0]}
        and not any(b"," in word or word == b"|" for row in rows for word in row)
    )


def _read_columns(path: Path) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the columns by GEMSEO's names for them, and the line of each row."""
    cells = read_cells(TableOptions(file=path, header=True))
    columns = {}
    for title, column in cells.columns.items():
        field = title.casefold().replace(" ", "_")
        columns[field] = column
        if field in ("lower_bound", "value", "upper_bound"):
            columns[field], is_text = parse_numbers(column, cells.decimal)
            for row in np.flatnonzero(is_text).tolist():
                text = f"{column[row]!r:.60} is not a number."
                raise TableError(f"Line {cells.lines[row]}, column {title!r}: {text}")
    for field in DesignSpace.MINIMAL_FIELDS:
        if field not in columns:
            raise TableError(f"There is no column {field!r}, among {[*cells.columns]}.")
    if "size" in columns:
        raise TableError("Replace the column 'size' by one row for each component.")
    return columns, cells.lines

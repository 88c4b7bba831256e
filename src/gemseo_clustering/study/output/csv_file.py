"""Tables as CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import re
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np

    from gemseo_clustering.study.samples import TableColumns

_CELLS_PER_BLOCK = 500_000

_FORMULA = re.compile(
    r"\0(?=\s*(?:[=@]|[-+](?!(?:\d*(?:\.\d*)?(?:[eE][-+]?\d+)?|inf) *\0)))"
)
"""Between NULs, a cell that a spreadsheet would compute, unlike a signed number."""


def write_csv(path: Path, columns: TableColumns) -> None:
    """Write a table; a cell that is masked or not finite is left empty."""
    n_rows = len(next(iter(columns.values())))
    step = _CELLS_PER_BLOCK // len(columns) + 1
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_keep_as_text(list(columns)))
        for start in range(0, n_rows, step):
            blocks = (column[start : start + step] for column in columns.values())
            writer.writerows(zip(*map(_list_cells, blocks), strict=True))


def _list_cells(column: np.ndarray) -> list[Any]:
    if column.dtype == object:
        return _keep_as_text(column.tolist())
    if column.dtype != float:
        return column.tolist()
    # This gives the same digits as repr, several times faster.
    text = to_json(column.tolist(), inf_nan_mode="null").decode()
    return text[1:-1].replace("null", "").split(",")


def _keep_as_text(cells: list[str]) -> list[str]:
    """Put an apostrophe before the cells that would be formulas."""
    # One search of them all spares most columns a search of each cell.
    if not _FORMULA.search("\0".join(["", *cells, ""])):
        return cells
    return [f"'{cell}" if _FORMULA.match(f"\0{cell}\0") else cell for cell in cells]

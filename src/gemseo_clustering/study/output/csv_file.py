"""Tables as CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl

    from gemseo_clustering.study.samples import TableColumns

_CELLS_PER_BLOCK = 500_000
_MIN_ROWS_PER_BLOCK = 1000

_FORMULA = r"^\s*[-+=@]"
_SIGNED_NUMBER = r"^\s*[-+](\d*(\.\d*)?([eE][-+]?\d+)?|inf) *$"


def write_csv(path: Path, columns: TableColumns) -> None:
    """Write a table, with the digits that give each number back.

    A cell that is masked or not finite is left empty.
    """
    import polars as pl

    def write(block: list[pl.Series]) -> None:
        frame = pl.DataFrame({str(n): cells for n, cells in enumerate(block)})
        frame.write_csv(file, include_header=False, line_terminator="\r\n")

    n_rows = len(next(iter(columns.values())))
    step = max(_CELLS_PER_BLOCK // len(columns), _MIN_ROWS_PER_BLOCK)
    with path.open("wb") as file:
        names = _to_cells(np.array(list(columns), dtype=object))
        write([names[n : n + 1] for n in range(len(names))])
        for start in range(0, n_rows, step):
            write([_to_cells(c[start : start + step]) for c in columns.values()])


def _to_cells(column: np.ndarray) -> pl.Series:
    """Convert a column, with an apostrophe before the cells that would be formulas."""
    import polars as pl

    values, is_empty = np.ma.getdata(column), np.ma.getmaskarray(column)
    if values.dtype == bool:
        cells = pl.Series(["False", "True"]).gather((values & ~is_empty).astype(int))
    elif values.dtype.kind in "fiu":
        cells, is_empty = pl.Series(values), is_empty | ~np.isfinite(values)
    else:
        cells = pl.Series(column.tolist(), dtype=pl.String).replace("", None)
        is_formula = cells.str.contains(_FORMULA) & ~cells.str.contains(_SIGNED_NUMBER)
        cells = ("'" + cells).zip_with(is_formula, cells)
    return cells.scatter(np.flatnonzero(is_empty), None) if is_empty.any() else cells

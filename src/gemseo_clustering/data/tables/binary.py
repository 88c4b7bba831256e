"""The cells of workbooks, of Parquet files and of GEMSEO's HDF5 files."""

from __future__ import annotations

import re
from functools import partial
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.data.tables.cells import (
    INPUTS,
    MAX_COLUMNS,
    N_HEAD_ROWS,
    OUTPUTS,
    PARAMETERS,
    TEXT,
    Cells,
    name_components,
)
from gemseo_clustering.data.tables.options import TableError, TableOptions, check_name
from gemseo_clustering.data.tables.text import Grid

if TYPE_CHECKING:
    import h5py
    from python_calamine import CalamineSheet

MAX_CELLS = 200_000_000
"""The largest number of cells in a Parquet file, whose size does not bound it."""

_DATASET_COLUMN = re.compile(r"\('(\w+)', '(.+)', \D*(\d+)\D*\)")
"""A column of a GEMSEO dataset, as pandas names it in a Parquet file."""

_Entry = dict[tuple[str, str], Any]
"""The values of a sample, by group and name."""


def read_workbook(table: TableOptions) -> Cells:
    """Read a sheet of an Excel or OpenDocument workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with table.file.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        tables = (name for name in names if _holds_numbers(load(name)))
        name, skipped = _choose("sheet", table.sheet or next(tables, None), names)
        values = load(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise TableError(f"The file cannot be read as a workbook: {error}.") from None

    # The rows are spelt as those of a text file, and read by the same rules.
    texts = enumerate(("\t".join(map(_spell, row)) for row in values), start=1)
    rows = (row for row in islice(texts, table.skip_rows, None) if row[1].strip('\t "'))
    grid = Grid(dict(islice(rows, N_HEAD_ROWS)), "\t", table)
    result = grid.read(rows, keeps_text=True)
    result.skipped += [] if table.sheet else skipped
    return result


def read_parquet(table: TableOptions) -> Cells:
    """Read a Parquet file; a column of lists is a variable with components."""
    import polars as pl

    try:
        scan = pl.scan_parquet(table.file.absolute(), glob=False)
        height = scan.select(pl.len()).collect().item()
        width = len(scan.collect_schema())
        if width > MAX_COLUMNS or height * width > MAX_CELLS:
            limits = f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
            raise TableError(f"A table has at most {limits}.")
        frame = scan.collect()
    except pl.exceptions.PolarsError as error:
        raise TableError(f"The file cannot be read as Parquet: {error}.") from None

    keys, columns, skipped = [], [], []
    for column in frame:
        parts = [column]
        if isinstance(column.dtype, pl.List | pl.Array):
            lists = column.cast(pl.List(column.dtype.inner))
            size = lists.list.len().fill_null(0).to_numpy().max(initial=0)
            parts = [lists.list.get(n, null_on_oob=True) for n in range(size)]
        match = _DATASET_COLUMN.fullmatch(column.name)
        name = re.sub(r"^(__index_level_0__|Unnamed: 0)$", "", column.name)
        for position, part in enumerate(parts):
            if part.dtype.is_nested() or part.dtype in (pl.Binary, pl.Duration):
                skipped.append(f"column {name!r:.40} (neither numbers nor text)")
                break
            keys.append(match.groups() if match else (PARAMETERS, name, str(position)))
            is_number = part.dtype.is_float() or part.dtype.is_integer()
            cells = part if is_number else part.cast(pl.String).fill_null("")
            columns.append(np.array(cells, dtype=None if is_number else TEXT))
    return _gather(keys, columns, skipped)


def read_hdf5(table: TableOptions) -> Cells:
    """Read the inputs and outputs in a GEMSEO database or cache."""
    import h5py

    try:
        with h5py.File(table.file, "r") as file:
            nodes = _find_nodes(file)
            if not nodes:
                raise TableError("The HDF5 file holds no GEMSEO database or cache.")
            name, skipped = _choose("node", table.sheet, list(nodes))
            entries = (_read_cache if nodes[name] else _read_database)(file[name])
    except OSError as error:
        raise TableError(f"The file cannot be read as HDF5: {error}.") from None

    skipped = [] if table.sheet else skipped
    found = dict.fromkeys(key for entry in entries for key in entry)
    keys, columns = [], []
    for group, name in found:
        if group == INPUTS and (OUTPUTS, name) in found:
            skipped.append(f"input {name!r:.40} (also an output)")
            continue
        values = (np.ravel(entry.get((group, name), ())).tolist() for entry in entries)
        for position, part in enumerate(zip_longest(*values, fillvalue=np.nan)):
            keys.append((group, name, str(position)))
            column = np.array([getattr(value, "real", value) for value in part])
            columns.append(
                column if column.dtype.kind in "fiu" else column.astype(TEXT)
            )
    return _gather(keys, columns, skipped)


def _spell(cell: Any) -> str:
    """Write a cell of a workbook; a float gets the digits that give it back."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return '"{}"'.format(str(cell).strip(" ").replace('"', '""'))


def _holds_numbers(sheet: CalamineSheet) -> bool:
    """Tell a sheet of samples from a cover or notes: several rows have numbers."""
    rows = sheet.to_python(nrows=N_HEAD_ROWS)
    return sum(any(type(cell) in (float, int) for cell in row) for row in rows) > 1


def _choose(kind: str, name: str | None, names: list[str]) -> tuple[str, list[str]]:
    """Return the chosen sheet or node, else the first, and a note on each other one."""
    name = name or names[0]
    check_name(name, names, kind, "sheet")
    return name, [f"{kind} {other!r}" for other in names if other != name]


def _gather(keys: list[Any], columns: list[np.ndarray], skipped: list[str]) -> Cells:
    """Name some columns, given the group, the variable and the component of each."""
    if not columns or not len(columns[0]):
        raise TableError("The table is empty.")
    groups, variables, components = zip(*keys, strict=True)
    names = name_components(variables, components)
    return Cells(
        dict(zip(names, columns, strict=True)),
        np.arange(len(columns[0])) + 1,
        dict(zip(names, groups, strict=True)),
        skipped=skipped,
    )


def _find_nodes(group: h5py.Group) -> dict[str, bool]:
    """Find the databases and caches in a group, and tell which are caches."""
    import h5py

    is_cache = "1/hash" in group
    if is_cache or all(name in group for name in "xkv"):
        return {group.name.lstrip("/") or "/": is_cache}
    children = (child for child in group.values() if isinstance(child, h5py.Group))
    return {k: v for child in children for k, v in _find_nodes(child).items()}


def _read_database(node: h5py.Group) -> list[_Entry]:
    from gemseo.algos.database import Database

    database = Database.from_hdf(
        node.file.filename, "", node.name.strip("/"), log=False
    )
    indices = database.input_space.names_to_indices
    return [
        {(INPUTS, name): point.unwrap()[indices[name]] for name in indices}
        | {
            (OUTPUTS, name): value
            for name, value in outputs.items()
            if not name.startswith(Database.GRAD_TAG)
        }
        for point, outputs in database.items()
    ]


def _read_cache(node: h5py.Group) -> list[_Entry]:
    """Read a cache without ``HDF5Cache``, which starts a process to share it."""
    return [
        {
            (group, name): values[()]
            for group in (INPUTS, OUTPUTS)
            for name, values in node[index].get(group, {}).items()
            if not values.attrs.get("sparse")
        }
        for index in sorted(node, key=int)
    ]

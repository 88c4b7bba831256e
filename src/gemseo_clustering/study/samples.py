"""The samples of a study, read or simulated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.errors import StudyError

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from gemseo.datasets.io_dataset import IODataset

TableColumns = dict[str, np.ndarray]
"""A table, column by column."""


@dataclass
class SampleTable:
    """The samples of a study; a missing or failed value is NaN."""

    variables: dict[str, np.ndarray]
    """The values of each variable, shaped (samples, components)."""

    columns: TableColumns
    """The columns to write in the results, including those of text."""

    summary: dict[str, Any]

    errors: dict[int, str] = field(default_factory=dict)
    """What is wrong with a row, by position."""

    def __len__(self) -> int:
        return len(next(iter(self.variables.values())))

    def find_complete_rows(self, names: Iterable[str]) -> np.ndarray:
        """Return the positions of the rows in which some variables are all finite."""
        masks = {name: np.isfinite(self.variables[name]).all(axis=1) for name in names}
        rows = np.flatnonzero(np.logical_and.reduce(list(masks.values())))
        if not len(rows):
            gaps = enumerate_names(name for name in masks if not masks[name].all())
            raise StudyError(f"Every sample lacks a finite value in one of: {gaps}.")
        return rows

    def select(self, rows: np.ndarray) -> TableColumns:
        """Return some rows with their numbers, which start at 1."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        return {"row": rows + 1} | add_columns(columns, {"row": rows + 1})

    def to_dataset(self, groups: Mapping[str, str], rows: np.ndarray) -> IODataset:
        """Create a dataset from some rows of some variables, given their groups."""
        from gemseo.datasets.io_dataset import IODataset

        blocks = {name: self.variables[name][rows] for name in groups}
        sizes = {name: block.shape[1] for name, block in blocks.items()}
        data = np.hstack(list(blocks.values()))
        return IODataset.from_array(data, list(groups), sizes, dict(groups))


def to_columns(variables: Mapping[str, np.ndarray]) -> TableColumns:
    """Give each component of some variables a column, named as GEMSEO names it."""
    return {
        f"{name}[{component}]" if values.shape[1] > 1 else name: column
        for name, values in variables.items()
        for component, column in enumerate(values.T)
    }


def add_columns(table: TableColumns, columns: TableColumns) -> TableColumns:
    """Append columns to a table; a column that had one of their names gets a prefix."""
    kept = {}
    for name, column in table.items():
        new_name = name
        while new_name in columns or (new_name != name and new_name in table):
            new_name = f"input_{new_name}"
        kept[new_name] = column
    return kept | columns

"""The samples of a study, read or simulated."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.data.categories import encode, list_categories, name_indicators
from gemseo_clustering.data.tables.cells import join_columns
from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.errors import StudyError

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping

    from gemseo.datasets.io_dataset import IODataset

TableColumns = dict[str, np.ndarray]
"""A table, column by column."""

Variables = dict[str, np.ndarray]
"""Values by name: one point's components, or arrays shaped (points, components)."""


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

    text_names: list[str] = field(default_factory=list)
    """The columns of text that a surrogate may take as inputs."""

    categories: dict[str, list[str]] = field(default_factory=dict)
    """The categories of the variables whose components are their indicators."""

    simulated_by: list[str] = field(default_factory=list)
    """The names of the disciplines, if the last rows are this study's simulations."""

    n_read: int = 0
    """The number of rows that come from tables before those."""

    rejected: set[int] = field(default_factory=set)
    """The rows that a surrogate has taken for outliers or for markers of failure."""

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

    def encode(self, names: Collection[str]) -> SampleTable:
        """Return samples in which the columns of text among some names are variables.

        A category is known only if it has a row with all the numbers that are named.
        """
        variables, categories = self.variables.copy(), {}
        for name in filter(names.__contains__, self.text_names):
            rows = self.find_complete_rows(n for n in names if n in self.variables)
            cells = np.strings.strip(self.columns[name])
            known = categories[name] = list_categories(name, cells[rows])
            if not known:
                raise StudyError(f"The column {name!r} is empty in every sample.")
            is_known = np.isin(cells.astype(object), known)
            variables[name] = np.full((len(self), len(known)), np.nan)
            variables[name][is_known] = encode(name, cells[is_known], known)
        return replace(self, variables=variables, categories=categories)

    def select(self, rows: np.ndarray) -> TableColumns:
        """Return some rows with their numbers, which start at 1."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        return {"row": rows + 1} | add_columns(columns, {"row": rows + 1})

    def to_dataset(self, groups: Mapping[str, str], rows: np.ndarray) -> IODataset:
        """Create a dataset from some rows of some variables, given their groups.

        A dataset of all the samples may share their memory.
        """
        from gemseo.datasets.io_dataset import IODataset

        sizes = {name: self.variables[name].shape[1] for name in groups}
        data = join_columns([c for name in groups for c in self.variables[name].T])
        if not np.array_equal(rows, np.arange(len(self))):
            data = data[rows]
        dataset = IODataset.from_array(data, list(groups), sizes, dict(groups))
        name_indicators(dataset, self.categories)
        return dataset


def join_variables(variables: Variables) -> np.ndarray:
    """Put the components of some variables side by side."""
    return np.concatenate([*variables.values()], axis=-1, dtype=float)


def split_variables(array: np.ndarray, like: Variables) -> Variables:
    """Cut the last axis of an array into variables with the sizes of some others."""
    ends = np.cumsum([value.shape[-1] for value in like.values()])
    return dict(zip(like, np.split(array, ends[:-1], axis=-1), strict=True))


def split_jacobian(
    matrix: np.ndarray, outputs: Variables, inputs: Variables
) -> dict[str, Variables]:
    """Cut a matrix into blocks, by output and then by input."""
    rows = split_variables(matrix.T, outputs)
    return {name: split_variables(block.T, inputs) for name, block in rows.items()}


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

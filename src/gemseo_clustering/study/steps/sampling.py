"""The sampling step: the sources of samples."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import numpy as np

from gemseo_clustering.data.tables.options import TableError
from gemseo_clustering.study.errors import StudyError
from gemseo_clustering.study.samples import SampleTable

if TYPE_CHECKING:
    from gemseo_clustering.study.config.sections import TableSection


class SampleSource(Protocol):
    """Samples whose names and number are known before they are paid for."""

    groups: dict[str, str]
    """The group of each variable."""

    n_samples: int

    def collect(self) -> SampleTable:
        """Return the samples."""


class TableSource:
    """A table file as a source of samples."""

    def __init__(self, section: TableSection) -> None:
        # Polars is imported only by the studies that need it.
        from gemseo_clustering.data.tables.reader import Table

        self._file = section.file
        try:
            self._table = table = Table(section)
        except TableError as error:
            raise StudyError(str(error), *error.key) from None
        self.groups, self.n_samples = table.groups, table.n_samples

    def collect(self) -> SampleTable:
        table = self._table
        errors = {
            row: f"{name} is missing or not finite"
            for name, values in table.variables.items()
            for row in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist()
        }
        summary = {
            "table": str(self._file),
            "left_out": table.left_out,
            "units": table.units,
            "skipped": table.skipped,
        }
        return SampleTable(table.variables, table.columns, summary, errors)

"""Scaled points that take no memory of their own."""

from __future__ import annotations

from typing import Any

import numpy as np

from gemseo_clustering.engine.arrays import Array

MAX_COPIED_VALUES = 2**21
"""The size above which a copy of the data weighs on the peak of memory."""


class ScaledRows:
    """A matrix times coefficients plus offsets, computed for the rows that are read.

    A fit or a prediction takes it for its points, and goes through them in blocks.
    """

    ndim = 2

    def __init__(self, matrix: Array, coefficients: Array, offsets: Array) -> None:
        self._matrix, self._coefficients, self._offsets = matrix, coefficients, offsets
        self.shape, self.size = matrix.shape, matrix.size

    def __len__(self) -> int:
        return len(self._matrix)

    def __getitem__(self, rows: slice | Array) -> Array:
        # By columns, as the engine lays them out, NumPy's loops are long.
        scaled = np.multiply(self._matrix[rows], self._coefficients, order="F")
        scaled += self._offsets
        return scaled

    def find_extremes(self) -> Array:
        """Return the two ends of each column, shaped ``(2, variables)``."""
        ends = np.array([self._matrix.min(axis=0), self._matrix.max(axis=0)])
        return ends * self._coefficients + self._offsets

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self[:]

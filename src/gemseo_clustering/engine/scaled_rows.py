"""Scaled points that take no memory of their own."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.backends.threads import block_size, map_on_threads, split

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

    @cached_property
    def extremes(self) -> Array:
        """The two ends of each column, shaped ``(2, variables)``."""

        def find_in_block(rows: slice) -> Array:
            columns = np.asfortranarray(self._matrix[rows])
            return np.array([columns.min(axis=0), columns.max(axis=0)])

        blocks = split(len(self), block_size(2 * self.shape[1]))
        lows, highs = np.stack(map_on_threads(find_in_block, blocks), axis=1)
        ends = np.array([lows.min(axis=0), highs.max(axis=0)])
        with np.errstate(over="ignore"):
            return ends * self._coefficients + self._offsets

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self[:]

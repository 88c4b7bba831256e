"""The processes that share one fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array, Sums
from gemseo_clustering.engine.precision import double_precision


@dataclass(frozen=True)
class ProcessGroup:
    """Processes that each hold some of the rows; by default, this one alone."""

    rank: int = 0
    """The position of this process in the group."""

    gather: Callable[[Array], Array] = lambda array: array[None]
    """From this process's array to the stack of every process's."""

    @classmethod
    def distributed(cls) -> Self:
        """Return the processes that called ``jax.distributed.initialize``."""
        import jax
        from jax.experimental.multihost_utils import process_allgather

        def gather(array: Array) -> Array:
            with double_precision():
                return np.asarray(process_allgather(array)).reshape(-1, *array.shape)

        return cls(jax.process_index(), gather)

    def add(self, array: Array) -> Array:
        """Return the sum of every process's array."""
        return self.gather(array).sum(axis=0)

    def add_sums(self, sums: Sums) -> Sums:
        """Return the total of every process's sums, in one exchange."""
        total = self.add(np.concatenate([np.ravel(field) for field in sums]))
        fields = np.split(total, np.cumsum([np.size(field) for field in sums[:-1]]))
        return Sums(*map(np.reshape, fields, map(np.shape, sums)))

    def concatenate(self, points: Array, weights: Array) -> tuple[Array, Array]:
        """Return the points and the weights of all the processes, in their order."""
        counts = self.gather(np.array([len(points)]))[:, 0]
        table = np.zeros((counts.sum(), points.shape[1] + 1))
        mine = table[counts[: self.rank].sum() :][: len(points)]
        mine[:, :-1], mine[:, -1] = points, weights
        table = self.add(table)
        return table[:, :-1], table[:, -1]

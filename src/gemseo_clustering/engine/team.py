"""The processes that share one fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array, Sums


@dataclass(frozen=True)
class Team:
    """Processes that each hold some of the rows; by default, this one alone."""

    rank: int = 0

    gather: Callable[[Array], Array] = lambda array: array[None]
    """From this process's array to the stack of every process's."""

    @classmethod
    def distributed(cls) -> Self:
        """Return the processes that called ``jax.distributed.initialize``."""
        from gemseo_clustering.engine import jax_sweep

        return cls(jax_sweep.process_index(), jax_sweep.gather_from_processes)

    def add(self, array: Array) -> Array:
        """Return the sum of every process's array."""
        return self.gather(array).sum(axis=0)

    def add_sums(self, sums: Sums) -> Sums:
        """Return the total of every process's sums, in one exchange."""
        total = self.add(np.concatenate([np.ravel(field) for field in sums]))
        fields = np.split(total, np.cumsum([np.size(field) for field in sums[:-1]]))
        return Sums(*map(np.reshape, fields, map(np.shape, sums)))

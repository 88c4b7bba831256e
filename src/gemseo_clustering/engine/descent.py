"""The descent of a partition: sweeps of the data, driven by the solver."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array, Sums
from gemseo_clustering.engine.backends.sweep import Sweep
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.solver import Stopping, solve
from gemseo_clustering.engine.statistics import TINY


class Run(NamedTuple):
    """The outcome of one descent."""

    partition: Partition
    objective: float
    converged: bool

    history: list[float]
    """The objective after each iteration."""


def descend(
    start: Partition,
    sweep: Sweep,
    stopping: Stopping,
    on_iteration: Callable[[int, Partition, float], None] | None = None,
) -> Run:
    """Move each centroid to its weighted mean, until nothing moves any more.

    Args:
        start: The first partition.
        sweep: The pass over the data.
        stopping: When to stop, ``epsilon`` being in the units of the data.
        on_iteration: What to tell of each iteration's number, partition and objective.
    """
    vector = _StateVector(start)

    def step(state: Array) -> tuple[Array, float]:
        partition = vector.to_partition(state)
        sums = sweep(partition.centered, partition.rule, partition.distance)
        sums = partition.distance.add_prior(sums)
        return vector.successor(partition, sums), partition.rule.objective(sums)

    def report(number: int, state: Array, objective: float) -> None:
        if on_iteration:
            on_iteration(number, vector.to_partition(state), objective)

    solution = solve(step, vector.first, stopping, vector.project, report)
    return Run(vector.to_partition(solution.state), *solution[1:])


class _StateVector:
    """A partition as one vector: centroids, the rule's state, then the distance's."""

    def __init__(self, start: Partition) -> None:
        self._start = start
        parts = start.centered.ravel(), start.rule.state, start.distance.state
        self.first = np.concatenate(parts)
        self._rule = slice(parts[0].size, parts[0].size + parts[1].size)
        self._last = self.first, start

    def to_partition(self, state: Array) -> Partition:
        # The last state is asked for again, to report it and to return it.
        if state is not self._last[0]:
            self._last = state, self._create_partition(state)
        return self._last[1]

    def _create_partition(self, state: Array) -> Partition:
        return replace(
            self._start,
            centered=self._get_centroids(state),
            rule=self._start.rule.with_state(state[self._rule]),
            distance=self._start.distance.with_state(state[self._rule.stop :]),
        )

    def successor(self, partition: Partition, sums: Sums) -> Array:
        means, masses = partition.centered.copy(), sums.mass[:, None]
        np.divide(sums.points, masses, out=means, where=masses > TINY)
        states = partition.rule.next_state(sums), partition.distance.next_state(sums)
        return self.project(np.concatenate([means.ravel(), *states]))

    def project(self, state: Array) -> Array:
        if self._start.drift_bound is None:
            return state
        centroids = self._start.drift_bound.project(self._get_centroids(state))
        return np.concatenate([centroids.ravel(), state[self._rule.start :]])

    def _get_centroids(self, state: Array) -> Array:
        return state[: self._rule.start].reshape(self._start.centered.shape)

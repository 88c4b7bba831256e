"""The data and the options of one fit, and the descent from a start."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine import fork
from gemseo_clustering.engine.arrays import Array, Sums
from gemseo_clustering.engine.distances import Custom, Distance, Euclidean
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.rules import Rule
from gemseo_clustering.engine.sample import Sample
from gemseo_clustering.engine.solver import Stopping, solve
from gemseo_clustering.engine.sweep import NumpySweep, Shard
from gemseo_clustering.engine.team import Team

Sweep = Callable[[Array, Rule, Distance], Sums]

JAX_THRESHOLD = 100_000
"""The number of samples from which importing and compiling can pay back."""


@dataclass(frozen=True)
class Options:
    """What every algorithm lets its user choose."""

    n_clusters: int | range = 5
    """The number of clusters, or the numbers to choose among."""

    distance: Distance = field(default_factory=Euclidean)
    init_method: str = "robust"
    initial_centroids: Array | None = None
    n_init: int = 1
    stopping: Stopping = field(default_factory=Stopping)
    backend: str = "auto"
    dtype: str = "float64"
    random_state: int | None = 0

    distributed: bool = False
    """Whether each process of ``jax.distributed`` passes its own rows."""


class Observer:
    """What follows a fit; this one ignores it."""

    def on_progress(self, stage: str) -> None:
        """Note that some work has been done."""

    def on_iteration(self, number: int, partition: Partition, objective: float) -> None:
        """Note an iteration on all the data; number 0 is a start."""


class Run(NamedTuple):
    """The outcome of one descent."""

    partition: Partition
    objective: float
    converged: bool
    history: list[float]


@dataclass(frozen=True)
class Problem:
    """Data to cluster, with its sample."""

    shard: Shard
    sample: Sample
    team: Team
    options: Options
    n_clusters: int
    observer: Observer

    origin: Array
    """The origin of the partitions."""

    @property
    def backend(self) -> str:
        """What sweeps the data: ``"jax"`` or ``"numpy"``."""
        if fork.inherits_jax or isinstance(self.options.distance, Custom):
            return "numpy"
        if self.options.backend == "auto":
            return "jax" if len(self.shard.points) >= JAX_THRESHOLD else "numpy"
        return self.options.backend

    @cached_property
    def _sweep(self) -> Sweep:
        arguments = self.shard, self.origin, self.n_clusters, self.options.dtype
        if not len(self.shard.points):
            # An idle process of a team still has zeros to contribute.
            arguments = Shard(self.origin[None], np.zeros(1)), *arguments[1:]
        if self.backend == "numpy":
            return NumpySweep(*arguments)
        from gemseo_clustering.engine.jax_sweep import JaxSweep

        return JaxSweep(*arguments)

    @cached_property
    def _sample_sweep(self) -> Sweep:
        shard = Shard(self.sample.points, self.sample.weights)
        return NumpySweep(shard, self.origin, self.n_clusters)

    def sums(self, partition: Partition) -> Sums:
        """Return the sums over all the data."""
        sums = self._sweep(*_arguments(partition))
        return self.team.add_sums(sums) if self.options.distributed else sums

    def _sample_sums(self, partition: Partition) -> Sums:
        return self._sample_sweep(*_arguments(partition))

    def rehearse(self, start: Partition) -> Partition:
        """Descend roughly on the sample, if that saves passes over larger data."""
        if self.sample.is_whole or self.options.initial_centroids is not None:
            return start
        stopping = Stopping(max_iter=30, epsilon=1e-3)
        return self._descend(start, self._sample_sums, stopping, quiet=True).partition

    def run(self, start: Partition, quiet: bool = False) -> Run:
        """Descend on all the data, telling the observer unless asked to be quiet."""
        rounding = 50 * float(np.finfo(self.options.dtype).eps)
        stopping = self.options.stopping
        stopping = replace(
            stopping, epsilon=max(stopping.epsilon, rounding / 10), rounding=rounding
        )
        return self._descend(start, self.sums, stopping, quiet)

    def _descend(
        self,
        start: Partition,
        sweep: Callable[[Partition], Sums],
        stopping: Stopping,
        quiet: bool,
    ) -> Run:
        vector = _StateVector(start)

        def step(state: Array) -> tuple[Array, float]:
            self.observer.on_progress("iterating")
            partition = vector.to_partition(state)
            sums = sweep(partition)
            return vector.successor(partition, sums), sums.objective

        def report(number: int, state: Array, objective: float) -> None:
            if not quiet:
                self.observer.on_iteration(
                    number, vector.to_partition(state), objective
                )

        stopping = replace(stopping, epsilon=stopping.epsilon * self.sample.spread)
        solution = solve(step, vector.first, stopping, vector.restrain, report)
        return Run(vector.to_partition(solution.state), *solution[1:])


def _arguments(partition: Partition) -> tuple[Array, Rule, Distance]:
    return partition.centered, partition.rule, partition.distance


class _StateVector:
    """A partition as the solver sees it: centroids, then what else is learnt."""

    def __init__(self, start: Partition) -> None:
        self._start = start
        parts = start.centered.ravel(), start.rule.state, start.distance.state
        self.first = np.concatenate(parts)
        self._rule = slice(parts[0].size, parts[0].size + parts[1].size)

    def to_partition(self, state: Array) -> Partition:
        start = self._start
        return Partition(
            self._centered(state),
            start.origin,
            start.rule.with_state(state[self._rule]),
            start.distance.with_state(state[self._rule.stop :]),
            start.leash,
            start.outlier_limit,
        )

    def successor(self, partition: Partition, sums: Sums) -> Array:
        means, masses = partition.centered.copy(), sums.mass[:, None]
        np.divide(sums.points, masses, out=means, where=masses > 1e-290)
        states = partition.rule.next_state(sums), partition.distance.next_state(sums)
        return self.restrain(np.concatenate([means.ravel(), *states]))

    def restrain(self, state: Array) -> Array:
        if self._start.leash is None:
            return state
        centered = self._start.leash.restrain(self._centered(state))
        return np.concatenate([centered.ravel(), state[self._rule.start :]])

    def _centered(self, state: Array) -> Array:
        return state[: self._rule.start].reshape(self._start.centered.shape)

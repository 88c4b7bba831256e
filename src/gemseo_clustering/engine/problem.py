"""The options of a fit, and the problem that an algorithm is given to solve."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from gemseo_clustering.engine.arrays import Array, Sums
from gemseo_clustering.engine.backends import fork
from gemseo_clustering.engine.backends.process_group import ProcessGroup
from gemseo_clustering.engine.backends.sweep import NumpySweep, Shard, Sweep
from gemseo_clustering.engine.checks import check, check_choice, check_finite
from gemseo_clustering.engine.descent import Run, descend
from gemseo_clustering.engine.distances import Custom, Distance, Euclidean
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.rules import Rule
from gemseo_clustering.engine.solver import Stopping
from gemseo_clustering.engine.survey import Survey

_MIN_JAX_SAMPLES = 100_000
"""The number of samples from which importing and compiling can pay back."""

_MIN_JAX_DISTANCES = 10**7
"""The same for the product of the samples and the clusters."""

_MAX_REHEARSED_SHARE = 0.2
"""The share of the data above which a descent on the subsample costs what it saves."""

MAX_CLUSTERS = 1000
"""The limit on the number of clusters, as seeding takes memory in its square."""


@dataclass(frozen=True)
class Options:
    """What every algorithm lets its user choose, as the clusterers' settings do."""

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

    def __post_init__(self) -> None:
        counts = (
            self.counts if isinstance(self.n_clusters, Integral | range) else range(0)
        )
        check(
            "n_clusters",
            self.n_clusters,
            bool(counts) and 1 <= counts[0] <= counts[-1] <= MAX_CLUSTERS,
            f"an integer or an increasing range, from 1 to {MAX_CLUSTERS}",
        )
        is_distance = isinstance(self.distance, Distance)
        check("distance", self.distance, is_distance, "what create_distance returns")
        check("n_init", self.n_init, self.n_init >= 1, "at least 1")
        check_choice(
            "init_method", self.init_method, ("robust", "k-means++", "random", "fcm")
        )
        check_choice("backend", self.backend, ("auto", "jax", "numpy"))
        check_choice("dtype", self.dtype, ("float64", "float32"))

    @property
    def counts(self) -> range:
        """The numbers of clusters that the fit may have."""
        counts = self.n_clusters
        return counts if isinstance(counts, range) else range(counts, counts + 1)


class Observer:
    """What follows a fit; this one ignores it."""

    def on_progress(self, stage: str) -> None:
        """Note that some work has been done."""

    def on_iteration(self, number: int, partition: Partition, objective: float) -> None:
        """Note an iteration on all the data; number 0 is a start."""


@dataclass(frozen=True)
class Problem:
    """The data to cluster, on which an algorithm runs descents."""

    shard: Shard
    group: ProcessGroup
    k_means: KMeans
    options: Options
    observer: Observer

    origin: Array
    """The point that the centroids of the partitions are relative to."""

    _surveys: list[Survey] = field(default_factory=list, init=False, repr=False)

    @property
    def subsample(self) -> Subsample:
        """The points on which the choices are made."""
        return self.k_means.subsample

    @property
    def backend(self) -> str:
        """What sweeps the data: ``"jax"`` or ``"numpy"``."""
        if fork.inherits_jax or isinstance(self.options.distance, Custom):
            return "numpy"
        if self.options.backend == "auto":
            n_samples, n_variables = self.shard.points.shape
            # With many variables, a distance costs more than what is made of it.
            work = n_samples * self.options.counts[-1] * max(n_variables / 100, 1)
            is_large = n_samples >= _MIN_JAX_SAMPLES or work >= _MIN_JAX_DISTANCES
            return "jax" if is_large else "numpy"
        return self.options.backend

    @cached_property
    def _local_sweep(self) -> Sweep:
        shard, dtype = self.shard, self.options.dtype
        if not len(shard.points):
            # An idle process of a group still has zeros to contribute.
            shard = Shard(self.origin[None], np.zeros(1))
        if self.backend == "numpy":
            return NumpySweep(
                shard, self.origin, dtype, self.options.backend == "numpy"
            )
        with _pause_collector():
            from gemseo_clustering.engine.backends.jax_sweep import JaxSweep

        return JaxSweep(shard, self.origin, dtype)

    def sweep(self, centroids: Array, rule: Rule, distance: Distance) -> Sums:
        """Return the sums over all the data, for centroids relative to the origin."""
        self.observer.on_progress("iterating")
        sums = self._local_sweep(centroids, rule, distance)
        sums = self.group.add_sums(sums) if self.options.distributed else sums
        # This spares a pass of its own over the points outside the subsample.
        check_finite(sums.points)
        return sums

    def survey(self, partition: Partition) -> Survey:
        """Apply a partition to the subsample, unless it is the same as last time."""
        if not self._surveys or self._surveys[0].partition is not partition:
            self._surveys[:] = [Survey.take(partition, self.subsample)]
        return self._surveys[0]

    def release_data(self) -> None:
        """Free the copy of the data that the sweeps read."""
        vars(self).pop("_local_sweep", None)

    def rehearse(self, start: Partition) -> Partition:
        """Descend roughly on the subsample, if that saves passes over larger data."""
        subsample = self.subsample
        is_given = self.options.initial_centroids is not None
        if is_given or subsample.share > _MAX_REHEARSED_SHARE:
            return start
        stopping = Stopping(max_iter=30, epsilon=1e-3 * subsample.spread)
        return descend(start, subsample.sweep, stopping).partition

    def run(self, start: Partition, quiet: bool = False) -> Run:
        """Descend on all the data, telling the observer unless asked to be quiet."""
        rounding = 50 * float(np.finfo(self.options.dtype).eps)
        stopping = self.options.stopping
        epsilon = max(stopping.epsilon, rounding / 10) * self.subsample.spread
        stopping = replace(stopping, epsilon=epsilon, rounding=rounding)
        on_iteration = None if quiet else self.observer.on_iteration
        return descend(start, self.sweep, stopping, on_iteration)


@contextmanager
def _pause_collector() -> Iterator[None]:
    """Keep JAX's import from having the garbage collector walk all of GEMSEO twice."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

"""A whole fit: subsample, starts, descent, labels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from gemseo_clustering.engine.algorithms import Algorithm
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.backends.process_group import ProcessGroup
from gemseo_clustering.engine.backends.sweep import Shard
from gemseo_clustering.engine.backends.threads import serial_blas
from gemseo_clustering.engine.checks import check, check_finite
from gemseo_clustering.engine.descent import Run
from gemseo_clustering.engine.distances import DISTANCES
from gemseo_clustering.engine.fuzzifier import has_collapsed
from gemseo_clustering.engine.initialization.counting import Count
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.partition import DriftBound, Partition
from gemseo_clustering.engine.problem import Observer, Options, Problem
from gemseo_clustering.engine.rules import RULES
from gemseo_clustering.engine.starts import choose_distance, find_starts

_LIMITS = {"float32": 1e12, "float64": 1e101}
"""The magnitudes whose cube each precision can hold."""


@dataclass(frozen=True)
class Fit:
    """The outcome of a fit."""

    partition: Partition

    labels: Array
    """The labels of this process's rows."""

    objective: float
    converged: bool

    history: list[float]
    """The objective after each iteration on all the data."""

    backend: str

    n_dropped: int
    """How many centroids were dropped for owning no sample."""

    has_collapsed: bool
    """Whether some clusters nearly coincide."""

    count: Count = field(default_factory=Count)
    """How the number of clusters was chosen, if it was."""


FIT_RECORDS = (Fit, Count, Partition, DriftBound, *RULES, *DISTANCES)
"""The classes that a :class:`Fit` is made of."""


@serial_blas()
def fit(
    points: Array,
    algorithm: Algorithm,
    options: Options,
    weights: Array | None = None,
    observer: Observer | None = None,
) -> Fit:
    """Cluster finite points, shaped ``(samples, variables)``.

    Args:
        points: The samples or, in a distributed fit, this process's.
        algorithm: The algorithm and its parameters.
        options: The options.
        weights: The non-negative weight of each sample.
        observer: What to tell of the progress.

    Raises:
        ValueError: If the points or the weights are not valid, or if there are fewer
            distinct samples than clusters.
    """
    observer = observer or Observer()
    shard, group, k_means = prepare(points, weights, options)
    starts, count = find_starts(k_means, algorithm.seed, options, observer)
    distance = choose_distance(starts, options.distance, options.dtype)
    problem = Problem(
        shard,
        group,
        k_means.subsample,
        replace(options, distance=distance),
        observer,
        len(starts[0].centroids),
        k_means.subsample.origin,
    )
    return _finalize(problem, algorithm, algorithm.fit(problem, starts), count)


@serial_blas()
def resume(
    previous: Fit,
    points: Array,
    algorithm: Algorithm,
    options: Options,
    weights: Array | None = None,
    observer: Observer | None = None,
) -> Fit:
    """Go on from a fit, with its parameters; the arguments are those of :func:`fit`."""
    start = previous.partition
    n_clusters = len(start.centered)
    options = replace(options, n_clusters=n_clusters, initial_centroids=None)
    shard, group, k_means = prepare(points, weights, options)
    problem = Problem(
        shard,
        group,
        k_means.subsample,
        options,
        observer or Observer(),
        n_clusters,
        start.origin,
    )
    result = _finalize(problem, algorithm, problem.run(start), previous.count)
    return replace(result, history=previous.history + result.history)


def prepare(
    points: Array, weights: Array | None, options: Options
) -> tuple[Shard, ProcessGroup, KMeans]:
    """Check the data; return it, the processes, and k-means on a subsample."""
    shard = _check_data(points, weights, options)
    group = ProcessGroup.distributed() if options.distributed else ProcessGroup()
    seed = options.random_state
    if seed is None:
        # As in GEMSEO, no seed means NumPy's global state.
        seed = group.gather(np.random.randint(2**31, size=1))[0]  # noqa: NPY002
    rng = np.random.default_rng(seed)
    subsample = Subsample.draw(shard, group, options.counts[-1], rng)
    subsample = replace(subsample, is_centered=options.distance.SHIFT_INVARIANT)
    _check_subsample(subsample, options)
    if shard.weights is not None:
        _check_total_weight(group.add(shard.weights.sum(keepdims=True))[0], options)
    return shard, group, KMeans(subsample, options.distance, rng)


def label(
    partition: Partition, points: Array, group: ProcessGroup
) -> tuple[Partition, Array]:
    """Return a partition without the centroids that own no point, and the labels."""
    labels = partition.labels(points)
    sizes = group.add(np.bincount(labels, minlength=len(partition.centered)))
    if sizes.all():
        return partition, labels
    return partition.take(np.flatnonzero(sizes)), (np.cumsum(sizes > 0) - 1)[labels]


def _finalize(problem: Problem, algorithm: Algorithm, run: Run, count: Count) -> Fit:
    """Label the data, and return the outcome of the fit that ended with a run."""
    problem.release_data()
    partition, labels = label(run.partition, problem.shard.points, problem.group)
    return Fit(
        algorithm.finish(partition, problem.subsample),
        labels,
        run.objective,
        run.converged,
        run.history,
        problem.backend,
        len(run.partition.centered) - len(partition.centered),
        partition.drift_bound is None and has_collapsed(partition, problem.subsample),
        count,
    )


def _check_data(points: Array, weights: Array | None, options: Options) -> Shard:
    points = np.asarray(points, dtype=float)
    is_matrix = points.ndim == 2 and points.shape[1] > 0
    check("The shape of points", points.shape, is_matrix, "(samples, variables)")
    if weights is not None:
        weights = np.asarray(weights, dtype=float)
        shape = weights.shape
        check("The shape of weights", shape, shape == (len(points),), "(samples,)")
        least = float(weights.min(initial=0))
        check("weights", least, least >= 0, "at least 0")
    if options.initial_centroids is not None:
        centroids = np.asarray(options.initial_centroids)
        is_valid = (
            centroids.shape[1:] == points.shape[1:] and np.isfinite(centroids).all()
        )
        check("initial_centroids", centroids, is_valid, "finite rows like the points")
    return Shard(points, weights)


def _check_subsample(subsample: Subsample, options: Options) -> None:
    check_finite(subsample.points)
    n_points, n_clusters = len(subsample.points), options.counts[0]
    if n_points < n_clusters:
        msg = (
            f"The data has {n_points} distinct sample(s), too few for "
            f"{n_clusters} clusters; lower n_clusters or add samples."
        )
        raise ValueError(msg)
    limit = _LIMITS[options.dtype]
    reach = np.abs(subsample.points - subsample.origin).max()
    if n_points > 1 and not (1 / limit < subsample.spread and reach < limit):
        msg = (
            f"The spread of the data must be between {1 / limit:g} and {limit:g} "
            f"to be squared in {options.dtype}; scale the variables with a transformer."
        )
        raise ValueError(msg)


def _check_total_weight(total: float, options: Options) -> None:
    limit = _LIMITS[options.dtype]
    if not 1 / limit < total < limit:
        msg = (
            f"The weights sum to {total:g}, beyond what {options.dtype} can work "
            "with; divide them by their mean."
        )
        raise ValueError(msg)

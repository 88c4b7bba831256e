"""A whole fit: subsample, starts, descent, labels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from gemseo_clustering.engine.algorithms import Algorithm
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.backends.threads import serial_blas
from gemseo_clustering.engine.descent import Run
from gemseo_clustering.engine.distances import DISTANCES
from gemseo_clustering.engine.gaps import confirm_structure
from gemseo_clustering.engine.gaussians import Gaussian, ShrunkMahalanobis
from gemseo_clustering.engine.initialization.counting import Count
from gemseo_clustering.engine.partition import DriftBound, Partition
from gemseo_clustering.engine.preparation import PreparedData, prepare
from gemseo_clustering.engine.problem import Observer, Options, Problem
from gemseo_clustering.engine.rules import RULES
from gemseo_clustering.engine.starts import choose_distance, find_starts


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

    markers: Array = field(default_factory=lambda: np.empty(0, int))
    """The positions of this process's rows that were too far out to learn from."""


FIT_RECORDS = (
    Fit,
    Count,
    Partition,
    DriftBound,
    Gaussian,
    ShrunkMahalanobis,
    *RULES,
    *DISTANCES,
)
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
    data = prepare(points, weights, options, algorithm.IS_ROBUST)
    starts = find_starts(data, algorithm.seed, options, observer)
    distance = choose_distance(starts.seeds, options.distance, options.dtype)
    problem = Problem(
        data.shard,
        data.group,
        starts.k_means,
        replace(options, n_clusters=len(starts.seeds[0].centroids), distance=distance),
        observer,
        starts.k_means.subsample.origin,
    )
    run = algorithm.fit(problem, starts.seeds)
    return _finalize(data, problem, algorithm, run, starts.count)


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
    data = prepare(points, weights, options, algorithm.IS_ROBUST)
    problem = Problem(
        data.shard,
        data.group,
        data.k_means,
        options,
        observer or Observer(),
        start.origin,
    )
    result = _finalize(data, problem, algorithm, problem.run(start), previous.count)
    return replace(result, history=previous.history + result.history)


def label(partition: Partition, data: PreparedData) -> tuple[Partition, Array]:
    """Return a partition without the centroids that own no point, and the labels."""
    labels = partition.labels(data.points)
    sizes = data.group.add(np.bincount(labels, minlength=len(partition.centered)))
    if sizes.all():
        return partition, labels
    return partition.take(np.flatnonzero(sizes)), (np.cumsum(sizes > 0) - 1)[labels]


def _finalize(
    data: PreparedData, problem: Problem, algorithm: Algorithm, run: Run, count: Count
) -> Fit:
    """Label the data, and return the outcome of the fit that ended with a run."""
    problem.release_data()
    partition, labels = label(run.partition, data)
    survey = problem.survey(partition)
    return Fit(
        algorithm.finish(partition, data.k_means.subsample),
        labels,
        run.objective,
        run.converged,
        run.history,
        problem.backend,
        len(run.partition.centered) - len(partition.centered),
        partition.drift_bound is None and survey.has_collapsed,
        confirm_structure(count, survey),
        data.markers,
    )

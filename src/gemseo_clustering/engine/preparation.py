"""The data of a fit: checked, rid of markers, and subsampled."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.backends.process_group import ProcessGroup
from gemseo_clustering.engine.backends.sweep import Shard
from gemseo_clustering.engine.checks import check, check_finite
from gemseo_clustering.engine.far_rows import find_markers
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.problem import Options
from gemseo_clustering.engine.scaled_rows import ScaledRows

_LIMITS = {"float32": 1e12, "float64": 1e101}
"""The magnitudes whose cube each precision can hold."""


class PreparedData(NamedTuple):
    """The data of one process, ready for a fit."""

    points: Array
    """All the rows."""

    markers: Array
    """The positions of the rows that are left out of the fit."""

    shard: Shard
    """The other rows, and their weights."""

    group: ProcessGroup

    k_means: KMeans
    """K-means on a subsample of the shards of all the processes."""


def prepare(
    points: Array, weights: Array | None, options: Options, is_robust: bool
) -> PreparedData:
    """Prepare data for an algorithm, given whether it bears far outliers."""
    given = shard = _check_data(points, weights, options)
    group = ProcessGroup.distributed() if options.distributed else ProcessGroup()
    seed = options.random_state
    if seed is None:
        # As in GEMSEO, no seed means NumPy's global state.
        seed = group.gather(np.random.randint(2**31, size=1))[0]  # noqa: NPY002
    rng = np.random.default_rng(seed)
    subsample = Subsample.draw(shard, group, options.counts[-1], rng)
    check_finite(subsample.points)
    markers = np.empty(0, int)
    if options.distance.SHIFT_INVARIANT:
        markers = find_markers(shard.points, subsample, is_robust)
    if group.add(np.array([len(markers)]))[0]:
        check_finite(shard.points[markers])
        shard = shard.delete(markers)
        subsample = Subsample.draw(shard, group, options.counts[-1], rng)
    subsample = replace(subsample, is_centered=options.distance.SHIFT_INVARIANT)
    _check_subsample(subsample, options)
    if shard.weights is not None:
        _check_total_weight(group.add(shard.weights.sum(keepdims=True))[0], options)
    k_means = KMeans(subsample, options.distance, rng)
    return PreparedData(given.points, markers, shard, group, k_means)


def _check_data(points: Array, weights: Array | None, options: Options) -> Shard:
    if not isinstance(points, ScaledRows):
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

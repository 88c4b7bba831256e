"""The rare rows that lie far from the rest, and that a subsample may not show."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gemseo_clustering.engine.arrays import Array, lift
from gemseo_clustering.engine.backends.process_group import ProcessGroup
from gemseo_clustering.engine.backends.sweep import Shard
from gemseo_clustering.engine.backends.threads import map_rows
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.seeds import Seeds
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.statistics import find_range, quantile

_RARE = 0.01
"""The share of the rows under which a subsample holds too few to tell what they are."""

_MARKER_RATIO = 10_000
"""How many times the radius of the data makes a rare value a marker."""

_HUGE = 1e11
"""The distance that is a marker in any number of rows, if the data spreads over 1."""

_N_SCANNED = 100_000
"""The number of rows, in each process, among which a missed cluster is looked for."""

_RUN_LENGTH = 10

_MIN_CLUSTER_SIZE = 10
"""The number of far rows under which they are outliers, however they lie."""

_MAX_ADDED = 100
"""The number of far rows that join the subsample, each weighing as any other."""


def find_markers(points: Array, subsample: Subsample, is_robust: bool) -> Array:
    """Return the rows that hold a huge value, such as the 1e30 of a failed run.

    These are the rows, however many, beside which the others would lose their digits.
    For an algorithm that is not robust, they are also the rare rows that are so far out
    that one of them would take a centroid.
    """
    median = subsample.median
    radii = np.linalg.norm(subsample.points - median, axis=1)
    bound = _HUGE * max(subsample.spread, 1)
    if is_robust and radii.max() <= bound:
        # It bears the few that the subsample missed, so the data need not be read.
        return np.empty(0, int)
    radius = float(quantile(radii, subsample.clipped_weights, 1 - _RARE))
    if radius and not is_robust:
        bound = min(bound, _MARKER_RATIO * radius)
    low, high = find_range(points)
    if max(high - median.min(), median.max() - low) <= bound:
        return np.empty(0, int)
    return np.flatnonzero(
        ((points > median + bound) | (points < median - bound)).any(1)
    )


def oversample_far_rows(
    shard: Shard, group: ProcessGroup, k_means: KMeans, seeds: Seeds
) -> KMeans | None:
    """Return k-means on the subsample plus rare rows far from some seeds, if any."""
    subsample = k_means.subsample
    if subsample.share > 0.5:
        return None
    n_rows = len(shard.points)
    rows = np.arange(min(n_rows, _N_SCANNED))
    if n_rows > _N_SCANNED:
        # Runs of consecutive rows are faster to read than single ones.
        runs, offsets = np.divmod(rows, _RUN_LENGTH)
        rows = runs * _RUN_LENGTH * n_rows // _N_SCANNED + offsets
    if shard.weights is not None:
        rows = rows[shard.weights[rows] > shard.weights.mean() / 2]
    far = shard.points[rows[is_far(shard.points, k_means, seeds, rows)]]
    n_far, n_scanned = group.add(np.array([len(far), len(rows)]))
    if not _MIN_CLUSTER_SIZE <= n_far < _RARE * n_scanned:
        return None
    extended = subsample.extend(far[:: -(-n_far // _MAX_ADDED)], group)
    return replace(k_means, subsample=extended)


def is_far(
    points: Array, k_means: KMeans, seeds: Seeds, rows: Array | None = None
) -> Array:
    """Return whether points, or some rows, are beyond the loose cap from all seeds."""
    rows = np.arange(len(points)) if rows is None else rows
    k_means = k_means.with_distance(seeds.distance)
    cap = k_means.compute_cap(k_means.assign(seeds.centroids).nearest)
    distance, origin = k_means.distance, k_means.subsample.origin

    def measure(block: Array) -> Array:
        is_run = block[-1] - block[0] < len(block)
        values = points[block[0] : block[-1] + 1] if is_run else points[block]
        lifted = lift(values, origin)
        return distance.squared(np, lifted, seeds.centroids).min(axis=0)

    if not len(rows):
        return np.empty(0, bool)
    width = distance.count_temporaries(*seeds.centroids.shape[::-1])
    return map_rows(measure, rows, width) > cap

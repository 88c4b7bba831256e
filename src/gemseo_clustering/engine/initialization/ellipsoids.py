"""Starting centroids and shapes for elongated clusters, which k-means cuts across."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.descent import descend
from gemseo_clustering.engine.distances import Euclidean, Mahalanobis
from gemseo_clustering.engine.initialization.counting import Scorer
from gemseo_clustering.engine.initialization.k_means import Assignment, KMeans
from gemseo_clustering.engine.initialization.seeds import Seeds, seed_at, seed_robustly
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.rules import Noise
from gemseo_clustering.engine.solver import Stopping
from gemseo_clustering.engine.statistics import MIN_VARIANCE_RATIO, is_constant

DISCRETE_BLUR = 0.16
"""The least deviation of a cluster along a discrete variable, in gaps between levels.

Clusters may then be the levels, but a cut across real clusters gains too little.
"""

_NEARLY_HARD = 1.125
"""The fuzzifier under which the clusters of a start take their shapes."""


def seed_ellipsoids(k_means: KMeans, n_clusters: int) -> Seeds:
    """Return the best of the seeds found in the data as it is, scaled, and whitened."""
    plain = seed_robustly(k_means, n_clusters)
    if plain.is_separated:
        shaped = _fit_shapes(k_means, k_means.assign(plain.centroids).member_weights)
        return replace(
            plain,
            centroids=shaped.centroids,
            widths=shaped.widths,
            distance=shaped.distance,
        )
    assignments = [
        k_means.assign(plain.centroids),
        *_cluster_views(k_means, n_clusters),
    ]
    starts = [_fit_shapes(k_means, a.member_weights) for a in assignments]
    # The objective would prefer flat slices of a discrete variable, or of few points.
    scorer = Scorer(k_means, plain.centroids, blur=DISCRETE_BLUR, n_steps=2)
    score, best = min((scorer.score(seeds), i) for i, seeds in enumerate(starts))
    return replace(starts[best], log_likelihood=-score, is_clean=plain.is_clean)


def _cluster_views(k_means: KMeans, n_clusters: int) -> list[Assignment]:
    """Run k-means on the scaled variables, then where the clusters should be round."""
    subsample = k_means.subsample
    if subsample.n_variables == 1 or len(subsample.points) <= n_clusters:
        return []
    view = _view(k_means, subsample.scale_columns(subsample.scales, subsample.varies).T)
    scaled = view.drop_far(view.search(view.pick_apart(n_clusters)))
    # Small cells of an elongated cluster are elongated like it.
    most = len(subsample.points) // (2 * subsample.n_variables + 2)
    n_cells = max(min(4 * n_clusters, most), 1)
    for count in (1, n_cells, n_cells, n_cells):
        view = _whiten(view, view.drop_far(view.run_lloyd(view.pick_apart(count))))
    return [scaled, view.drop_far(view.search(view.pick_apart(n_clusters)))]


def _view(k_means: KMeans, points: Array) -> KMeans:
    """Return the k-means of the same points in other coordinates."""
    subsample = Subsample(points, k_means.subsample.weights)
    return replace(k_means, subsample=subsample, distance=Euclidean())


def _whiten(view: KMeans, cells: Assignment) -> KMeans:
    """Return the view in which the pooled covariance of the cells is the identity."""
    points, weights = view.subsample.columns.T, cells.member_weights.sum(axis=0)
    offsets = points - cells.centroids[cells.squared_distances.argmin(axis=0)]
    variances, axes = np.linalg.eigh((offsets.T * weights) @ offsets / weights.sum())
    floor = MIN_VARIANCE_RATIO * variances.max() or 1.0
    return _view(view, points @ axes / np.sqrt(np.maximum(variances, floor)))


def _fit_shapes(k_means: KMeans, member_weights: Array) -> Seeds:
    """Descend from some clusters by Gustafson and Kessel's steps, far points aside."""
    subsample, n_clusters = k_means.subsample, len(member_weights)
    zeros = np.zeros((n_clusters, len(subsample.origin)))
    centroids = k_means.compute_means(member_weights, zeros)
    scales = compute_inner_scales(subsample, centroids, member_weights)
    distance = Mahalanobis.round(scales, n_clusters)
    sums = subsample.sum_up(distance, centroids, member_weights)
    distance = distance.with_state(distance.next_state(sums))
    nearest = subsample.squared_distances(distance, centroids).min(axis=0)
    rule = Noise(_NEARLY_HARD, k_means.compute_cap(nearest) ** 0.5)
    partition = descend(
        Partition(centroids, subsample.origin, rule, distance),
        subsample.sweep,
        Stopping(max_iter=11, epsilon=1e-3 * subsample.spread),
    ).partition
    shaped = k_means.with_distance(partition.distance)
    seeds = seed_at(shaped, shaped.assign(partition.centered))
    return replace(seeds, distance=partition.distance)


def compute_inner_scales(
    subsample: Subsample, centroids: Array, member_weights: Array
) -> Array:
    """Return each variable's spread within the clusters or, if it has none, overall."""
    offsets = subsample.columns - centroids[member_weights.argmax(axis=0)].T
    inner = np.abs(offsets) @ member_weights.sum(axis=0) / member_weights.sum()
    scales = np.where(is_constant(inner, subsample.scales), subsample.scales, inner)
    return scales * subsample.varies

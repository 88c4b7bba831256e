"""Starting centroids and shapes for elongated clusters, which k-means cuts across."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.descent import descend
from gemseo_clustering.engine.distances import Distance, Euclidean, Mahalanobis
from gemseo_clustering.engine.initialization.assignment import Assignment
from gemseo_clustering.engine.initialization.k_means import (
    Cap,
    KMeans,
    core_cap,
    loose_cap,
    tight_cap,
)
from gemseo_clustering.engine.initialization.mixture import MIN_NOISE
from gemseo_clustering.engine.initialization.scoring import Scorer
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

_SEPARATED = 0.005
"""The overlap of round Gaussians under which clusters of any shape are right."""

_DISTINCT = 0.08
"""The same for round clusters; the halves of one cluster have over 0.1."""

_DISTINCT_ELLIPSOIDS = 0.05
"""The same for Gaussians of any shape; the halves of a uniform band have more."""

_FINE_CELLS, _N_FINE_STEPS = 12, 11
_COARSE_CELLS, _N_COARSE_STEPS = 4, 3
"""The cells for each cluster, and the number of times that they are whitened."""

_NEARLY_HARD = 1.125
"""The fuzzifier under which the clusters of a start take their shapes."""


def seed_ellipsoids(k_means: KMeans, n_clusters: int) -> Seeds:
    """Return the best of the seeds found in the data as it is, scaled, and whitened."""
    plain = seed_robustly(k_means, n_clusters)
    assignment = k_means.assign(plain.centroids)
    members = assignment.spread_by_cluster(k_means.subsample.weights)
    scorer = cache(partial(Scorer, k_means, plain.centroids, DISCRETE_BLUR, n_steps=2))

    @cache
    def is_round() -> bool:
        return plain.overlap < _DISTINCT and scorer().prefers_round(plain.centroids)

    if plain.is_clean and (plain.overlap < _SEPARATED or is_round()):
        return _reshape(k_means, plain, members)
    # Slices of a discrete variable have no overlap, even across real clusters.
    is_continuous = not k_means.subsample.level_gaps.any()
    mixture = is_continuous and scorer().fit_ellipsoids(assignment)
    if mixture and (mixture.overlap < _DISTINCT_ELLIPSOIDS or is_round()):
        seeds = replace(
            plain,
            log_likelihood=mixture.log_likelihood,
            is_clean=mixture.noise <= MIN_NOISE,
        )
        return _reshape(k_means, seeds, mixture.responsibilities[:-1])
    rivals = [members, *_cluster_views(k_means, n_clusters)]
    starts = [_fit_shapes(k_means, weights) for weights in rivals]
    # The objective would prefer flat slices of a discrete variable, or of few points.
    score, best = min((scorer().score(seeds), i) for i, seeds in enumerate(starts))
    return replace(
        starts[best], log_likelihood=-score, is_clean=plain.is_clean, round_seeds=plain
    )


def _reshape(k_means: KMeans, seeds: Seeds, members: Array) -> Seeds:
    """Give their shapes to clusters on which no other search could improve."""
    return replace(
        _seed_with(k_means, *_measure_shapes(k_means, members)),
        log_likelihood=seeds.log_likelihood,
        is_clean=seeds.is_clean,
        round_seeds=seeds,
        is_distinct=True,
    )


def _cluster_views(k_means: KMeans, n_clusters: int) -> list[Array]:
    """Run k-means on the scaled variables, then where the clusters should be round."""
    subsample = k_means.subsample
    if subsample.n_variables == 1 or len(subsample.points) <= n_clusters:
        return []
    columns = subsample.scale_columns(subsample.scales, subsample.varies)
    gaps = subsample.level_gaps[subsample.varies] / subsample.scales[subsample.varies]
    views = [_view(k_means, columns.T)]
    if gaps.any():
        # The clusters may be the levels of a discrete variable.
        views += [_view(k_means, columns.T / np.where(gaps, DISCRETE_BLUR * gaps, 1))]
    # If not, cells must not fall within the levels, and find them flat.
    view = _view(k_means, columns.T + gaps * k_means.rng.random(columns.T.shape))
    view = _whiten(view, view.run_lloyd(view.pick_apart(1)), power=0.5)
    # Small cells find thin gaps, and a tight cap keeps noise out.
    fine = _round_off(view, _FINE_CELLS * n_clusters, _N_FINE_STEPS)
    # Larger cells span their cluster, and a loose cap keeps a small one.
    coarse = _round_off(fine, _COARSE_CELLS * n_clusters, _N_COARSE_STEPS)
    members = [_cluster(view, n_clusters, loose_cap) for view in (*views, coarse)]
    return [*members, _cluster(fine, n_clusters, core_cap)]


def _round_off(view: KMeans, n_cells: int, n_steps: int) -> KMeans:
    """Return a view in which random cells, and so their clusters, are rounder."""
    subsample = view.subsample
    n_cells = max(min(n_cells, len(subsample.points) // (subsample.n_variables + 2)), 1)
    for _ in range(n_steps):
        # Cells are elongated like their cluster, but less, hence a higher power.
        cells = view.pick_at_random(n_cells)
        view = _whiten(view, view.step(cells, view.compute_cap(cells.nearest)), power=1)
    return view


def _cluster(k_means: KMeans, n_clusters: int, cap: Cap) -> Array:
    """Return the weights of the points in the clusters of k-means, noise aside."""
    assignment = k_means.search(k_means.pick_apart(n_clusters), cap)
    weights = k_means.subsample.weights * k_means.find_members(assignment)
    return assignment.spread_by_cluster(weights)


def _view(k_means: KMeans, points: Array) -> KMeans:
    """Return the k-means of the same points in other coordinates."""
    subsample = Subsample(points, k_means.subsample.weights)
    return replace(k_means, subsample=subsample, distance=Euclidean())


def _whiten(view: KMeans, cells: Assignment, power: float) -> KMeans:
    """Shrink each axis of some cells by a power of their variance, noise aside.

    The power 1/2 makes the cells round.
    """
    subsample, limit = view.subsample, view.compute_cap(cells.nearest, tight_cap)
    offsets = subsample.columns - cells.centroids.T[:, cells.labels]
    weights = subsample.weights * (cells.nearest <= limit)
    variances, axes = np.linalg.eigh(offsets * weights @ offsets.T)
    variances = np.maximum(variances, MIN_VARIANCE_RATIO * variances.max() or 1.0)
    axes *= (variances.min() / variances) ** power
    return _view(view, subsample.columns.T @ axes)


def _measure_shapes(k_means: KMeans, member_weights: Array) -> tuple[Array, Distance]:
    """Return the means of some clusters, and the distance that makes them round."""
    subsample, n_clusters = k_means.subsample, len(member_weights)
    zeros = np.zeros((n_clusters, len(subsample.origin)))
    centroids = k_means.compute_means(member_weights, zeros)
    scales = compute_inner_scales(subsample, centroids, member_weights)
    distance = Mahalanobis.round(scales, n_clusters)
    sums = subsample.sum_up(distance, centroids, member_weights)
    return centroids, distance.with_state(distance.next_state(sums))


def _fit_shapes(k_means: KMeans, member_weights: Array) -> Seeds:
    """Descend from some clusters by Gustafson and Kessel's steps, noise aside."""
    subsample = k_means.subsample
    centroids, distance = _measure_shapes(k_means, member_weights)
    nearest = subsample.squared_distances(distance, centroids).min(axis=0)
    rule = Noise(_NEARLY_HARD, k_means.compute_cap(nearest, core_cap) ** 0.5)
    partition = descend(
        Partition(centroids, subsample.origin, rule, distance),
        subsample.sweep,
        Stopping(max_iter=11, epsilon=1e-3 * subsample.spread),
    ).partition
    return _seed_with(k_means, partition.centered, partition.distance)


def _seed_with(k_means: KMeans, centroids: Array, distance: Distance) -> Seeds:
    shaped = k_means.with_distance(distance)
    assignment = shaped.assign(centroids)
    widths, _ = shaped.measure(assignment, shaped.find_members(assignment))
    return replace(seed_at(shaped, assignment), distance=distance, widths=widths)


def compute_inner_scales(
    subsample: Subsample, centroids: Array, member_weights: Array
) -> Array:
    """Return each variable's spread within the clusters or, if it has none, overall."""
    offsets = subsample.columns - centroids[member_weights.argmax(axis=0)].T
    inner = np.abs(offsets) @ member_weights.sum(axis=0) / member_weights.sum()
    scales = np.where(is_constant(inner, subsample.scales), subsample.scales, inner)
    return scales * subsample.varies

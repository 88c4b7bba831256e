"""Starts for elongated clusters, which k-means would cut across."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gemseo_clustering.engine.arrays import Array, Sums
from gemseo_clustering.engine.counting import Scorer
from gemseo_clustering.engine.distances import Euclidean, Mahalanobis
from gemseo_clustering.engine.rules import Fuzzy
from gemseo_clustering.engine.sample import Sample
from gemseo_clustering.engine.seeding import Layout, Seeder, loose_cap
from gemseo_clustering.engine.starts import Seeds, seed_at, seed_robustly


def seed_shapes(seeder: Seeder, n_clusters: int) -> Seeds:
    """Return the best of seeds found in the data as it is, scaled, and made round."""
    sample = seeder.sample
    plain = seed_robustly(seeder, n_clusters)
    layouts = [seeder.lay_out(plain.centroids)]
    varying = sample.varies
    view = _view(seeder, sample.lifted[:-2][varying].T / sample.scales[varying])
    n_cells = min(4 * n_clusters, len(sample.points) // (2 * varying.sum() + 2))
    if varying.sum() > 1 and len(view.sample.points) > n_clusters:
        layouts.append(_cluster(view, n_clusters))
        # Small cells of an elongated cluster are elongated like it.
        for count in (1, n_cells, n_cells, n_cells):
            view = _make_round(view, _cluster(view, max(count, 1), roughly=True))
        layouts.append(_cluster(view, n_clusters))
    # The objective would prefer flat slices of a discrete variable, or of few points.
    scorer = Scorer(seeder, plain.centroids, blur=0.16, n_steps=2)
    starts = [_fit_shapes(seeder, layout) for layout in layouts]
    score, best = min((scorer.score(seeds), i) for i, seeds in enumerate(starts))
    return starts[best]._replace(rank=(-score, 0), is_clear=plain.is_clear)


def _view(seeder: Seeder, points: Array) -> Seeder:
    sample = Sample(points.clip(-1e100, 1e100), seeder.sample.weights)
    return replace(seeder, sample=sample, distance=Euclidean())


def _cluster(seeder: Seeder, n_clusters: int, roughly: bool = False) -> Layout:
    start = seeder.lay_out(seeder.pick_apart(n_clusters, loose_cap))
    layout = (seeder.settle if roughly else seeder.search)(start, loose_cap)
    near = layout.nearest <= seeder.cap(layout.nearest, loose_cap)
    return layout._replace(owners=layout.owners * near)


def _make_round(view: Seeder, cells: Layout) -> Seeder:
    """Return the view in which the cells are round, on average."""
    points = view.sample.lifted[:-2].T
    offsets = points - cells.centroids[cells.squared_distances.argmin(axis=0)]
    scatter = (offsets.T * cells.owners.sum(axis=0)) @ offsets
    variances, axes = np.linalg.eigh(scatter / cells.owners.sum())
    floor = 1e-8 * variances.max() or 1.0
    return _view(view, points @ axes / np.sqrt(np.maximum(variances, floor)))


def _fit_shapes(seeder: Seeder, layout: Layout) -> Seeds:
    """Take a few nearly hard steps of Gustafson and Kessel from some clusters."""
    sample, weights = seeder.sample, layout.owners
    centroids = np.zeros((len(weights), sample.points.shape[1]))
    distance = Mahalanobis.round(_inner_scales(sample, weights), len(weights))
    squared = layout.squared_distances
    for _ in range(12):
        totals = weights @ sample.lifted[:-1].T
        np.divide(
            totals[:, :-1], totals[:, -1:], out=centroids, where=totals[:, -1:] > 0
        )
        moments = distance.moments(np, sample.lifted, centroids, squared, weights)
        distance = distance.with_state(
            distance.next_state(Sums(*moments, np.zeros(())))
        )
        squared = sample.squared_distances(distance, centroids)
        near = squared.min(axis=0) <= seeder.cap(squared.min(axis=0), loose_cap)
        weights = Fuzzy(1.125).weigh(np, squared)[0] * (sample.weights * near)
    shaped = replace(seeder, distance=distance)
    return seed_at(shaped, shaped.lay_out(centroids))._replace(distance=distance)


def _inner_scales(sample: Sample, owners: Array) -> Array:
    """Return each variable's spread within the clusters or, if it has none, overall."""
    points, masses = sample.lifted[:-2], owners.sum(axis=1)
    means = points @ owners.T / np.maximum(masses, 1e-300)
    deviations = np.abs(points - means[:, owners.argmax(axis=0)]) @ owners.sum(axis=0)
    inner = deviations / masses.sum()
    return np.where(inner > 1e-13 * sample.scales, inner, sample.scales) * sample.varies

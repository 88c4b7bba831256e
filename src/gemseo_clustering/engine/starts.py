"""The starts of a fit, as its options ask for them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gemseo_clustering.engine.distances import Distance, Euclidean, ExactEuclidean
from gemseo_clustering.engine.initialization.counting import Count, compare_counts
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.seeds import Seeds, seed_at
from gemseo_clustering.engine.problem import Observer, Options

SeedSearch = Callable[[KMeans, int], Seeds]
"""An algorithm's own way to find seeds, given their number."""

_MIN_MEAN_SIZE = 5
"""The points a cluster must have, on average, for its likelihood to mean anything."""


def find_starts(
    k_means: KMeans, search: SeedSearch, options: Options, observer: Observer
) -> tuple[list[Seeds], Count]:
    """Return the starts, and the comparison that chose their number of clusters."""

    def find(n_clusters: int) -> Seeds:
        observer.on_progress("seeding")
        seeds = _find_seeds(k_means, search, options, n_clusters)
        distance = choose_distance([seeds], k_means.distance, "float64")
        if distance is k_means.distance:
            return seeds
        exact = replace(k_means, distance=distance)
        return _find_seeds(exact, search, options, n_clusters)

    if options.initial_centroids is not None:
        return [find(len(options.initial_centroids))], Count()
    if isinstance(options.n_clusters, range):
        subsample, least = k_means.subsample, options.counts[0]
        most = min(subsample.effective_size / _MIN_MEAN_SIZE, len(subsample.points))
        counts = [count for count in options.counts if count <= max(most, least)]
        tried = {count: find(count) for count in {1, *counts}}
        distance = choose_distance([*tried.values()], k_means.distance, "float64")
        count = compare_counts(replace(k_means, distance=distance), tried, counts)
        first = tried[count.best]
    else:
        first, count = find(options.n_clusters), Count()
    others = [find(len(first.centroids)) for _ in range(options.n_init - 1)]
    return [first, *others], count


def choose_distance(starts: list[Seeds], distance: Distance, dtype: str) -> Distance:
    """Return the distance, or its exact form if a precision is too low for some seeds.

    As a matrix product, the Euclidean distance cannot tell apart the points of a
    cluster that is narrow and far from the origin.
    """
    resolution = np.sqrt(np.finfo(dtype).eps)
    if isinstance(distance, Euclidean) and any(
        (seeds.widths <= resolution * (seeds.centroids**2).sum(axis=1)).any()
        for seeds in starts
        if seeds.distance is None
    ):
        return ExactEuclidean()
    return distance


def _find_seeds(
    k_means: KMeans, search: SeedSearch, options: Options, n_clusters: int
) -> Seeds:
    if options.initial_centroids is not None:
        centroids = options.initial_centroids - k_means.subsample.origin
        return seed_at(k_means, k_means.assign(centroids))
    if options.init_method == "random":
        start = k_means.pick_at_random(n_clusters)
    elif options.init_method == "k-means++":
        start = k_means.pick_apart(n_clusters, is_robust=False)
    else:
        return search(k_means, n_clusters)
    # A drift bound or a large fuzzifier would keep a centroid on its sample.
    return seed_at(k_means, k_means.run_lloyd(start))

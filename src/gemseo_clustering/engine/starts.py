"""The starts of a fit, as its options ask for them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gemseo_clustering.engine.distances import (
    Distance,
    Euclidean,
    ExactEuclidean,
    Manhattan,
)
from gemseo_clustering.engine.far_rows import is_far, oversample_far_rows
from gemseo_clustering.engine.initialization.counting import (
    Count,
    compare_counts,
)
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.scoring import MIN_SIZE, Scorer
from gemseo_clustering.engine.initialization.seeds import Seeds, seed_at
from gemseo_clustering.engine.preparation import PreparedData
from gemseo_clustering.engine.problem import Observer, Options

SeedSearch = Callable[[KMeans, int], Seeds]
"""An algorithm's own way to find seeds, given their number."""


@dataclass(frozen=True)
class Starts:
    """The starts of a fit."""

    seeds: list[Seeds]

    count: Count
    """The comparison that chose their number of clusters."""

    k_means: KMeans
    """K-means on the subsample in which they were found."""


def find_starts(
    data: PreparedData, search: SeedSearch, options: Options, observer: Observer
) -> Starts:
    """Find starts in the subsample, and again if it missed a small, distant cluster."""
    k_means = data.k_means
    starts = _find_in_subsample(k_means, search, options, observer)
    old = starts.seeds[0]
    if options.initial_centroids is not None:
        return starts
    extended = oversample_far_rows(data.shard, data.group, k_means, old)
    if extended is None:
        return starts
    again = _find_in_subsample(extended, search, options, observer)
    centroids = again.seeds[0].centroids + extended.subsample.origin
    if not is_far(centroids, k_means, old).any():
        return starts
    if isinstance(options.n_clusters, range):
        return again
    # The added rows weigh too much to judge whether a centroid could be spared.
    new = replace(again.seeds[0], centroids=centroids - k_means.subsample.origin)
    scorer = Scorer(k_means, old.centroids, n_steps=2)
    return again if scorer.score(new) <= scorer.score(old) else starts


def _find_in_subsample(
    k_means: KMeans, search: SeedSearch, options: Options, observer: Observer
) -> Starts:
    def find(n_clusters: int) -> Seeds:
        observer.on_progress("seeding")
        return _find_seeds(k_means, search, options, n_clusters)

    if options.initial_centroids is not None:
        return Starts([find(len(options.initial_centroids))], Count(), k_means)
    if isinstance(options.n_clusters, range):
        subsample, least = k_means.subsample, options.counts[0]
        most = min(round(subsample.effective_size) / MIN_SIZE, len(subsample.points))
        counts = [count for count in options.counts if count <= max(most, least)]
        find_once = cache(find)
        distance = choose_distance([find_once(counts[-1])], k_means.distance, "float64")
        count = compare_counts(k_means.with_distance(distance), find_once, counts)
        first = find_once(count.best)
    else:
        first, count = find(options.n_clusters), Count()
    others = [find(len(first.centroids)) for _ in range(options.n_init - 1)]
    return Starts([first, *others], count, k_means)


def choose_distance(starts: list[Seeds], distance: Distance, dtype: str) -> Distance:
    """Return the distance, or its exact form if a precision is too low for some seeds.

    As a matrix product, the Euclidean distance cannot tell apart the points of a
    cluster that is narrow and far from the origin.
    """
    resolution = np.sqrt(np.finfo(dtype).eps)
    if isinstance(distance, Euclidean) and any(
        (seeds.widths <= resolution * (seeds.centroids**2).sum(axis=1)).any()
        for seeds in (start.round_seeds or start for start in starts)
        if seeds.distance is None
    ):
        return ExactEuclidean()
    return distance


def _find_seeds(
    k_means: KMeans, search: SeedSearch, options: Options, n_clusters: int
) -> Seeds:
    """Find seeds, and again if their distance turns out to be too imprecise."""
    seeds = _apply_init_method(k_means, search, options, n_clusters)
    distance = choose_distance([seeds], k_means.distance, "float64")
    if distance is k_means.distance:
        return seeds
    exact = k_means.with_distance(distance)
    return _apply_init_method(exact, search, options, n_clusters)


def _apply_init_method(
    k_means: KMeans, search: SeedSearch, options: Options, n_clusters: int
) -> Seeds:
    if options.initial_centroids is not None:
        centroids = options.initial_centroids - k_means.subsample.origin
        return seed_at(k_means, k_means.assign(centroids))
    if options.init_method == "random":
        start = k_means.pick_at_random(n_clusters)
    elif options.init_method == "k-means++":
        start = k_means.pick_apart(n_clusters, is_robust=False)
    elif isinstance(k_means.distance, Manhattan):
        # Its centroids are means too, and a matrix product finds them much sooner.
        euclidean = k_means.with_distance(Euclidean())
        seeds = _find_seeds(euclidean, search, options, n_clusters)
        return seed_at(k_means, k_means.assign(seeds.centroids))
    else:
        return search(k_means, n_clusters)
    # A drift bound or a large fuzzifier would keep a centroid on its sample.
    return seed_at(k_means, k_means.run_lloyd(start))

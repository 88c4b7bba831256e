"""The local search that moves a centroid from where it is least to most needed.

It is the swap of Kaufman and Rousseeuw's PAM (Finding Groups in Data, 1990), followed
by a few steps of the clustering, as in Fränti's random swap (Journal of Big Data 5:13,
2018). K-means and the Gaussian mixture both run it, and judge a swap by their scores.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from gemseo_clustering.engine.arrays import Array

Clustering = TypeVar("Clustering")

_MAX_SWAPS = 100


def search_swaps(
    clustering: Clustering,
    n_clusters: int,
    try_swap: Callable[[Clustering], tuple[Clustering, bool]],
    patience: int,
) -> Clustering:
    """Swap centroids until it has been in vain too many times in a row.

    Args:
        clustering: The start.
        n_clusters: Its number of clusters.
        try_swap: From a clustering to the one to go on with, and whether it is
            clearly better.
        patience: The number of vain swaps that do not end the search.
    """
    n_failures = 0
    for _ in range(min(10 + n_clusters, _MAX_SWAPS) if n_clusters > 1 else 0):
        clustering, has_gained = try_swap(clustering)
        n_failures = 0 if has_gained else n_failures + 1
        if n_failures > patience:
            break
    return clustering


def choose_swap(
    squared_distances: Array,
    from_candidates: Array,
    candidates: Array,
    limit: float,
    weights: Array,
) -> tuple[int, int]:
    """Return the centroid to remove and the candidate to add, for the lowest error.

    Args:
        squared_distances: From the centroids, shaped ``(clusters, points)``.
        from_candidates: The same from the candidates, ``(candidates, points)``.
        candidates: The positions of the points that may become a centroid.
        limit: The cap on the squared distances.
        weights: The weight of each point.
    """
    nearest = squared_distances.min(axis=0)
    is_member = squared_distances == nearest
    costs = np.minimum(nearest, limit)
    fallbacks = np.where(is_member, limit, squared_distances).min(axis=0)
    if_kept = np.minimum(from_candidates, costs)
    if_removed = np.minimum(from_candidates, fallbacks)
    # A candidate that only serves itself is an outlier, so its own gain is void.
    totals = if_kept @ weights + costs[candidates] * weights.min()
    totals = totals[:, None] + (if_removed - if_kept) @ (is_member * weights).T
    # A move within a cluster would only be undone.
    totals[is_member[:, candidates].T] = np.inf
    added, removed = np.unravel_index(totals.argmin(), totals.shape)
    return int(removed), int(added)

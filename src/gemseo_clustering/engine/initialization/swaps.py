"""The local search that moves a centroid from where it is least to most needed.

It is the swap of Kaufman and Rousseeuw's PAM (Finding Groups in Data, 1990), followed
by a few steps of the clustering, as in Fränti's random swap (Journal of Big Data 5:13,
2018). K-means and the Gaussian mixture both run it, and judge a swap by their scores.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.initialization.assignment import Assignment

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


class Swap(NamedTuple):
    """A centroid to remove, a candidate to add, and what each does to the error."""

    removed: int
    added: int
    loss: float
    gain: float


def choose_swap(
    assignment: Assignment,
    from_candidates: Array,
    candidates: Array,
    limit: float,
    weights: Array,
) -> Swap:
    """Return the swap that leaves the lowest error.

    Args:
        assignment: The centroids and their points.
        from_candidates: The squared distances, shaped ``(candidates, points)``.
        candidates: The positions of the points that may become a centroid.
        limit: The cap on the squared distances.
        weights: The weight of each point.
    """
    costs = np.minimum(assignment.nearest, limit)
    if_kept = np.minimum(from_candidates, costs)
    losses = np.minimum(from_candidates, np.minimum(assignment.second, limit))
    losses -= if_kept
    # A candidate that only serves itself is an outlier, so its own gain is void.
    gains = costs @ weights - if_kept @ weights - costs[candidates] * weights.min()
    losses = assignment.weigh_members(weights) @ losses.T
    # A move within a cluster would only be undone.
    losses[assignment.labels[candidates], np.arange(len(candidates))] = np.inf
    removed, added = np.unravel_index((losses - gains).argmin(), losses.shape)
    return Swap(int(removed), int(added), losses[removed, added], gains[added])


def choose_additions(
    from_candidates: Array, costs: Array, weights: Array, charges: Array, most: int
) -> list[int]:
    """Return the candidates that lower the error most, without serving the same points.

    Args:
        from_candidates: The squared distances, shaped ``(candidates, points)``.
        costs: The error of each point.
        weights: The weight of each point.
        charges: What to take off the gain of each candidate.
        most: How many to return at most.
    """
    gains = costs @ weights - np.minimum(from_candidates, costs) @ weights
    first, *others = np.argsort(charges - gains, kind="stable")
    chosen = [first]
    for candidate in others[: 2 * (most - 1)]:
        costs = np.minimum(costs, from_candidates[chosen[-1]])
        gain = np.maximum(costs - from_candidates[candidate], 0) @ weights
        if len(chosen) < most and gain > gains[candidate] / 2:
            chosen.append(candidate)
    return chosen

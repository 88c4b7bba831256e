"""Validity indices: how well a partition fits some points.

Each index is a weighted mean over the points. The functions return its terms, so that a
cross-validation can pool those of the held-out points, even with one point in a fold.

The partition coefficient and entropy are Bezdek's (Pattern Recognition with Fuzzy
Objective Function Algorithms, 1981). The others are from Xie and Beni (IEEE TPAMI
13:841, 1991), Fukuyama and Sugeno (Fuzzy Systems Symposium, 1989), and Campello and
Hruschka (Fuzzy Sets and Systems 157:2858, 2006).
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import entr

if TYPE_CHECKING:
    from collections.abc import Callable

    from gemseo_clustering.engine.partition import Partition

_BLOCK_SIZE = 8192
"""The number of points whose distances to the centroids exist at a time."""


class IndexTerms(NamedTuple):
    """The part that each point takes in an index."""

    values: np.ndarray
    weights: np.ndarray

    def mean(self) -> float:
        """Return the index, or NaN if no point has a say in it."""
        counted = self.weights > 0
        if not counted.any():
            return np.nan
        return float(np.average(self.values[counted], weights=self.weights[counted]))

    def complement(self) -> IndexTerms:
        """Return the terms of one minus the index."""
        return IndexTerms(1 - self.values, self.weights)


def partition_coefficient(
    partition: Partition, points: np.ndarray, weights: np.ndarray
) -> IndexTerms:
    """Compute the sums of squared memberships: 1 if crisp, 1/c if fully fuzzy."""
    values = _map(lambda x: (partition.memberships(x) ** 2).sum(axis=1), points)
    return IndexTerms(values, weights)


def partition_entropy(
    partition: Partition, points: np.ndarray, weights: np.ndarray
) -> IndexTerms:
    """Compute the entropies of the memberships: 0 if crisp, log c if fully fuzzy."""
    values = _map(lambda x: entr(partition.memberships(x)).sum(axis=1), points)
    return IndexTerms(values, weights)


def xie_beni(
    partition: Partition, points: np.ndarray, weights: np.ndarray
) -> IndexTerms:
    """Compute the fuzzy scatter over the squared distance of the closest centroids.

    It is infinite where nothing is separated: one cluster, or centroids that meet.
    """
    between = partition.squared_distances(partition.centroids)
    separation = between[~np.eye(len(between), dtype=bool)].min(initial=np.inf)
    if not 0 < separation < np.inf:
        return IndexTerms(np.full(len(points), np.inf), weights)
    return IndexTerms(_compute_scatter(partition, points) / separation, weights)


def fukuyama_sugeno(
    partition: Partition, points: np.ndarray, weights: np.ndarray
) -> IndexTerms:
    """Compute the fuzzy scatter minus that of the centroids about their mean."""
    middle = partition.centroids.mean(axis=0, keepdims=True)
    between = partition.squared_distances(middle)
    # This index is a sum where the others are means.
    return IndexTerms(
        weights.sum() * _compute_scatter(partition, points, between), weights
    )


def fuzzy_silhouette(
    partition: Partition, points: np.ndarray, weights: np.ndarray
) -> IndexTerms:
    """Compute silhouettes on squared distances, weighted by how clear a label is.

    The mean squared distance from a point to the members of a cluster is its squared
    distance to their mean plus their variance, so no pair of points is ever formed.
    That is exact for Euclidean and Mahalanobis distances, and defines it for others.
    A point alone in its cluster, or with no other cluster to go to, scores 0.
    """
    labels = _map(partition.labels, points)
    n_clusters = len(partition.centroids)
    masses = np.bincount(labels, weights, n_clusters)
    occupied = masses > 0
    if occupied.sum() < 2:
        return IndexTerms(np.zeros(len(points)), weights)

    shares = weights / np.where(occupied, masses, 1)[labels]
    columns = (points - partition.origin).T
    means = np.column_stack(
        [np.bincount(labels, shares * x, n_clusters) for x in columns]
    )
    means[~occupied] = partition.centered[~occupied]
    to_means = replace(partition, centered=means).squared_distances
    to_own_mean = _map(lambda x, own: _pick(to_means(x), own), points, labels)
    variances = np.bincount(labels, shares * to_own_mean, n_clusters)
    variances[~occupied] = np.inf

    def to_next_cluster(block: np.ndarray, own: np.ndarray) -> np.ndarray:
        distances = to_means(block) + variances
        distances[np.arange(len(block)), own] = np.inf
        return distances.min(axis=1)

    scored = (shares > 0) & (shares < 1)
    outer = _map(to_next_cluster, points, labels)[scored]
    # A point is not one of its own neighbours.
    inner = (to_own_mean + variances[labels])[scored] / (1 - shares[scored])
    values = np.zeros(len(points))
    values[scored] = (outer - inner) / np.maximum(outer, inner)

    def lead(block: np.ndarray) -> np.ndarray:
        ranked = np.sort(partition.memberships(block), axis=1)
        return ranked[:, -1] - ranked[:, -2]

    return IndexTerms(values, weights * _map(lead, points))


def _compute_scatter(
    partition: Partition, points: np.ndarray, offsets: np.ndarray | float = 0.0
) -> np.ndarray:
    """Compute each point's sum over the clusters of u^m (d² - offset)."""

    def scatter(block: np.ndarray) -> np.ndarray:
        pulls = partition.memberships(block) ** partition.fuzzifier
        return (pulls * (partition.squared_distances(block) - offsets)).sum(axis=1)

    return _map(scatter, points)


def _pick(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Take one entry in each row."""
    return matrix[np.arange(len(matrix)), columns]


def _map(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """Apply a function to the rows of some arrays, block by block."""
    starts = range(0, len(arrays[0]), _BLOCK_SIZE)
    return np.concatenate(
        [function(*(array[i : i + _BLOCK_SIZE] for array in arrays)) for i in starts]
    )

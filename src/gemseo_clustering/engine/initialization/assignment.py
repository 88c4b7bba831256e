"""The points of a subsample, each given to its nearest centroid."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array

from gemseo_clustering.engine.arrays import Array, find_lowest
from gemseo_clustering.engine.backends.threads import block_size, map_on_threads, split
from gemseo_clustering.engine.distances import Distance
from gemseo_clustering.engine.initialization.subsample import Subsample

_MAX_MOVED = 0.1
"""The share of the centroids up to which it pays to find which points they affect."""

_MIN_SPARSE_CLUSTERS = 24
"""The number of clusters from which a sparse matrix sums their points faster."""


@dataclass(frozen=True)
class Assignment:
    """Centroids, relative to the origin of the subsample, and their points."""

    subsample: Subsample
    distance: Distance
    centroids: Array

    labels: Array
    """The nearest centroid of each point."""

    nearest: Array
    """The squared distance from each point to that centroid."""

    second: Array
    """The squared distance to the next one, or infinity."""

    @classmethod
    def create(cls, subsample: Subsample, distance: Distance, centroids: Array) -> Self:
        """Give each point to its nearest centroid."""
        ranks = _rank(distance, subsample.lifted, centroids)
        return cls(subsample, distance, centroids, *ranks)

    def move(self, centroids: Array) -> Assignment:
        """Return the assignment to other centroids, most of which may be the same."""
        subsample, distance = self.subsample, self.distance
        has_moved = (centroids != self.centroids).any(axis=1)
        moved = np.flatnonzero(has_moved)
        if not moved.size:
            return self
        if moved.size > _MAX_MOVED * len(centroids):
            return self.create(subsample, distance, centroids)
        gaps = subsample.squared_distances(
            distance.take(np.tile(moved, 2)),
            np.vstack([self.centroids[moved], centroids[moved]]),
        )
        # The margin is for the rounding of a distance that is computed again.
        is_affected = gaps.min(axis=0) <= 1.001 * self.second
        affected = np.flatnonzero(is_affected | has_moved[self.labels])
        labels, nearest, second = map(np.copy, (self.labels, self.nearest, self.second))
        if affected.size:
            labels[affected], nearest[affected], second[affected] = _rank(
                distance, subsample.lifted[:, affected], centroids
            )
        return Assignment(subsample, distance, centroids, labels, nearest, second)

    @cached_property
    def squared_distances(self) -> Array:
        """From all the centroids, shaped ``(clusters, points)``."""
        return self.subsample.squared_distances(self.distance, self.centroids)

    def sum_by_cluster(self, values: Array) -> Array:
        """Return the total in each cluster of one value by point."""
        return np.bincount(self.labels, values, len(self.centroids))

    def spread_by_cluster(self, values: Array) -> Array:
        """Return each point's value in the row of its cluster, and 0 in the others."""
        rows = np.zeros((len(self.centroids), len(values)))
        rows[self.labels, np.arange(len(values))] = values
        return rows

    def weigh_members(self, weights: Array) -> Any:
        """Return :meth:`spread_by_cluster` in the form that multiplies fastest."""
        shape = len(self.centroids), len(weights)
        if shape[0] < _MIN_SPARSE_CLUSTERS:
            return self.spread_by_cluster(weights)
        return csc_array((weights, self.labels, np.arange(shape[1] + 1)), shape)


def _rank(distance: Distance, lifted: Array, centroids: Array) -> tuple[Array, ...]:
    """Return the nearest centroid of points, and the two least squared distances."""

    def rank_block(columns: slice) -> tuple[Array, ...]:
        squared = distance.squared(np, lifted[:, columns], centroids)
        labels, nearest = find_lowest(squared)
        squared[labels, np.arange(len(labels))] = np.inf
        return labels, nearest, squared.min(axis=0)

    width = distance.count_temporaries(*centroids.shape[::-1]) // 2
    blocks = split(lifted.shape[1], block_size(width))
    if len(blocks) == 1:
        return rank_block(blocks[0])
    ranks = map_on_threads(rank_block, blocks, lifted.shape[1] * width)
    return tuple(map(np.concatenate, zip(*ranks, strict=True)))

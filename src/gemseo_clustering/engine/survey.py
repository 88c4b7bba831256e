"""What a partition makes of the subsample, found in one pass over it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array, find_lowest, lift
from gemseo_clustering.engine.backends.threads import block_size, map_on_threads, split
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.partition import Partition

_MAX_OVERLAP = 0.8
"""The cosine between the weights of two clusters above which they coincide."""

_MAX_RELABELLED = 0.25
"""The share of the points that may change cluster in a descent from good seeds."""


@dataclass(frozen=True)
class Survey:
    """The clusters of the points of a subsample, and how much these overlap."""

    partition: Partition
    subsample: Subsample

    labels: Array
    """The cluster of each point."""

    squared_distances: Array
    """From each point to its own centroid."""

    has_collapsed: bool
    """Whether two clusters hold nearly the same points."""

    @classmethod
    def take(cls, partition: Partition, subsample: Subsample) -> Self:
        """Apply a partition to a subsample."""
        rule, distance = partition.rule, partition.distance
        centroids = partition.centroids - subsample.origin
        gaps = distance.precise(
            lift(centroids, np.zeros(centroids.shape[1])), centroids
        )
        np.fill_diagonal(gaps, np.inf)
        neighbors = gaps.argmin(axis=1)

        def survey_block(rows: slice) -> tuple[Array, Array, Array]:
            squared = distance.squared(np, subsample.lifted[:, rows], centroids)
            labels, _ = find_lowest(rule.costs(np, squared))
            weights, _ = rule.weigh(np, squared)
            weighted = weights * subsample.weights[rows]
            products = [np.vecdot(weighted, w) for w in (weights, weights[neighbors])]
            return labels, squared[labels, np.arange(len(labels))], np.array(products)

        n_points, width = (
            len(subsample.points),
            distance.count_temporaries(*centroids.shape[::-1]),
        )
        blocks = split(n_points, block_size(width))
        labels, own, products = zip(
            *map_on_threads(survey_block, blocks, n_points * width), strict=True
        )
        norms, overlaps = np.sum(products, axis=0)
        coincide = overlaps > _MAX_OVERLAP * np.sqrt(norms) * np.sqrt(norms[neighbors])
        has_collapsed = len(centroids) > 1 and bool(coincide.any())
        return cls(
            partition,
            subsample,
            np.concatenate(labels),
            np.concatenate(own),
            has_collapsed,
        )

    def has_strayed(self, labels: Array) -> bool:
        """Return whether many points are in another cluster than they started in."""
        changed = self.labels != labels
        return bool(
            np.average(changed, weights=self.subsample.weights) > _MAX_RELABELLED
        )

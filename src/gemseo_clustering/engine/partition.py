"""A fitted partition, in NumPy arrays, and its predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine import rules
from gemseo_clustering.engine.arrays import (
    MANY,
    Array,
    Component,
    find_lowest,
    lift,
)
from gemseo_clustering.engine.backends.threads import map_rows
from gemseo_clustering.engine.checks import check_finite
from gemseo_clustering.engine.distances import Distance, Euclidean
from gemseo_clustering.engine.nearest import NearestCentroid

_MAX_SQUARED_NORM = 1e210
"""More than any point has whose values are within 1e100."""


@dataclass(frozen=True)
class DriftBound(Component):
    """A ball around each starting centroid, which the centroid may not leave."""

    anchors: Array
    radii: Array

    @classmethod
    def around(
        cls, anchors: Array, max_drift: float | None, max_radii: Array | float = np.inf
    ) -> Self | None:
        """Return balls whose radii are a fraction of the gap to the nearest anchor."""
        if max_drift is None or len(anchors) == 1:
            return None
        gaps = cdist(anchors, anchors)
        np.fill_diagonal(gaps, np.inf)
        return cls(anchors, np.minimum(max_drift * gaps.min(axis=1), max_radii))

    def project(self, centroids: Array) -> Array:
        """Return the nearest centroids within the balls."""
        moves = centroids - self.anchors
        lengths = np.linalg.norm(moves, axis=1)
        kept = np.ones_like(lengths)
        np.divide(self.radii, lengths, out=kept, where=lengths > self.radii)
        return self.anchors + moves * kept[:, None]


@dataclass(frozen=True)
class Partition:
    """Centroids, and what turns the distances to them into degrees.

    The methods take points shaped ``(samples, variables)`` and return one row by point.
    """

    centered: Array
    """The centroids, relative to the origin."""

    origin: Array
    """The point that is subtracted first, so that large offsets cost no accuracy."""

    rule: rules.Rule
    distance: Distance
    drift_bound: DriftBound | None = None

    outlier_limit: float = np.inf
    """The :meth:`remoteness` above which a point is an outlier."""

    @property
    def centroids(self) -> Array:
        """The centroids."""
        return self.centered + self.origin

    @property
    def fuzzifier(self) -> float:
        """The exponent m."""
        return self.rule.fuzzifier

    def take(self, clusters: Array) -> Self:
        """Return the partition with some clusters only."""
        return replace(
            self,
            centered=self.centered[clusters],
            rule=self.rule.take(clusters),
            distance=self.distance.take(clusters),
            drift_bound=self.drift_bound and self.drift_bound.take(clusters),
        )

    def squared_distances(self, points: Array) -> Array:
        """Return the squared distances to the centroids."""
        return self._map(points, lambda squared: squared)

    def labels(self, points: Array) -> Array:
        """Return the cluster of each point: under most rules, the nearest."""

        def label_exactly(points: Array) -> Array:
            return self._map(points, lambda d2: find_lowest(self.rule.costs(np, d2))[0])

        is_nearest = type(self.rule).costs is rules.Rule.costs
        if (
            not (is_nearest and isinstance(self.distance, Euclidean))
            or len(points) < MANY
        ):
            return label_exactly(points)
        find_nearest = NearestCentroid(self.centroids - self.origin, self.origin)
        # Its temporaries are few, and of half the size.
        width = (points.shape[1] + len(self.centered)) // 2 + 1
        labels = map_rows(find_nearest, points, width)
        doubtful = np.flatnonzero(labels == len(self.centered))
        if doubtful.size:
            labels[doubtful] = label_exactly(points[doubtful])
        return labels.astype(np.intp)

    def memberships(self, points: Array) -> Array:
        """Return the memberships under the rule, which sum to 1 for each point."""
        return self._map(points, self.rule.memberships)

    def typicalities(self, points: Array) -> Array:
        """Return the typicalities, under a possibilistic rule."""
        if not isinstance(self.rule, rules.Possibilistic):
            msg = "Only a possibilistic partition has typicalities."
            raise TypeError(msg)
        return self._map(points, self.rule.typicalities)

    def remoteness(self, points: Array) -> Array:
        """Return the rule's outlier score: how far a point is from every cluster."""
        return self._map(points, self.rule.remoteness)

    def outliers(self, points: Array) -> Array:
        """Return whether each point is far from every cluster."""
        return self.remoteness(points) > self.outlier_limit

    def _map(self, points: Array, function: Callable[[Array], Array]) -> Array:
        """Apply a function to the squared distances, block by block."""
        # Rounded as a point would be, so that a centroid is at distance 0 from itself.
        centroids = self.centroids - self.origin

        def evaluate(block: Array) -> Array:
            lifted = lift(block, self.origin)
            check_finite(lifted[-1], _MAX_SQUARED_NORM)
            return function(self.distance.precise(lifted, centroids)).T

        if not len(points):
            return evaluate(self.centroids[:1])[:0]
        width = self.distance.count_temporaries(*centroids.shape[::-1])
        return map_rows(evaluate, points, width)

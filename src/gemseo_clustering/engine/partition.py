"""A fitted partition, in NumPy arrays, and its predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine import rules
from gemseo_clustering.engine.arrays import Array, Component, lift
from gemseo_clustering.engine.backends.sweep import block_size
from gemseo_clustering.engine.backends.threads import map_on_threads, split
from gemseo_clustering.engine.distances import Distance, Euclidean
from gemseo_clustering.engine.statistics import ROUNDING

_MANY = 256
"""The number of points from which the methods made for large arrays are faster."""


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
            return self._map(points, lambda d2: _argmin(self.rule.costs(np, d2)))

        is_nearest = type(self.rule).costs is rules.Rule.costs
        if (
            not (is_nearest and isinstance(self.distance, Euclidean))
            or len(points) < _MANY
        ):
            return label_exactly(points)
        find_nearest = partial(_find_nearest, self.centroids - self.origin, self.origin)
        labels = self._map_blocks(points, find_nearest)
        doubtful = np.flatnonzero(labels < 0)
        labels[doubtful] = label_exactly(points[doubtful])
        return labels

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
            return function(
                self.distance.precise(lift(block, self.origin), centroids)
            ).T

        return self._map_blocks(points, evaluate)

    def _map_blocks(self, points: Array, function: Callable[[Array], Array]) -> Array:
        """Apply a function to blocks of points, and join the results."""
        width = self.distance.count_temporaries(points.shape[1], len(self.centered))
        if 0 < len(points) <= block_size(width):
            return np.ascontiguousarray(function(points))
        template = function(self.centroids[:1])
        result = np.empty((len(points), *template.shape[1:]), template.dtype)

        def fill(rows: slice) -> None:
            result[rows] = function(points[rows])

        map_on_threads(fill, split(len(points), block_size(width)), len(points) * width)
        return result


def _find_nearest(centered: Array, origin: Array, points: Array) -> Array:
    """Return the nearest centroid of each point, or -1 where rounding could change it.

    A point's own norm does not change which centroid is nearest, so one matrix product
    on the points as they are is enough.
    """
    norms = (centered**2).sum(axis=1)
    scores = (-2 * centered) @ points.T
    scores += (norms + 2 * centered @ origin)[:, None]
    flat = points.ravel(order="K")
    reach = np.sqrt(flat @ flat) + np.linalg.norm(origin) + np.sqrt(norms.max())
    is_rival = scores <= scores.min(axis=0) + ROUNDING * reach * np.sqrt(norms.max())
    labels = _find_first(is_rival)
    if np.count_nonzero(is_rival) > len(points):
        labels[is_rival.sum(axis=0, dtype=np.int16) > 1] = -1
    return labels


def _argmin(costs: Array) -> Array:
    """Return ``argmin(axis=0)``, which NumPy is slow at for many columns."""
    if costs.shape[1] < _MANY:
        return costs.argmin(axis=0)
    return _find_first(costs == costs.min(axis=0))


def _find_first(mask: Array) -> Array:
    """Return the first true row of each column."""
    countdown = np.arange(len(mask), 0, -1, dtype=np.min_scalar_type(len(mask)))
    last = (mask.view(np.uint8) * countdown[:, None]).max(axis=0)
    return np.subtract(len(mask), last, dtype=np.intp)

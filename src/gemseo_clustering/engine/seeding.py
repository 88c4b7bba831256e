"""Starting centroids: k-means on a capped cost, which far points cannot sway.

Centroids here are relative to the sample's origin.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Distance, Euclidean, ExactEuclidean
from gemseo_clustering.engine.sample import Sample, median_and_deviation, quantile

Cap = Callable[[Array, Array], float]
"""From squared distances and their weights to the most that a point may cost."""

LEAST_WIDTH = 1e-280
"""What stands for a squared distance that has underflowed."""

_N_CANDIDATES = 16


def loose_cap(squared_distances: Array, weights: Array) -> float:
    """Return a cap that only far outliers reach."""
    return 16 * float(quantile(squared_distances, weights, 0.9))


def tight_cap(squared_distances: Array, weights: Array) -> float:
    """Return a cap that background noise reaches."""
    median, deviation = median_and_deviation(np.sqrt(squared_distances), weights)
    return (median + max(3 * deviation, 0.1 * median)) ** 2


class Layout(NamedTuple):
    """Centroids, and where the sample lies from them."""

    centroids: Array
    squared_distances: Array

    nearest: Array
    """The squared distance from each point to its nearest centroid."""

    owners: Array
    """The weight of each point, in the row of its nearest centroid."""


@dataclass(frozen=True)
class Seeder:
    """The search for starting centroids in a sample."""

    sample: Sample
    distance: Distance
    rng: np.random.Generator

    def lay_out(self, centroids: Array) -> Layout:
        """Return the layout of some centroids."""
        squared = self.sample.squared_distances(self.distance, centroids)
        nearest = squared.min(axis=0)
        owners = (squared == nearest) * self.sample.weights
        return Layout(centroids, squared, nearest, owners)

    def cap(self, nearest: Array, cap: Cap) -> float:
        """Return the value of a cap, which points on a centroid do not lower."""
        weights = self.sample.tempered
        apart = nearest > 1e-26 * self.sample.lifted[-1]
        if apart.all():
            return cap(nearest, weights)
        return cap(nearest[apart], weights[apart]) if apart.any() else LEAST_WIDTH

    def measure(self, layout: Layout, limit: float) -> tuple[Array, Array]:
        """Return each cluster's mean squared distance and mass, within a limit."""
        sample = self.sample
        inside = (layout.nearest <= limit) * sample.tempered
        owners = layout.squared_distances == layout.nearest
        masses, inertia = owners @ inside, owners @ (layout.nearest * inside)
        typical = inertia.sum() / masses.sum() if inertia.any() else sample.spread**2
        return self.to_widths(inertia, masses, typical), masses

    def to_widths(self, inertia: Array, masses: Array, typical: Array | float) -> Array:
        """Return mean squared distances that a lone point or a grid cannot make 0."""
        prior = self.sample.tempered.min() / 10
        widths = (inertia + prior * typical) / (masses + prior)
        is_euclidean = isinstance(self.distance, Euclidean | ExactEuclidean)
        return np.maximum(widths, is_euclidean * self.sample.resolution + LEAST_WIDTH)

    def pick_at_random(self, n_clusters: int) -> Array:
        """Return distinct points of the sample."""
        odds = self.sample.weights / self.sample.weights.sum()
        return self.points(self.rng.choice(len(odds), n_clusters, False, odds))

    def pick_apart(self, n_clusters: int, cap: Cap | None) -> Array:
        """Return points chosen by greedy k-means++, on capped costs or not."""
        sample = self.sample
        if cap is None:
            chosen = [self.draw(sample.weights, 1)[0]]
        else:
            middle = (sample.median - sample.origin)[None]
            chosen = [sample.squared_distances(self.distance, middle).argmin()]
        nearest = self.from_points(np.array(chosen))[0]
        for _ in range(1, n_clusters):
            nearest[chosen] = 0
            costs = np.minimum(nearest, self.cap(nearest, cap) if cap else np.inf)
            candidates = self.draw(costs * sample.weights, _N_CANDIDATES // 2)
            squared = self.from_points(candidates)
            totals = np.minimum(squared, costs) @ sample.weights
            if cap is not None:
                # A point that only serves itself is an outlier, not a cluster.
                totals += costs[candidates] * sample.weights.min()
            best = totals.argmin()
            chosen.append(candidates[best])
            nearest = np.minimum(nearest, squared[best])
        return self.points(np.array(chosen))

    def settle(self, layout: Layout, cap: Cap, max_steps: int = 10) -> Layout:
        """Take Lloyd steps that ignore the points beyond the cap."""
        for _ in range(max_steps):
            limit = self.cap(layout.nearest, cap)
            before = self._cost(layout, limit)
            layout = self._move(layout, limit)
            if self._cost(layout, limit) >= before * (1 - 2e-3):
                break
        return layout

    def search(self, layout: Layout, cap: Cap) -> Layout:
        """Settle, then move centroids from where they are least to most needed."""
        layout = self.settle(layout, cap)
        n_clusters = len(layout.centroids)
        if not 1 < n_clusters < len(layout.nearest):
            return layout
        n_failures = 0
        for _ in range(min(10 + n_clusters, 100)):
            limit = self.cap(layout.nearest, cap)
            trial = self._move(self._move(self._swap(layout, limit), limit), limit)
            gain = 1 - self._cost(trial, limit) / max(
                self._cost(layout, limit), LEAST_WIDTH
            )
            if gain > 0:
                layout = self.settle(trial, cap)
            n_failures = 0 if gain > 0.05 / n_clusters else n_failures + 1
            if n_failures > min(1 + n_clusters // 8, 8):
                break
        return layout

    def points(self, indices: Array) -> Array:
        """Return some points of the sample, as centroids."""
        return self.sample.lifted[:-2, indices].T

    def from_points(self, indices: Array) -> Array:
        """Return the squared distances from some points of the sample to all."""
        return self.sample.squared_distances(self.distance, self.points(indices))

    def draw(self, odds: Array, size: int) -> Array:
        """Draw indices in proportion to odds, one in each of equal strata."""
        bounds = np.cumsum(odds)
        targets = (np.arange(size) + self.rng.random(size)) * (bounds[-1] / size)
        return np.searchsorted(bounds[:-1], targets, side="right")

    def _cost(self, layout: Layout, limit: float) -> float:
        """Return the capped squared error, a cluster of one point counting as none."""
        weights = self.sample.weights
        unit = weights.min()
        n_lone = np.count_nonzero(layout.owners @ (layout.nearest <= limit) <= unit)
        return float(
            np.minimum(layout.nearest, limit) @ weights + n_lone * unit * limit
        )

    def _move(self, layout: Layout, limit: float) -> Layout:
        sums = (layout.owners * (layout.nearest <= limit)) @ self.sample.lifted[:-1].T
        totals, masses = sums[:, :-1], sums[:, -1:]
        centroids = layout.centroids.copy()
        return self.lay_out(np.divide(totals, masses, out=centroids, where=masses > 0))

    def _swap(self, layout: Layout, limit: float) -> Layout:
        """Make the cheapest exchange of a centroid for a point of another cluster."""
        weights = self.sample.weights
        costs = np.minimum(layout.nearest, limit)
        others = np.where(layout.owners > 0, limit, layout.squared_distances)
        fallbacks = np.minimum(others.min(axis=0), limit)
        candidates = self.draw(costs * weights, _N_CANDIDATES)
        squared = self.from_points(candidates)
        if_kept = np.minimum(squared, costs)
        if_removed = np.minimum(squared, fallbacks, out=squared)
        totals = if_kept @ weights + costs[candidates] * weights.min()
        totals = totals[:, None] + (if_removed - if_kept) @ layout.owners.T
        totals[layout.owners[:, candidates].T > 0] = np.inf
        candidate, removed = np.unravel_index(totals.argmin(), totals.shape)
        centroids = layout.centroids.copy()
        centroids[removed] = self.points(candidates[candidate])
        return self.lay_out(centroids)

"""K-means on a capped squared error, which far points cannot sway.

Centroids here are relative to the origin of the subsample.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Distance, Euclidean, ExactEuclidean
from gemseo_clustering.engine.initialization.assignment import Assignment
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.initialization.swaps import (
    choose_additions,
    choose_swap,
    search_swaps,
)
from gemseo_clustering.engine.statistics import (
    ROUNDING,
    TINY,
    median_and_deviation,
    quantile,
)

Cap = Callable[[Array, Array], float]
"""From squared distances and their weights to the most that a point may cost."""

_FAR = 4
"""How many times a usual distance to the centroids makes a far outlier."""

_N_CANDIDATES = 16
"""The least number of points among which a swap chooses a new centroid."""

_MAX_BATCH = 24
"""The most centroids that are picked at once, so that the work stays in the cache."""

_MAX_LLOYD_STEPS = 10

_LLOYD_TOLERANCE = 2e-3
"""The relative fall of the error under which Lloyd's steps end."""

_CLEAR_GAIN = 0.05
"""The share of one cluster's error that a swap must save for the search to go on."""


def loose_cap(squared_distances: Array, weights: Array) -> float:
    """Return a cap that only far outliers reach, from the 90% quantile."""
    return _FAR**2 * float(quantile(squared_distances, weights, 0.9))


def tight_cap(squared_distances: Array, weights: Array) -> float:
    """Return a cap that noise reaches: the median distance plus 3 MAD, squared."""
    median, deviation = median_and_deviation(np.sqrt(squared_distances), weights)
    return (median + max(3 * deviation, 0.1 * median)) ** 2


def core_cap(squared_distances: Array, weights: Array) -> float:
    """Return a cap under which a point is too near a centroid to be noise."""
    return 2 * tight_cap(squared_distances, weights)


@dataclass(frozen=True)
class KMeans:
    """The steps of k-means on a subsample, where a point beyond a cap is ignored."""

    subsample: Subsample
    distance: Distance
    rng: np.random.Generator

    @property
    def is_euclidean(self) -> bool:
        """Whether the distance is the Euclidean one, however it is computed."""
        return isinstance(self.distance, Euclidean | ExactEuclidean)

    def with_distance(self, distance: Distance | None) -> KMeans:
        """Return the same k-means under another distance, if one is given."""
        return replace(self, distance=distance) if distance else self

    def assign(self, centroids: Array) -> Assignment:
        """Give each point to its nearest centroid."""
        return Assignment.create(self.subsample, self.distance, centroids)

    def find_cores(self, assignment: Assignment) -> Array:
        """Return whether each point is too near a centroid to be noise."""
        return assignment.nearest <= self.compute_cap(assignment.nearest, core_cap)

    def find_members(self, assignment: Assignment) -> Array:
        """Return the cores, widened where a cluster is wider than the others."""
        nearest, weights = assignment.nearest, self.subsample.clipped_weights
        kept = self.find_cores(assignment)
        for cluster in np.unique(assignment.labels[~kept]):
            own = np.flatnonzero(assignment.labels == cluster)
            kept[own] |= nearest[own] <= core_cap(nearest[own], weights[own])
        return kept

    def compute_cap(self, nearest: Array, cap: Cap = loose_cap) -> float:
        """Return the value of a cap, which points on a centroid do not lower."""
        weights = self.subsample.clipped_weights
        apart = nearest > ROUNDING**2 * self.subsample.lifted[-1]
        if apart.all():
            return cap(nearest, weights)
        return cap(nearest[apart], weights[apart]) if apart.any() else TINY

    def find_near(self, assignment: Assignment) -> Array:
        """Return whether each point is under the loose cap, or its cluster's own."""
        labels, nearest = assignment.labels, assignment.nearest
        near = nearest <= self.compute_cap(nearest)
        # A cluster may be so much wider than the others that it passes their cap.
        for cluster in np.unique(labels[~near]):
            members = labels == cluster
            near |= members & (nearest <= _FAR**2 * np.median(nearest[members]))
        return near

    def measure(self, assignment: Assignment, kept: Array) -> tuple[Array, Array]:
        """Return each cluster's mean squared distance and mass, over some points."""
        subsample = self.subsample
        inside = kept * subsample.clipped_weights
        masses = assignment.sum_by_cluster(inside)
        inertia = assignment.sum_by_cluster(inside * assignment.nearest)
        pooled = inertia.sum() / masses.sum() if inertia.any() else subsample.spread**2
        return self.average_inertia(inertia, masses, pooled), masses

    def average_inertia(
        self, inertia: Array, masses: Array, prior: Array | float
    ) -> Array:
        """Return mean squared distances that a lone point or a grid cannot make 0."""
        prior_mass = self.subsample.prior_mass
        means = (inertia + prior_mass * prior) / (masses + prior_mass)
        return np.maximum(
            means, self.is_euclidean * self.subsample.grid_variance + TINY
        )

    def pick_at_random(self, n_clusters: int) -> Assignment:
        """Take distinct points of the subsample as centroids."""
        odds = self.subsample.weights / self.subsample.weights.sum()
        chosen = self.rng.choice(len(odds), n_clusters, replace=False, p=odds)
        return self.assign(self.get_points(chosen))

    def pick_apart(self, n_clusters: int, is_robust: bool = True) -> Assignment:
        """Take points as centroids, by greedy k-means++.

        See Arthur and Vassilvitskii, Symposium on Discrete Algorithms, 2007.

        Args:
            n_clusters: The number of points to take.
            is_robust: Whether to start from the median, and to cap the costs.
        """
        subsample, weights = self.subsample, self.subsample.weights
        if is_robust:
            median = (subsample.median - subsample.origin)[None]
            chosen = [subsample.squared_distances(self.distance, median).argmin()]
        else:
            chosen = [self.draw(weights, 1)[0]]
        nearest = self.measure_from(np.array(chosen))[0]
        while len(chosen) < n_clusters:
            nearest[chosen] = 0
            limit = self.compute_cap(nearest) if is_robust else np.inf
            costs = np.minimum(nearest, limit)
            # Many centroids are picked in batches, which share one matrix product.
            batch = min(1 + len(chosen) // 8, _MAX_BATCH)
            candidates = self.draw(costs * weights, 4 + 4 * batch)
            # The last clusters to be served hold few of the candidates.
            n_picks = min(batch, 1 + (n_clusters - len(chosen)) // 4)
            squared = self.measure_from(candidates)
            # A point that only serves itself is an outlier, not a cluster.
            errors = is_robust * weights.min() * costs[candidates]
            for best in choose_additions(squared, costs, weights, errors, n_picks):
                chosen.append(candidates[best])
                nearest = np.minimum(nearest, squared[best])
        return self.assign(self.get_points(np.array(chosen)))

    def run_lloyd(self, assignment: Assignment, cap: Cap = loose_cap) -> Assignment:
        """Take Lloyd's steps until the capped error nearly stops falling."""
        for _ in range(_MAX_LLOYD_STEPS):
            limit = self.compute_cap(assignment.nearest, cap)
            before = self._compute_error(assignment, limit)
            assignment = self.step(assignment, limit)
            if self._compute_error(assignment, limit) >= before * (
                1 - _LLOYD_TOLERANCE
            ):
                break
        return assignment

    def search(self, start: Assignment, cap: Cap = loose_cap) -> Assignment:
        """Run Lloyd's steps, then leave their local optimum by swaps."""
        n_clusters, n_points = len(start.centroids), len(start.labels)
        weights = self.subsample.weights

        def try_swap(current: Assignment) -> tuple[Assignment, bool]:
            limit = self.compute_cap(current.nearest, cap)
            odds = np.minimum(current.nearest, limit) * weights
            candidates = self.draw(odds, max(_N_CANDIDATES, n_clusters // 8))
            swap = choose_swap(
                current, self.measure_from(candidates), candidates, limit, weights
            )
            before = max(self._compute_error(current, limit), TINY)
            # Lloyd's steps may halve the loss, double the gain and center the newcomer.
            if swap.loss > 4 * max(swap.gain, 0) + before / n_clusters:
                return current, False
            centroids = current.centroids.copy()
            centroids[swap.removed] = self.get_points(candidates[swap.added])
            trial = self.step(self.step(current.move(centroids), limit), limit)
            gain = 1 - self._compute_error(trial, limit) / before
            kept = self.run_lloyd(trial, cap) if gain > 0 else current
            return kept, gain > _CLEAR_GAIN / n_clusters

        settled = self.run_lloyd(start, cap)
        if n_clusters >= n_points:
            return settled
        return search_swaps(settled, n_clusters, try_swap, min(1 + n_clusters // 8, 8))

    def get_points(self, positions: Array) -> Array:
        """Return some points of the subsample, as centroids."""
        return self.subsample.columns[:, positions].T

    def measure_from(self, positions: Array) -> Array:
        """Return the squared distances from some points of the subsample to all."""
        centroids = self.get_points(positions)
        return self.subsample.squared_distances(self.distance, centroids)

    def draw(self, odds: Array, size: int = _N_CANDIDATES) -> Array:
        """Draw positions in proportion to their odds, by stratified sampling."""
        bounds = np.cumsum(odds)
        targets = (np.arange(size) + self.rng.random(size)) * (bounds[-1] / size)
        return np.searchsorted(bounds[:-1], targets, side="right")

    def _compute_error(self, assignment: Assignment, limit: float) -> float:
        """Return the capped squared error; a cluster of one point costs the cap."""
        weights, nearest = self.subsample.weights, assignment.nearest
        unit = weights.min()
        masses = assignment.sum_by_cluster(weights * (nearest <= limit))
        n_alone = np.count_nonzero(masses <= unit)
        return float(np.minimum(nearest, limit) @ weights + n_alone * unit * limit)

    def step(self, assignment: Assignment, limit: float) -> Assignment:
        """Move each centroid to the mean of its points within the limit."""
        weights = self.subsample.weights * (assignment.nearest <= limit)
        members = assignment.weigh_members(weights)
        return assignment.move(self.compute_means(members, assignment.centroids))

    def compute_means(self, weights: Array, if_empty: Array) -> Array:
        """Return the mean of the points under each row of weights."""
        sums = weights @ self.subsample.rows
        totals, masses = sums[:, :-1], sums[:, -1:]
        return np.divide(totals, masses, out=if_empty.copy(), where=masses > 0)

"""The few thousand points that stand for the data while a fit makes its choices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array, Sums, lift
from gemseo_clustering.engine.backends.process_group import ProcessGroup
from gemseo_clustering.engine.backends.sweep import NumpySweep, Shard
from gemseo_clustering.engine.backends.threads import block_size, map_on_threads, split
from gemseo_clustering.engine.distances import Distance
from gemseo_clustering.engine.statistics import ROUNDING, is_constant, quantile

_MAX_SIZE = 10_000
"""The most points, as a start takes memory in their product with the clusters."""

_MAX_WEIGHT_SHARE = 0.01
"""The most that one point weighs in a measure of spread."""

_MAX_LEVELS = 16
"""The most values that a discrete variable takes."""

_FARTHEST = 1e50
"""The magnitude to which scaled values are clipped, to keep their squares finite."""


@dataclass(frozen=True)
class Subsample:
    """Distinct points, shaped ``(points, variables)``, and their weights."""

    points: Array
    weights: Array

    share: float = 1.0
    """The share of the rows of the data that were drawn."""

    n_rows: float = np.inf
    """Kish's effective number of the rows that were drawn, repeats included."""

    is_centered: bool = True
    """Whether :attr:`origin` is the median, rather than zero."""

    @classmethod
    def draw(
        cls,
        shard: Shard,
        group: ProcessGroup,
        n_clusters: int,
        rng: np.random.Generator,
    ) -> Self:
        """Draw the same subsample in every process, however the rows are shared out.

        Args:
            shard: The rows of this process.
            group: The processes.
            n_clusters: The most clusters to look for. The subsample has that many
                distinct points, unless the data has fewer.
            rng: The source of randomness, in the same state in every process.
        """
        # With fewer points for each, some clusters would have too few to be seen.
        most = np.clip(20 * n_clusters, 4096, _MAX_SIZE)
        size = int(np.clip(100 * n_clusters, 2048, most))
        points, weights = shard
        mass = len(points) if weights is None else weights.sum()
        counts, masses = group.gather(np.array([len(points), mass], dtype=float)).T
        if not masses.sum() > 0:
            msg = "There is no sample to learn from: the data is empty or weighs zero."
            raise ValueError(msg)
        every_row = slice(0, len(points))
        if counts.sum() <= size:
            points, weights = group.concatenate(points, shard.weights_of(every_row))
            n_rows = float(1 / ((weights / weights.sum()) ** 2).sum())
            return cls(*_merge_repeats(points, weights), n_rows=n_rows)
        # Stratified sampling: one draw in each equal part of the cumulative weight.
        edges = np.linspace(0, masses.sum(), size + 1)
        if weights is None:
            # A row in two parts could be drawn twice.
            edges = edges.round()
        rows = edges[:-1] + np.diff(edges) * rng.random(size)
        rows -= masses[: group.rank].sum()
        rows = rows[(rows >= 0) & (rows < mass)]
        if weights is not None:
            rows = np.searchsorted(np.cumsum(weights)[:-1], rows, side="right")
        empty = cls(points[:0], np.empty(0), size / counts.sum(), n_rows=size)
        subsample = empty.extend(points[rows.astype(int)], group)
        if len(subsample.points) < n_clusters:
            # Rare rows among many repeats: look for them in all the data.
            distinct, _ = _merge_repeats(points, shard.weights_of(every_row))
            return subsample.extend(distinct[:n_clusters], group)
        return subsample

    def extend(self, points: Array, group: ProcessGroup) -> Self:
        """Return the subsample with more points from each process, of weight 1."""
        points, weights = group.concatenate(points, np.ones(len(points)))
        points, weights = _merge_repeats(
            np.vstack([self.points, points]), np.hstack([self.weights, weights])
        )
        return replace(self, points=points, weights=weights)

    @cached_property
    def median(self) -> Array:
        """The median of each variable."""
        return quantile(self.points.T, self.weights, 0.5)

    @cached_property
    def origin(self) -> Array:
        """The point that is subtracted from the data."""
        return self.median if self.is_centered else np.zeros_like(self.median)

    @cached_property
    def lifted(self) -> Array:
        """The points as :func:`.lift` lays them out."""
        return lift(self.points, self.origin)

    @property
    def columns(self) -> Array:
        """The points minus the origin, shaped ``(variables, points)``."""
        return self.lifted[:-2]

    @cached_property
    def rows(self) -> Array:
        """The points minus the origin, each in a row that ends with a one."""
        return np.ascontiguousarray(self.lifted[:-1].T)

    def scale_columns(self, scales: Array, variables: Array) -> Array:
        """Return the :attr:`columns` of some variables, divided by their scales."""
        scales = scales[variables, None]
        limits = _FARTHEST * scales
        return self.columns[variables].clip(-limits, limits) / scales

    @cached_property
    def spread(self) -> float:
        """The median distance from a point to the median."""
        radii = np.linalg.norm(self.points - self.median, axis=1)
        apart = radii > 0
        if not apart.any():
            return 1.0
        return float(quantile(radii[apart], self.clipped_weights[apart], 0.5))

    @cached_property
    def varies(self) -> Array:
        """Whether each variable is other than constant."""
        return ~is_constant(np.ptp(self.columns, axis=1), self.median)

    @property
    def n_variables(self) -> int:
        """The number of variables that vary, or 1."""
        return max(int(self.varies.sum()), 1)

    @cached_property
    def scales(self) -> Array:
        """The typical deviation of each variable from its median; 0 if constant."""
        deviations = np.abs(self.points - self.median).T
        typical, largest = quantile(deviations, self.weights, 0.75), deviations.max(1)
        is_negligible = is_constant(typical, self.median) | (
            typical * _FARTHEST < largest
        )
        return np.where(is_negligible, largest, typical) * self.varies

    @cached_property
    def clipped_weights(self) -> Array:
        """The weights to measure spreads with, so that repeats cannot make them 0."""
        weights = np.maximum(self.weights / self.weights.max(), ROUNDING)
        share = max(_MAX_WEIGHT_SHARE, 3 / len(weights))
        for _ in range(3):
            weights = np.minimum(weights, share * weights.sum())
        return weights

    @cached_property
    def prior_mass(self) -> float:
        """A tenth of the lightest point, which keeps an empty cluster defined."""
        return float(self.clipped_weights.min()) / 10

    @cached_property
    def level_gaps(self) -> Array:
        """The least gap between the values of each discrete variable, else 0."""
        gaps = np.zeros(self.points.shape[1])
        most = min(_MAX_LEVELS, self.n_rows / 4)
        # The first rows rule out most variables at little cost.
        firsts = np.sort(self.points[: 2 * _MAX_LEVELS], axis=0)
        for k in np.flatnonzero((firsts[1:] > firsts[:-1]).sum(axis=0) < most):
            levels = np.unique(self.points[:, k])
            if 1 < len(levels) <= most:
                gaps[k] = np.diff(levels).min()
        return gaps

    @cached_property
    def grid_variance(self) -> float:
        """The least mean squared distance of a cluster, if all variables are discrete.

        A Gaussian any narrower would give one point of the grid a probability above 1.
        """
        gaps = self.level_gaps[self.varies]
        return len(gaps) * float(gaps.min()) ** 2 / (2 * np.pi) if len(gaps) else 0

    @property
    def effective_size(self) -> float:
        """The number of independent points; only discrete data repeats by chance."""
        return self.n_rows if self.grid_variance else min(self.n_rows, len(self.points))

    @cached_property
    def sweep(self) -> NumpySweep:
        """The sweep over the points."""
        return NumpySweep(Shard(self.points, self.weights), self.origin)

    def sum_up(self, distance: Distance, centered: Array, weights: Array) -> Sums:
        """Return the sums under given weights, shaped ``(clusters, points)``."""
        squared = self.squared_distances(distance, centered)
        moments = distance.moments(np, self.lifted, centered, squared, weights)
        return distance.add_prior(Sums(*moments, np.zeros(()), self.weights.sum()))

    def squared_distances(self, distance: Distance, centered: Array) -> Array:
        """Return the squared distances, shaped ``(centroids, points)``."""
        width = distance.count_temporaries(len(self.origin), len(centered))
        blocks = split(len(self.points), block_size(width))
        if len(blocks) == 1:
            return distance.squared(np, self.lifted, centered)
        squared = np.empty((len(centered), len(self.points)))

        def fill(points: slice) -> None:
            squared[:, points] = distance.squared(np, self.lifted[:, points], centered)

        map_on_threads(fill, blocks, len(self.points) * width)
        return squared


def _merge_repeats(points: Array, weights: Array) -> tuple[Array, Array]:
    """Return each point of positive weight once, with the total of its weights."""
    if not weights.all():
        points, weights = points[weights > 0], weights[weights > 0]
    if len(np.unique(points[:, :1])) == len(points):
        return points, weights
    # Adding zero makes -0.0 and 0.0 the same bytes.
    rows = np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}").ravel()
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return points[first[order]], np.bincount(inverse, weights)[order]

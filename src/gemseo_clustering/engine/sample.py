"""The few thousand points that stand for the data while a fit makes its choices."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array, lift
from gemseo_clustering.engine.distances import Distance, Euclidean
from gemseo_clustering.engine.sweep import Shard
from gemseo_clustering.engine.team import Team
from gemseo_clustering.engine.threads import split


def quantile(values: Array, weights: Array, level: float) -> Array:
    """Return the least value with this share of the weight at or below it, by row."""
    if weights.min() == weights.max():
        rank = max(int(np.ceil(level * len(weights) - 1e-9)) - 1, 0)
        return np.partition(values, rank)[..., rank]
    return np.quantile(values, level, axis=-1, weights=weights, method="inverted_cdf")


def median_and_deviation(values: Array, weights: Array) -> tuple[float, float]:
    """Return the median, and the median absolute deviation from it."""
    median = float(quantile(values, weights, 0.5))
    return median, float(quantile(np.abs(values - median), weights, 0.5))


@dataclass(frozen=True)
class Sample:
    """Distinct points and their weights."""

    points: Array
    weights: Array

    is_whole: bool = True
    """Whether the points are all of the data."""

    n_rows: float = np.inf
    """How many rows of equal weight would tell as much as those that were drawn."""

    is_centered: bool = True
    """Whether :attr:`origin` is the median, rather than zero."""

    @classmethod
    def draw(
        cls,
        shard: Shard,
        team: Team,
        size: int,
        n_distinct: int,
        rng: np.random.Generator,
    ) -> Self:
        """Draw the same sample in every process, however the rows are shared out.

        Args:
            shard: The rows of this process.
            team: The processes.
            size: The number of rows to draw, if there are more.
            n_distinct: The number of distinct points to include, if there are as many.
            rng: The source of randomness, in the same state in every process.
        """
        points, weights = shard
        mass = len(points) if weights is None else weights.sum()
        counts, masses = team.gather(np.array([len(points), mass], dtype=float)).T
        if not masses.sum() > 0:
            msg = "There is no sample to learn from: the data is empty or weighs zero."
            raise ValueError(msg)
        if counts.sum() <= size:
            rows = _pool(points, shard.weights_of(slice(0, len(points))), team)
            n_rows = float(1 / ((rows[1] / rows[1].sum()) ** 2).sum())
            return cls(*_merge_repeats(*rows), n_rows=n_rows)
        # One draw in each of equal strata of the cumulative weight.
        targets = (np.arange(size) + rng.random(size)) * (masses.sum() / size)
        targets -= masses[: team.rank].sum()
        targets = targets[(targets >= 0) & (targets < mass)]
        if weights is not None:
            targets = np.searchsorted(np.cumsum(weights)[:-1], targets, side="right")
        drawn = _merge_repeats(
            *_pool(points[targets.astype(int)], np.ones(len(targets)), team)
        )
        if len(drawn[0]) < n_distinct:
            # Rare rows among many repeats: look for them in all the data.
            rare = _merge_repeats(points, shard.weights_of(slice(0, len(points))))
            rare = _pool(rare[0][:n_distinct], np.ones(len(rare[0][:n_distinct])), team)
            drawn = _merge_repeats(
                np.vstack([drawn[0], rare[0]]), np.hstack([drawn[1], rare[1]])
            )
        return cls(*drawn, is_whole=False, n_rows=size)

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

    @cached_property
    def spread(self) -> float:
        """The typical distance from a point to the median."""
        radii = np.linalg.norm(self.points - self.median, axis=1)
        apart = radii > 0
        if not apart.any():
            return 1.0
        return float(quantile(radii[apart], self.tempered[apart], 0.5))

    @cached_property
    def varies(self) -> Array:
        """Whether each variable varies by more than rounding errors."""
        rounding = 4 * np.spacing(np.abs(self.median)) + 1e-120
        return np.ptp(self.lifted[:-2], axis=1) > rounding

    @property
    def n_variables(self) -> int:
        """The number of variables that vary, or 1."""
        return max(int(self.varies.sum()), 1)

    @cached_property
    def scales(self) -> Array:
        """The typical deviation of each variable, or 0 for a constant one."""
        deviations = np.abs(self.points - self.median).T
        scales, largest = (
            quantile(deviations, self.weights, 0.75),
            deviations.max(axis=1),
        )
        rounding = 4 * np.spacing(np.abs(self.median)) + 1e-40 * largest
        return np.where(scales > rounding, scales, largest) * self.varies

    @cached_property
    def tempered(self) -> Array:
        """The weights to measure spreads with: a heap of repeats would make them 0."""
        weights = np.maximum(self.weights / self.weights.max(), 1e-12)
        for _ in range(3):
            weights = np.minimum(weights, max(0.01, 3 / len(weights)) * weights.sum())
        return weights

    @cached_property
    def steps(self) -> Array:
        """The gap between the levels of each discrete variable, else 0."""
        steps = np.zeros(self.points.shape[1])
        most = min(16, self.n_rows / 4)
        firsts = np.sort(self.points[:32], axis=0)
        for k in np.flatnonzero((firsts[1:] > firsts[:-1]).sum(axis=0) < most):
            levels = np.unique(self.points[:, k])
            if 1 < len(levels) <= most:
                steps[k] = np.diff(levels).min()
        return steps

    @cached_property
    def resolution(self) -> float:
        """The squared distance that rounding hides, if every variable is discrete."""
        steps = self.steps[self.varies]
        return len(steps) * float(steps.min()) ** 2 / (2 * np.pi) if len(steps) else 0

    @property
    def effective_size(self) -> float:
        """The number of independent points; only discrete data repeats by chance."""
        return self.n_rows if self.resolution else min(self.n_rows, len(self.points))

    def squared_distances(self, distance: Distance, centered: Array) -> Array:
        """Return the squared distances from centered centroids to the points."""
        if isinstance(distance, Euclidean):
            return distance.squared(np, self.lifted, centered)
        # The other distances hold one difference by centroid, variable and point.
        blocks = split(len(self.points), max(2**17 // centered.size, 16))
        return np.hstack(
            [distance.squared(np, self.lifted[:, rows], centered) for rows in blocks]
        )


def _pool(points: Array, weights: Array, team: Team) -> tuple[Array, Array]:
    """Return the weighted points of all the processes, in their order."""
    counts = team.gather(np.array([len(points)]))[:, 0]
    table = np.zeros((counts.sum(), points.shape[1] + 1))
    mine = table[counts[: team.rank].sum() :][: len(points)]
    mine[:, :-1], mine[:, -1] = points, weights
    table = team.add(table)
    return table[:, :-1], table[:, -1]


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

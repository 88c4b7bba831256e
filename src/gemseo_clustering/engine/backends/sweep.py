"""The sweep: one pass over the data, block by block, down to sums by cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array, Namespace, Sums, lift
from gemseo_clustering.engine.backends.threads import count_cores, map_on_threads, split
from gemseo_clustering.engine.distances import Distance
from gemseo_clustering.engine.rules import Rule

Sweep = Callable[[Array, Rule, Distance], Sums]
"""From centroids, a rule and a distance to the sums over some data."""


def sum_block(
    xp: Namespace,
    lifted: Array,
    sample_weights: Array,
    centroids: Array,
    rule: Rule,
    distance: Distance,
) -> Sums:
    """Return the sums over one block of samples."""
    squared_distances = distance.squared(xp, lifted, centroids)
    weights, penalties = rule.weigh(xp, squared_distances)
    moments = distance.moments(
        xp, lifted, centroids, squared_distances, weights * sample_weights
    )
    return Sums(*moments, (penalties * sample_weights).sum(), sample_weights.sum())


def add_sums(terms: Iterable[Sums]) -> Sums:
    """Return the total of several sums, in float64."""
    fields = zip(*terms, strict=True)
    return Sums(*(np.add.reduce(field, dtype=float) for field in fields))


def block_size(n_variables: int, n_clusters: int) -> int:
    """Return how many samples NumPy should take at once to work within the cache."""
    return int(np.clip(2**16 // (n_clusters + n_variables // 2), 64, 8192))


class Shard(NamedTuple):
    """The rows that one process holds."""

    points: Array
    weights: Array | None

    def delete(self, rows: Array) -> Shard:
        """Return the shard without some rows."""
        weights = None if self.weights is None else np.delete(self.weights, rows)
        return Shard(np.delete(self.points, rows, axis=0), weights)

    def weights_of(self, rows: slice) -> Array:
        """Return the weights of consecutive rows."""
        if self.weights is None:
            return np.ones(rows.stop - rows.start)
        return self.weights[rows]


class NumpySweep:
    """The sweep in NumPy, which has nothing to import or compile."""

    def __init__(
        self, shard: Shard, origin: Array, n_clusters: int, dtype: str = "float64"
    ) -> None:
        n_samples, n_variables = shard.points.shape
        self._dtype = dtype
        self._blocks = [
            (
                lift(shard.points[rows], origin).astype(dtype, copy=False),
                shard.weights_of(rows).astype(dtype, copy=False),
            )
            for rows in split(n_samples, block_size(n_variables, n_clusters))
        ]

    def __call__(self, centroids: Array, rule: Rule, distance: Distance) -> Sums:
        """Return the sums over all the samples, for centered centroids."""
        centroids = centroids.astype(self._dtype, copy=False)

        def sum_blocks(blocks: slice) -> Sums:
            return add_sums(
                sum_block(np, lifted, weights, centroids, rule, distance)
                for lifted, weights in self._blocks[blocks]
            )

        n_blocks = len(self._blocks)
        if n_blocks == 1:
            return sum_block(np, *self._blocks[0], centroids, rule, distance)
        n_threads = min(count_cores(), -(-n_blocks // 16))
        return add_sums(
            map_on_threads(sum_blocks, split(n_blocks, n_blocks, n_threads))
        )

"""The sweep: one pass over the data, block by block, down to sums by cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array, Namespace, Sums, lift
from gemseo_clustering.engine.backends.threads import (
    block_size,
    count_cores,
    map_on_threads,
    split,
)
from gemseo_clustering.engine.distances import Distance
from gemseo_clustering.engine.rules import Rule
from gemseo_clustering.engine.scaled_rows import MAX_COPIED_VALUES

Sweep = Callable[[Array, Rule, Distance], Sums]
"""From centroids, a rule and a distance to the sums over some data."""

Loader = Callable[[], tuple[Array, Array]]
"""What returns a piece of the data, lifted, and its weights."""

_MIN_PIECE_SIZE = 5000
"""The number of samples from which they are shared among threads."""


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
    total = sample_weights.sum()
    penalty = 0 * total if penalties is None else (penalties * sample_weights).sum()
    return Sums(*moments, penalty, total)


def add_sums(terms: Iterable[Sums]) -> Sums:
    """Return the total of several sums, in float64."""
    terms = iter(terms)
    totals = [np.array(field, dtype=float) for field in next(terms)]
    for sums in terms:
        for total, field in zip(totals, sums, strict=True):
            total += field
    return Sums(*totals)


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
    """The sweep in NumPy, which has nothing to import or compile.

    A frugal one lifts the points again at each pass, rather than keep a large copy.
    """

    def __init__(
        self, shard: Shard, origin: Array, dtype: str = "float64", frugal: bool = False
    ) -> None:
        def load(rows: slice) -> tuple[Array, Array]:
            lifted = lift(shard.points[rows], origin).astype(dtype, copy=False)
            return lifted, shard.weights_of(rows).astype(dtype, copy=False)

        self._dtype, self._n_samples = dtype, len(shard.points)
        n_workers = min(self._n_samples // _MIN_PIECE_SIZE + 1, count_cores())
        pieces = split(self._n_samples, block_size(len(origin)), n_workers)
        self._loaders: list[Loader] = [partial(load, rows) for rows in pieces]
        if not frugal or self._n_samples * len(origin) <= MAX_COPIED_VALUES:
            self._loaders = [cache(loader) for loader in self._loaders]

    def __call__(self, centroids: Array, rule: Rule, distance: Distance) -> Sums:
        """Return the sums over all the samples, for centered centroids."""
        centroids = centroids.astype(self._dtype, copy=False)
        width = distance.count_temporaries(*centroids.shape[::-1])
        # Twice what fits the cache, or the threads would mostly wait for Python's lock.
        size = block_size(width // 2)

        def sum_piece(load: Loader) -> Sums:
            lifted, weights = load()
            return add_sums(
                sum_block(np, lifted[:, rows], weights[rows], centroids, rule, distance)
                for rows in split(len(weights), size)
            )

        work = self._n_samples * width
        return add_sums(map_on_threads(sum_piece, self._loaders, work))

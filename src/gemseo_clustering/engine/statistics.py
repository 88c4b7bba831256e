"""Robust statistics, and the tolerances that the whole package shares."""

from __future__ import annotations

import math

import numpy as np

from gemseo_clustering.engine.arrays import Array, Namespace, overwrite
from gemseo_clustering.engine.backends.threads import block_size, map_on_threads
from gemseo_clustering.engine.scaled_rows import ScaledRows

TINY = 1e-280
"""What stands for a zero that would be divided by, such as a mass or a variance."""

ROUNDING = 1e-12
"""The relative difference up to which two computed numbers are taken to be equal."""

MIN_VARIANCE_RATIO = 1e-10
"""The least variance along an axis, relative to the largest.

It gives a flat cluster a thickness, so that its covariance has an inverse.
"""

MAD_TO_STD = 1.4826
"""The standard deviation of a Gaussian over its median absolute deviation."""

_MIN_LOG_ODDS = -50.0
"""The log-odds at which a probability is 0; smaller ones are slow to compute with."""


def is_constant(spread: Array | float, magnitude: Array | float) -> Array:
    """Return whether variables of some spread and magnitude vary by rounding alone."""
    return np.less_equal(spread, ROUNDING * np.abs(magnitude) + TINY**0.5)


def find_range(values: Array) -> tuple[float, float]:
    """Return the least and the greatest of some numbers, which are NaN if one is."""

    def find_in_block(block: Array) -> tuple[float, float]:
        return block.min(initial=np.inf), block.max(initial=-np.inf)

    if isinstance(values, ScaledRows):
        return find_in_block(values.extremes)
    if values.size <= block_size(1) or not values.flags.forc:
        return find_in_block(values)
    # In blocks, the second pass is over the cache.
    flat = values.ravel(order="K")
    blocks = np.array_split(flat, flat.size // (4 * block_size(1)) + 1)
    return find_in_block(np.array(map_on_threads(find_in_block, blocks, flat.size)))


def quantile(values: Array, weights: Array, level: float) -> Array:
    """Return the least value with this share of the weight at or below it, by row."""
    if weights.min() == weights.max():
        rank = max(int(np.ceil(level * len(weights) * (1 - ROUNDING))) - 1, 0)
        return np.partition(values, rank)[..., rank]
    if values.ndim > 1:
        return np.array([quantile(row, weights, level) for row in values])
    # Several times faster than np.quantile, which a fit would spend half its time in.
    order = values.argsort()
    bounds = np.cumsum(weights[order])
    return values[order[bounds.searchsorted(level * bounds[-1] * (1 - ROUNDING))]]


def median_and_deviation(values: Array, weights: Array) -> tuple[float, float]:
    """Return the weighted median, and the median absolute deviation from it."""
    median = float(quantile(values, weights, 0.5))
    return median, float(quantile(np.abs(values - median), weights, 0.5))


def softmax(xp: Namespace, log_odds: Array) -> tuple[Array, Array]:
    """Return the probabilities in each column, and the log of the sum of its odds."""
    highest = log_odds.max(axis=0)
    odds = overwrite(xp.exp, overwrite(xp.maximum, log_odds - highest, _MIN_LOG_ODDS))
    # However small, the weight of a very far point would widen a cluster.
    odds *= odds > 2 * math.exp(_MIN_LOG_ODDS)
    totals = odds.sum(axis=0)
    odds *= 1 / totals
    return odds, highest + xp.log(totals)

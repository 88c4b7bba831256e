"""The remoteness at which outliers begin."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.statistics import (
    MAD_TO_STD,
    median_and_deviation,
    quantile,
)

_MAX_Z_SCORE = 3.5
"""Iglewicz and Hoaglin's limit on the robust z-score of a sample that is no outlier."""

_FEW = 0.1
"""The share of the points up to which any remote ones are outliers."""

_MIN_PATTERN_SIZE = 10
"""The number of points under which a pattern may be chance."""

_N_PROBES = 100
"""The number of points from which the distance to a neighbor is measured."""


def compute_gaussian_limit(subsample: Subsample) -> float:
    """Return about the mean plus 3 deviations of a Gaussian's radius, over its RMS."""
    return float(1 + 3 / np.sqrt(2 * subsample.n_variables))


def find_outlier_limit(remoteness: Array, subsample: Subsample, k: float = 1) -> float:
    """Return the remoteness at which outliers begin.

    It is no less than for Gaussians, whatever many equal values do to the deviation.
    Outliers are few, or they are scattered: many remote points that form a pattern are
    the sparse part of the data, such as a Pareto front between its repeated points.
    """
    weights = subsample.clipped_weights
    median, deviation = median_and_deviation(remoteness, weights)
    limit = median + _MAX_Z_SCORE * MAD_TO_STD * deviation
    limit = max(limit, compute_gaussian_limit(subsample) / k**0.5)
    remote = remoteness > limit
    is_many = np.average(remote, weights=weights) > _FEW
    if is_many and not _is_scattered(subsample.points[remote]):
        return 2 * float(quantile(remoteness[remote], weights[remote], 0.9))
    return limit


def _is_scattered(points: Array) -> bool:
    """Return whether points are about as far apart as with each variable shuffled."""

    def measure_spacing(points: Array) -> float:
        distances = cdist(points[:: len(points) // _N_PROBES + 1], points)
        return float(np.median(np.partition(distances, 1)[:, 1]))

    if len(points) < _MIN_PATTERN_SIZE:
        return True
    shuffled = np.random.default_rng(0).permuted(points, axis=0)
    return measure_spacing(points) > measure_spacing(shuffled) / 2

"""A scaler that outliers do not disturb."""

from __future__ import annotations

from typing import Any

import numpy as np
from gemseo.mlearning.transformers.scaler.scaler import Scaler

from gemseo_clustering.data.jitter import find_jitter, remove_jitter
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import is_constant

_N_JITTER_SAMPLES = 50_000
"""The number of samples that tell whether a column is constant but for its jitter."""

_MAX_SORTED_VALUES = 2**18
"""The number of values that are copied at a time, unless one column has more."""


class RobustScaler(Scaler):
    """Subtract the median, and divide by the range between the 10% and 90% quantiles.

    A variable that is constant between these quantiles is divided by its whole range.
    One that is constant but for a solver's jitter is not magnified.
    """

    def _fit(self, data: Array, *args: Any) -> None:
        jitters = find_jitter(data[:: len(data) // _N_JITTER_SAMPLES + 1])
        medians, spreads = measure_spreads(remove_jitter(data, jitters))
        self.coefficient = 1 / np.where(
            spreads > 0, spreads, np.maximum(abs(medians), 1)
        )
        self.offset = -medians * self.coefficient


def measure_spreads(data: Array) -> tuple[Array, Array]:
    """Return the median of each column, and its spread, which is 0 for a constant."""
    n_groups = min(data.size // _MAX_SORTED_VALUES + 1, data.shape[1])
    below, shares = np.divmod((len(data) - 1) * np.array([0, 0.1, 0.5, 0.9, 1]), 1)
    ranks = np.array([below, np.minimum(below + 1, len(data) - 1)], dtype=int).T
    # Sorting is faster than np.quantile's partition at five places.
    groups = np.array_split(data.T, n_groups)
    pairs = np.vstack([np.sort(group)[:, ranks] for group in groups])
    lowest, low, medians, high, highest = (
        pairs[..., 0] + shares * np.diff(pairs)[..., 0]
    ).T
    spreads = np.where(is_constant(high - low, medians), highest - lowest, high - low)
    return medians, np.where(is_constant(spreads, medians), 0, spreads)

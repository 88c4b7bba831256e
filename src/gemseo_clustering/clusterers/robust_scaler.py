"""A scaler that outliers do not disturb."""

from __future__ import annotations

from typing import Any

import numpy as np
from gemseo.mlearning.transformers.scaler.scaler import Scaler

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import is_constant


class RobustScaler(Scaler):
    """Subtract the median, and divide by the range between the 10% and 90% quantiles.

    A variable that is constant between these quantiles is divided by its whole range.
    """

    def _fit(self, data: Array, *args: Any) -> None:
        levels = [0, 0.1, 0.5, 0.9, 1]
        lowest, low, median, high, highest = np.transpose(
            [np.quantile(column, levels) for column in data.T]
        )
        spread = np.where(is_constant(high - low, median), highest - lowest, high - low)
        self.coefficient = 1 / np.where(is_constant(spread, median), 1, spread)
        self.offset = -median * self.coefficient

"""The shift and scale that bring columns to a common range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import is_constant

REACH = 1e6
"""How far a model follows the inputs, in half-widths of the training box."""


@dataclass(frozen=True)
class Scaling:
    """A shift and a scale for each column."""

    centre: Array
    width: Array

    @classmethod
    def from_range(cls, data: Array) -> Scaling:
        """Map the range of each column to [-1, 1]."""
        low, high = np.nanmin(data, axis=0) / 2, np.nanmax(data, axis=0) / 2
        return cls._create(low + high, high - low)

    @classmethod
    def from_moments(cls, data: Array) -> Scaling:
        """Give each column a zero mean and a unit variance."""
        box = cls.from_range(data)
        boxed = box.apply(data)
        mean, deviation = np.nanmean(boxed, axis=0), np.nanstd(boxed, axis=0)
        return cls._create(box.undo(mean), box.width * deviation)

    @classmethod
    def _create(cls, centre: Array, width: Array) -> Scaling:
        # A column that varies by rounding alone must stay constant.
        flat = is_constant(width, centre)
        return cls(centre, np.where(flat, np.maximum(abs(centre), 1.0), width))

    def apply(self, data: Array) -> Array:
        """Scale data."""
        return (data - self.centre) / self.width

    def undo(self, data: Array) -> Array:
        """Bring scaled data back to their units."""
        return data * self.width + self.centre

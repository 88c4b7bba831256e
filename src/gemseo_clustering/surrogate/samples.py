"""The scaled samples that a mixture is fitted on."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.polynomials import compute_terms

_N_PROBES = 600


@dataclass(frozen=True)
class Scaling:
    """A shift and a scale for each column."""

    centre: Array
    width: Array

    @classmethod
    def from_range(cls, data: Array) -> Scaling:
        """Map the range of each column to [-1, 1]."""
        low, high = data.min(axis=0) / 2, data.max(axis=0) / 2
        return cls._create(low + high, high - low)

    @classmethod
    def from_moments(cls, data: Array) -> Scaling:
        """Give each column a zero mean and a unit variance."""
        box = cls.from_range(data)
        boxed = box.apply(data)
        return cls._create(box.undo(boxed.mean(axis=0)), box.width * boxed.std(axis=0))

    @classmethod
    def _create(cls, centre: Array, width: Array) -> Scaling:
        # A column that varies by rounding alone must stay constant.
        varies = width > 1e-14 * abs(centre)
        return cls(centre, np.where(varies, width, np.maximum(abs(centre), 1.0)))

    def apply(self, data: Array) -> Array:
        """Scale data."""
        return (data - self.centre) / self.width

    def undo(self, data: Array) -> Array:
        """Bring scaled data back to their units."""
        return data * self.width + self.centre


@dataclass(frozen=True)
class Samples:
    """Weighted samples, and the degree of the polynomial experts to fit on them."""

    points: Array
    """The inputs, in [-1, 1], shaped (samples, variables)."""

    values: Array
    """The standardised outputs, shaped (samples, outputs)."""

    weights: Array

    degree: int

    _terms: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def dimension(self) -> int:
        """The number of input variables."""
        return self.points.shape[1]

    def get_terms(self, degree: int = 0) -> Array:
        """Return the monomials up to a degree, by default that of the experts."""
        degree = degree or self.degree
        if degree not in self._terms:
            self._terms[degree] = compute_terms(self.points, degree)
        return self._terms[degree]

    @cached_property
    def probes(self) -> Samples:
        """Points between and just beyond the samples, with the values of near ones."""
        rng = np.random.default_rng(0)
        near = self.select(rng.integers(len(self), size=_N_PROBES))
        spacing = min(2 * len(self) ** (-1 / self.dimension), 0.5)
        return replace(near, points=rng.normal(near.points, spacing).clip(-1, 1))

    def select(self, rows: Array) -> Samples:
        """Keep some of the samples."""
        return Samples(
            self.points[rows], self.values[rows], self.weights[rows], self.degree
        )

"""The scaled samples that a mixture is fitted on."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.polynomials import compute_terms

_N_PROBES = 600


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

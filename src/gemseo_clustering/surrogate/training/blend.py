"""Polynomial experts fitted together, given each one's share of each sample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.linalg import helmert

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import mix
from gemseo_clustering.surrogate.polynomials import Polynomials, multiply_rows
from gemseo_clustering.surrogate.training.ridge import (
    Ridge,
    estimate_penalties,
    list_families,
    measure_leverages,
)
from gemseo_clustering.surrogate.training.samples import Samples


@cache
def get_contrasts(n_experts: int) -> Array:
    """Return orthonormal rows: the mean of the experts, then their differences."""
    return helmert(n_experts, full=True)


def count_smallest_regime(shares: Array) -> int:
    """Count the samples of the expert that leads on the fewest."""
    return np.bincount(shares.argmax(axis=1), minlength=shares.shape[1]).min()


@dataclass(frozen=True)
class Blend:
    """The experts whose weighted sum fits the samples best.

    The unknowns are the experts' mean and their differences. Penalising the latter
    draws the experts to each other wherever the data do not tell them apart, which
    is what lets a small regime borrow from the others.
    """

    samples: Samples

    shares: Array
    """The weight of each expert, shaped (samples, experts)."""

    design: Array
    gram: Array
    ridge: Ridge

    @classmethod
    def fit(
        cls, samples: Samples, shares: Array, penalties: Array | None = None
    ) -> Blend:
        """Fit the experts, under given penalties or else under tuned ones."""
        roots = np.sqrt(samples.weights)[:, None]
        rotated = roots * shares @ get_contrasts(shares.shape[1]).T
        design = multiply_rows(rotated, samples.get_terms())
        gram = design.T @ design
        first = np.full(len(gram), 0.01) if penalties is None else penalties
        ridge = Ridge.solve(design, gram, roots * samples.values, first)
        blend = cls(samples, shares, design, gram, ridge)
        for _ in range(3 if penalties is None else 0):
            blend = blend.tune()
        return blend

    def tune(self, noise: float | None = None) -> Blend:
        """Fit again under the penalties that this fit suggests."""
        return self._solve(self.suggest_penalties(noise))

    def _solve(self, penalties: Array) -> Blend:
        values = np.sqrt(self.samples.weights)[:, None] * self.samples.values
        ridge = Ridge.solve(self.design, self.gram, values, penalties)
        return replace(self, ridge=ridge)

    def suggest_penalties(self, noise: float | None = None) -> Array:
        """Estimate the penalties on the experts' mean and on their differences."""
        n_experts = self.shares.shape[1]
        noise = self.ridge.estimate_noise() if noise is None else noise
        families = list_families(self.samples.dimension, self.samples.degree)
        squares = (self.ridge.coefficients**2).mean(axis=1).reshape(n_experts, -1)
        freedom = self.ridge.freedom.reshape(n_experts, -1)
        penalties = np.empty_like(squares)
        for part in [slice(1), slice(1, None)][:n_experts]:
            penalties[part] = estimate_penalties(
                squares[part], freedom[part], noise, families
            )
        return penalties.ravel()

    @cached_property
    def experts(self) -> Polynomials:
        """The experts, whose values are shaped (points, experts, outputs)."""
        n_experts = self.shares.shape[1]
        rotated = self.ridge.coefficients.reshape(n_experts, -1)
        coefficients = (get_contrasts(n_experts).T @ rotated).reshape(
            n_experts, -1, self.samples.values.shape[1]
        )
        return Polynomials(self.samples.degree, coefficients.swapaxes(0, 1))

    def predict_experts(self) -> Array:
        """Evaluate the experts, shaped (samples, experts, outputs)."""
        return self.experts.combine(self.samples.get_terms())

    def compute_residuals(self) -> Array:
        """Compute the residuals, shaped (samples, outputs)."""
        return self.samples.values - mix(self.shares, self.predict_experts())

    def compute_left_out_residuals(self, other_leverages: Array | float = 0) -> Array:
        """Compute the residual of each sample in the fit that leaves it out."""
        leverages = measure_leverages(self.ridge.root, self.design) + other_leverages
        return self.compute_residuals() / (1 - leverages).clip(1e-3)[:, None]

    def score(self, residuals: Array) -> float:
        """Estimate the mean squared error on new samples from left-out residuals.

        They flatter a large model, whose penalties and regimes saw every sample.
        """
        weights = self.samples.weights
        spare = max(1 - self.ridge.freedom.sum() / len(weights), 1e-3)
        return weights @ (residuals**2).mean(axis=1) / weights.sum() / spare

    def compute_expert_residuals(self) -> Array:
        """Compute each expert's residuals, shaped (samples, experts, outputs).

        An expert has seen the samples where it leads, so those are left out.
        """
        residuals = self.samples.values[:, None] - self.predict_experts()
        leaders = np.arange(len(residuals)), self.shares.argmax(axis=1)
        residuals[leaders] = self.compute_left_out_residuals()
        return residuals

    def fit_each_output(self) -> Polynomials:
        """Fit the experts with penalties of their own for each output."""
        parts = []
        for column in self.samples.values.T:
            blend = replace(self, samples=replace(self.samples, values=column[:, None]))
            blend = blend._solve(self.ridge.penalties).tune().tune()
            parts.append(blend.experts.coefficients)
        return Polynomials(self.samples.degree, np.concatenate(parts, axis=2))

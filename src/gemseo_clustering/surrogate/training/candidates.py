"""Candidate mixtures whose experts are regimes: gated by a classifier, or by a max."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import harden, mix, softmax
from gemseo_clustering.surrogate.polynomials import Polynomials
from gemseo_clustering.surrogate.training.blend import Blend
from gemseo_clustering.surrogate.training.gate import sharpen
from gemseo_clustering.surrogate.training.samples import Samples

_SHARPNESSES = (4, 8, 16, 32, 64, 128, 256, 256)
"""The last one rounds a kink over a few thousandths of the output's spread."""

_DEGREE_HANDICAP = 1.03
"""Between two classifiers that validate alike, the simpler is safer."""


@dataclass(frozen=True)
class Candidate:
    """A gate, its experts and their validation error."""

    gate: Polynomials
    """The scores, whose softmax is the experts' weights."""

    blend: Blend

    error: float
    """The estimated mean squared error on new samples."""

    @classmethod
    def fit_one_expert(cls, samples: Samples) -> Candidate:
        """Fit the mixture of a single expert."""
        gate = Polynomials(1, np.zeros((samples.dimension + 1, 1)))
        return cls.fit_experts(samples, gate)

    @classmethod
    def fit_experts(
        cls, samples: Samples, gate: Polynomials, penalties: Array | None = None
    ) -> Candidate:
        """Fit the experts under a given gate."""
        blend = Blend.fit(samples, weigh(samples, gate), penalties)
        error = blend.score(blend.compute_left_out_residuals())
        return cls(gate, blend, error)

    @property
    def n_experts(self) -> int:
        """The number of experts."""
        return self.blend.shares.shape[1]

    @property
    def is_separate(self) -> bool:
        """Whether each expert was fitted on its own samples alone."""
        return np.count_nonzero(self.blend.shares) == len(self.blend.shares)

    @property
    def weights(self) -> Array:
        """The gate's weights on the samples."""
        return weigh(self.blend.samples, self.gate)

    def charge_overshoot(self) -> Candidate:
        """Add to the error what it predicts far outside the range of the outputs.

        No sample shows an expert that runs wild in a corner where there is none.
        """
        samples = self.blend.samples
        probes = samples.probes
        low, high = samples.values.min(axis=0), samples.values.max(axis=0)
        experts = self.blend.experts.combine(probes.get_terms())
        offsets = abs(mix(weigh(probes, self.gate), experts) - (low + high) / 2)
        overshoots = np.maximum(offsets - (high - low), 0)
        return replace(self, error=self.error + (overshoots**2).mean())

    def separate(self) -> Candidate:
        """Fit each expert on the samples where it leads, and on no other."""
        regimes = Regimes(self.blend.samples, self.weights)
        error = regimes.blend.score(mix(self.weights, regimes.residuals))
        return Candidate(self.gate, regimes.blend, error)

    def relabel(self, samples: Samples) -> Array:
        """Compute the probability of each regime from the inputs and the outputs."""
        predictions = self.blend.experts.combine(samples.get_terms())
        errors = ((samples.values[:, None] - predictions) ** 2).mean(axis=2)
        noise = self.blend.ridge.estimate_noise() + 1e-30
        # Heavy tails, and a floor on the gate, let neither overrule the other.
        odds = (weigh(samples, self.gate) + 1e-3) / (4 + errors / noise) ** 2.5
        return odds / odds.sum(axis=1, keepdims=True)


def weigh(samples: Samples, gate: Polynomials) -> Array:
    """Compute a gate's weights, shaped (samples, experts)."""
    return softmax(gate.combine(samples.get_terms(gate.degree)))


class Regimes:
    """Regimes of the samples, each with the expert fitted on it alone."""

    def __init__(self, samples: Samples, memberships: Array) -> None:
        self.memberships = memberships
        self.blend = Blend.fit(samples, harden(memberships))
        self.residuals = self.blend.compute_expert_residuals()

    def classify(self, degree: int, penalty: float = 0.1) -> Iterator[Candidate]:
        """Yield ever sharper gates that tell the regimes apart."""
        samples = self.blend.samples
        targets = self.memberships * samples.weights[:, None]
        for gate, guesses in sharpen(samples.points, targets, degree, penalty):
            error = self.blend.score(mix(guesses, self.residuals))
            yield Candidate(gate, self.blend, error * _DEGREE_HANDICAP**degree)

    def tie(self) -> Iterator[Candidate]:
        """Yield ever sharper smooth maxima, or minima, of the experts."""
        blend = self.blend
        samples = blend.samples
        predictions = blend.predict_experts()
        extremes = np.array([predictions.max(axis=1), predictions.min(axis=1)])
        misses = ((extremes - samples.values) ** 2).mean(axis=1)
        side, output = np.unravel_index(misses.argmin(), misses.shape)
        for sharpness in _SHARPNESSES:
            scores = (-1) ** side * sharpness * blend.experts.coefficients[..., output]
            gate = Polynomials(samples.degree, scores)
            candidate = Candidate.fit_experts(samples, gate, blend.suggest_penalties())
            yield candidate
            blend = candidate.blend

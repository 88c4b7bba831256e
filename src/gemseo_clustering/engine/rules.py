"""One rule by algorithm: from squared distances to weights.

Distances and degrees are shaped ``(clusters, samples)``. Each centroid is the mean of
the samples under the rule's weights w, and the objective is Σ w d² plus its penalty.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array, Component, Namespace, Sums

# The formulas rely on 0/0, log(0) and overflow giving NaN and infinities.
_quietly = np.errstate(all="ignore")


def is_two(fuzzifier: object) -> bool:
    """Return whether a fuzzifier is known to be 2, which needs no logarithm."""
    return isinstance(fuzzifier, int | float) and fuzzifier == 2


def _power(xp: Namespace, base: Array, exponent: float) -> Array:
    # Faster than ** in both namespaces.
    return xp.exp(exponent * xp.log(base))


@_quietly
def _affinities(
    xp: Namespace, squared_distances: Array, fuzzifier: float
) -> tuple[Array, Array]:
    """Return the memberships before normalization, and their power m - 1."""
    # Ratios to the nearest distance cannot overflow; fmin turns 0/0 into 1.
    ratios = xp.fmin(squared_distances.min(axis=0) / squared_distances, 1)
    if is_two(fuzzifier):
        return ratios, ratios
    return _power(xp, ratios, 1 / (fuzzifier - 1)), ratios


def memberships(xp: Namespace, squared_distances: Array, fuzzifier: float) -> Array:
    """Return the fuzzy memberships u, which sum to 1 over the clusters."""
    affinities, _ = _affinities(xp, squared_distances, fuzzifier)
    return affinities * (1 / affinities.sum(axis=0))


def _fuzzy_weights(xp: Namespace, squared_distances: Array, fuzzifier: float) -> Array:
    """Return the memberships to the power m."""
    affinities, ratios = _affinities(xp, squared_distances, fuzzifier)
    total = affinities.sum(axis=0)
    share = 1 / total**2 if is_two(fuzzifier) else _power(xp, total, -fuzzifier)
    return affinities * ratios * share


@_quietly
def _typicalities(
    xp: Namespace, squared_distances: Array, gamma: Array, fuzzifier: float
) -> tuple[Array, Array]:
    """Return the typicalities t, and their power m - 1."""
    tiny = np.finfo(squared_distances.dtype).tiny
    ratios = squared_distances * (1 / xp.maximum(gamma, tiny))[:, None]
    if is_two(fuzzifier):
        typicalities = 1 / (1 + ratios)
        return typicalities, typicalities
    logits = xp.log(ratios) * (1 / (fuzzifier - 1))
    odds = xp.exp(-xp.abs(logits))
    log_typicalities = -xp.maximum(logits, 0) - xp.log(1 + odds)
    return (
        xp.where(logits > 0, odds, 1) / (1 + odds),
        xp.exp((fuzzifier - 1) * log_typicalities),
    )


@dataclass(frozen=True)
class Rule(Component, ABC):
    """How samples pull on centroids."""

    fuzzifier: float

    @abstractmethod
    def weigh(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        """Return the weights w, and the penalty of each sample."""


@dataclass(frozen=True)
class Fuzzy(Rule):
    """Fuzzy c-means: the clusters share each sample."""

    def weigh(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        weights = _fuzzy_weights(xp, squared_distances, self.fuzzifier)
        return weights, xp.zeros_like(weights[0])


@dataclass(frozen=True)
class Noise(Rule):
    """Fuzzy c-means with one more cluster, equally far from every sample."""

    noise_distance: float

    def weigh(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        noise = xp.full_like(squared_distances[:1], self.noise_distance**2)
        weights = _fuzzy_weights(
            xp, xp.concatenate([squared_distances, noise]), self.fuzzifier
        )
        return weights[:-1], weights[-1] * noise[0]


@dataclass(frozen=True)
class Possibilistic(Rule):
    """Possibilistic c-means: each cluster alone says how typical a sample is."""

    gamma: Array
    """The squared distance at which each cluster's typicality is one half."""

    k: float = 1.0
    """The ratio of an updated gamma to the mean squared distance."""

    update_gamma: bool = False

    def _degrees(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        return _typicalities(xp, squared_distances, self.gamma, self.fuzzifier)

    def typicalities(self, xp: Namespace, squared_distances: Array) -> Array:
        """Return the typicalities, between 0 and 1."""
        return self._degrees(xp, squared_distances)[0]

    def weigh(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        typicalities, powers = self._degrees(xp, squared_distances)
        # This is gamma (1 - t)^m, without another power.
        penalties = squared_distances * powers * (1 - typicalities)
        return typicalities * powers, penalties.sum(axis=0)

    @property
    def state(self) -> Array:
        return np.sqrt(self.gamma) if self.update_gamma else np.empty(0)

    def next_state(self, sums: Sums) -> Array:
        if not self.update_gamma:
            return self.state
        gamma = self.gamma.copy()
        np.divide(self.k * sums.inertia, sums.mass, out=gamma, where=sums.mass > 0)
        return np.sqrt(np.maximum(gamma, 0))

    def with_state(self, state: Array) -> Self:
        return replace(self, gamma=state**2) if self.update_gamma else self


@dataclass(frozen=True)
class PossibilisticFuzzy(Possibilistic):
    """Possibilistic fuzzy c-means: a sum of both kinds of weights."""

    typicality_fuzzifier: float = 2.0
    a: float = 1.0
    b: float = 1.0

    def _degrees(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        return _typicalities(
            xp, self.b * squared_distances, self.gamma, self.typicality_fuzzifier
        )

    def weigh(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        typical, penalties = super().weigh(xp, squared_distances)
        shared = _fuzzy_weights(xp, squared_distances, self.fuzzifier)
        return self.a * shared + self.b * typical, self.b * penalties

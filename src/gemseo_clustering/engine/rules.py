"""One rule by algorithm: from squared distances to weights.

Distances and degrees are shaped ``(clusters, samples)``. Each centroid is the mean of
the samples under the rule's weights w, and the objective is Σ w d² plus its penalty.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array, Component, Namespace, Sums, overwrite
from gemseo_clustering.engine.powers import count_halvings, sharpen, soften
from gemseo_clustering.engine.statistics import TINY

_FLOOR = 10_000
"""What is added to d², in least floats, so that the sum of the 1 / d² is finite."""

Weighing = tuple[Array, Array | None]
"""The weights, and the penalty of each sample if there is any."""

# The formulas rely on 0/0, log(0) and overflow giving NaN and infinities.
_quietly = np.errstate(all="ignore")


@_quietly
def _affinities(
    xp: Namespace, squared_distances: Array, fuzzifier: float
) -> tuple[Array, Array]:
    """Return the memberships before normalization, and their power m - 1."""
    # Ratios to the nearest distance cannot overflow; fmin turns 0/0 into 1.
    ratios = overwrite(xp.fmin, squared_distances.min(axis=0) / squared_distances, 1)
    return sharpen(xp, ratios, fuzzifier), ratios


def memberships(xp: Namespace, squared_distances: Array, fuzzifier: float) -> Array:
    """Return the fuzzy memberships u, which sum to 1 over the clusters."""
    affinities, _ = _affinities(xp, squared_distances, fuzzifier)
    return affinities * (1 / affinities.sum(axis=0))


def _fuzzy_weights(xp: Namespace, squared_distances: Array, fuzzifier: float) -> Array:
    """Return the memberships to the power m."""
    if count_halvings(fuzzifier) == 0:
        # With no power to overflow, there is no need to find the nearest distance.
        shares = 1 / (
            squared_distances + _FLOOR * np.finfo(squared_distances.dtype).tiny
        )
        shares *= 1 / shares.sum(axis=0)
        return overwrite(xp.square, shares)
    affinities, ratios = _affinities(xp, squared_distances, fuzzifier)
    total = affinities.sum(axis=0)
    ratios *= affinities
    ratios *= soften(xp, 1 / total, fuzzifier) / total
    return ratios


@_quietly
def _typicalities(
    xp: Namespace, squared_distances: Array, gamma: Array, fuzzifier: float
) -> tuple[Array, Array]:
    """Return the typicalities t, and the ratios of the squared distances to gamma."""
    tiny = np.finfo(squared_distances.dtype).tiny
    ratios = squared_distances * (1 / xp.maximum(gamma, tiny))[:, None]
    # Beyond this ratio t would underflow; it is as good as 0 already.
    ceiling = (1e3 * tiny) ** -xp.minimum(fuzzifier - 1, 1).astype(ratios.dtype)
    ratios = overwrite(xp.minimum, ratios, ceiling)
    return 1 / (1 + sharpen(xp, ratios, fuzzifier)), ratios


def find_remoteness(squared_distances: Array, squared_units: Array) -> Array:
    """Return each sample's least distance to a cluster, in the unit of that cluster."""
    units = np.sqrt(np.maximum(squared_units, TINY))[:, None]
    return (np.sqrt(squared_distances) / units).min(axis=0)


@dataclass(frozen=True)
class Rule(Component, ABC):
    """How the distances of a sample to the centroids become weights and degrees."""

    fuzzifier: float
    """The exponent m."""

    @abstractmethod
    def weigh(self, xp: Namespace, squared_distances: Array) -> Weighing:
        """Return the weights w, and the penalty of each sample."""

    def objective(self, sums: Sums) -> float:
        """Return the objective, which rounding must not make negative."""
        return abs(float(sums.inertia.sum() + sums.penalty))

    def costs(self, xp: Namespace, squared_distances: Array) -> Array:
        """Return what a sample's label is the lowest of; by default, the distances."""
        return squared_distances

    def memberships(self, squared_distances: Array) -> Array:
        """Return degrees that sum to 1; by default, the shares of the weights."""
        weights, _ = self.weigh(np, squared_distances)
        # A sample that no cluster weighs goes to the nearest.
        is_nearest = squared_distances == squared_distances.min(axis=0)
        weights = np.where(weights.any(axis=0), weights, is_nearest)
        return weights / weights.sum(axis=0)

    def remoteness(self, squared_distances: Array) -> Array:
        """Return each sample's outlier score; by default, its least distance."""
        return np.sqrt(squared_distances.min(axis=0))


@dataclass(frozen=True)
class Fuzzy(Rule):
    """Fuzzy c-means: the clusters share each sample.

    See Bezdek, Pattern Recognition with Fuzzy Objective Function Algorithms, 1981.
    The variants below change the weights, and keep these memberships.
    """

    def weigh(self, xp: Namespace, squared_distances: Array) -> Weighing:
        weights = _fuzzy_weights(xp, squared_distances, self.fuzzifier)
        return weights, None

    def memberships(self, squared_distances: Array) -> Array:
        return memberships(np, squared_distances, self.fuzzifier)


@dataclass(frozen=True)
class Noise(Fuzzy):
    """Fuzzy c-means with one more cluster, equally far from every sample.

    See Davé, Pattern Recognition Letters 12:657, 1991.
    """

    noise_distance: float

    def weigh(self, xp: Namespace, squared_distances: Array) -> Weighing:
        noise = xp.full_like(squared_distances[:1], self.noise_distance**2)
        weights = _fuzzy_weights(
            xp, xp.concatenate([squared_distances, noise]), self.fuzzifier
        )
        return weights[:-1], weights[-1] * noise[0]


@dataclass(frozen=True)
class Possibilistic(Fuzzy):
    """Possibilistic c-means: each cluster alone says how typical a sample is.

    See Krishnapuram and Keller, IEEE Transactions on Fuzzy Systems 1:98, 1993.
    """

    gamma: Array
    """The squared distance at which each cluster's typicality is one half."""

    k: float = 1.0
    """The ratio of an updated gamma to the mean squared distance."""

    update_gamma: bool = False

    def _degrees(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        return _typicalities(xp, squared_distances, self.gamma, self._exponent)

    @property
    def _exponent(self) -> float:
        return self.fuzzifier

    def typicalities(self, squared_distances: Array) -> Array:
        """Return the typicalities t, between 0 and 1."""
        return self._degrees(np, squared_distances)[0]

    def remoteness(self, squared_distances: Array) -> Array:
        """Return the least distance to a cluster, in units of its √gamma."""
        return find_remoteness(squared_distances, self.gamma)

    @_quietly
    def weigh(self, xp: Namespace, squared_distances: Array) -> Weighing:
        typicalities, ratios = self._degrees(xp, squared_distances)
        powers = soften(xp, typicalities, self._exponent)
        # (1 - t)^(m - 1) is ratios t^(m - 1), which spares a power.
        penalties = ratios * powers * (1 - typicalities) * self.gamma[:, None]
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
    """Possibilistic fuzzy c-means: the weights are a u^m + b t^η.

    See Pal, Pal, Keller and Bezdek, IEEE Transactions on Fuzzy Systems 13:517, 2005.
    """

    typicality_fuzzifier: float = 2.0
    a: float = 1.0
    b: float = 1.0

    def _degrees(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        return super()._degrees(xp, self.b * squared_distances)

    @property
    def _exponent(self) -> float:
        return self.typicality_fuzzifier

    def weigh(self, xp: Namespace, squared_distances: Array) -> Weighing:
        typical, penalties = super().weigh(xp, squared_distances)
        shared = _fuzzy_weights(xp, squared_distances, self.fuzzifier)
        return self.a * shared + self.b * typical, penalties


RULES = (Fuzzy, Noise, Possibilistic, PossibilisticFuzzy)

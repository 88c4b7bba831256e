"""The rule and the distance of Gath-Geva: Gaussians of any shape, size and density.

A cluster's covariance is its shape, of volume 1, which the distance learns, times a
variance, which the rule learns. Both add the same few pseudo-samples to each cluster,
so that its covariance is shrunk towards a common one and cannot become singular.

See Gath and Geva, IEEE Transactions on Pattern Analysis and Machine Intelligence
11:773, 1989. As in Ichihashi, Miyagishi and Honda (IEEE International Conference on
Fuzzy Systems, 2001), the memberships weigh the samples with no exponent, so that m = 2
is expectation-maximization.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array, Namespace, Sums, overwrite
from gemseo_clustering.engine.distances import Mahalanobis
from gemseo_clustering.engine.rules import Rule, find_remoteness
from gemseo_clustering.engine.statistics import ROUNDING, softmax

_MIN_NOISE_PRIOR = 1e-3
"""The least share of the background, which keeps far points out of the Gaussians."""

_MAX_NOISE_PRIOR = 0.5
"""The largest, which keeps it from taking clusters that are far from Gaussian."""


@dataclass(frozen=True)
class ShrunkMahalanobis(Mahalanobis):
    """The Mahalanobis distance, with shapes drawn towards a common one."""

    prior_scatter: Array
    """The scatter matrix of the pseudo-samples, over the weight of the data."""

    blur: Array | float = 0.0
    """The covariance that each sample adds to its cluster, whatever its size."""

    def add_prior(self, sums: Sums) -> Sums:
        scatter = sums.total * self.prior_scatter + sums.mass[:, None, None] * self.blur
        inertia = ((self.whiteners @ scatter) * self.whiteners).sum(axis=(1, 2))
        return sums._replace(
            inertia=sums.inertia + inertia, scatter=sums.scatter + scatter
        )


@dataclass(frozen=True)
class Gaussian(Rule):
    """Gaussian clusters over uniform noise.

    A cost is -2 log(prior * density), the density being relative to the peak of a
    Gaussian of the least variance. The memberships are exp(-cost / (2 (m - 1))),
    normalized; a weight is a membership times the probability of not being noise.
    """

    variances: Array
    """The geometric mean of each cluster's variances along its axes."""

    priors: Array
    """The share of each cluster; the background has the rest."""

    n_variables: int
    """The number of variables that vary."""

    min_variance: float
    """The variance of a cluster that has only its pseudo-samples to spread it."""

    noise_cost: float
    """The cost of the background's density."""

    prior_share: float
    """The weight of a cluster's pseudo-samples, over that of the data."""

    length: float
    """What turns the priors into lengths, as the solver needs a state to be."""

    update_sizes: bool = True
    """Whether the variances and the priors are learnt."""

    def _compute_offsets(self, xp: Namespace) -> Array:
        """Return the cost of a sample at each centroid."""
        log_volumes = self.n_variables * xp.log(self.variances / self.min_variance)
        return log_volumes - 2 * xp.log(self.priors)

    @np.errstate(over="ignore")
    def _standardize(self, xp: Namespace, squared_distances: Array) -> Array:
        """Return the squared distances over the variances."""
        ceiling = np.sqrt(np.finfo(squared_distances.dtype).max)
        return overwrite(
            xp.minimum, squared_distances / self.variances[:, None], ceiling
        )

    def costs(self, xp: Namespace, squared_distances: Array) -> Array:
        ratios = self._standardize(xp, squared_distances)
        return ratios + self._compute_offsets(xp)[:, None]

    def weigh(self, xp: Namespace, squared_distances: Array) -> tuple[Array, Array]:
        ratios = self._standardize(xp, squared_distances)
        log_odds = ratios + self._compute_offsets(xp)[:, None]
        log_odds *= -0.5 / (self.fuzzifier - 1)
        weights, log_sums = softmax(xp, log_odds)
        log_noise = xp.log(1 - self.priors.sum()) - self.noise_cost / 2
        log_clusters = (self.fuzzifier - 1) * log_sums
        log_odds = xp.stack([log_clusters, xp.full_like(log_sums, log_noise)])
        (inlier_shares, _), log_likelihoods = softmax(xp, log_odds)
        weights *= inlier_shares
        ratios *= weights
        return weights, self._shift - 2 * log_likelihoods - ratios.sum(axis=0)

    @property
    def _shift(self) -> float:
        """The constant that keeps each sample's term of the objective positive."""
        return 2 * self.fuzzifier * math.log(len(self.priors) + 1)

    @property
    def noise_objective(self) -> float:
        """The term of each sample in the objective, were there only noise."""
        return self._shift + self.noise_cost

    def objective(self, sums: Sums) -> float:
        log_volumes = self.n_variables * np.log(self.variances / self.min_variance)
        prior = self.prior_share * sums.total * log_volumes
        return float((sums.inertia / self.variances + prior).sum() + sums.penalty)

    def memberships(self, squared_distances: Array) -> Array:
        costs = self.costs(np, squared_distances)
        return softmax(np, costs / (-2 * (self.fuzzifier - 1)))[0]

    def remoteness(self, squared_distances: Array) -> Array:
        """Return the least distance to a cluster, over its root mean square."""
        return find_remoteness(squared_distances, self.n_variables * self.variances)

    @property
    def state(self) -> Array:
        return np.concatenate([np.sqrt(self.variances), self.length * self.priors])

    def next_state(self, sums: Sums) -> Array:
        if not self.update_sizes:
            return self.state
        masses = sums.mass + self.prior_share * sums.total
        variances = sums.inertia / (self.n_variables * masses)
        return self._bound(variances, sums.mass / sums.total).state

    def with_state(self, state: Array) -> Self:
        deviations, priors = np.split(state, 2)
        return self._bound(deviations**2, priors / self.length)

    def freeze(self, variances: Array) -> Self:
        """Return the rule with fixed variances, equal priors and the least noise."""
        rule = self._bound(variances, np.ones(len(variances)))
        return replace(rule, update_sizes=False)

    def _bound(self, variances: Array, priors: Array) -> Self:
        """Return the rule with the nearest valid variances and priors."""
        priors = np.maximum(priors, ROUNDING)
        noise = np.clip(1 - priors.sum(), _MIN_NOISE_PRIOR, _MAX_NOISE_PRIOR)
        return replace(
            self,
            variances=np.maximum(variances, self.min_variance),
            priors=priors * ((1 - noise) / priors.sum()),
        )

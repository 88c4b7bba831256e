"""Gaussians over a uniform background: a model of clusters amid noise.

It is the mixture of Banfield and Raftery (Biometrics 49:803, 1993), fitted by
expectation-maximization (EM). Log-densities are relative to that of the background in
its box, so a positive log-likelihood shows that there are clusters.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.initialization.k_means import (
    Assignment,
    KMeans,
    tight_cap,
)
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.statistics import MIN_VARIANCE_RATIO, TINY, softmax

MIN_NOISE = 0.03
"""The share of background under which the data is taken to be clean."""

_EM_TOLERANCE = 2e-3
"""The gain of a step, in nats a point, under which EM ends."""

_MIN_SIDE = 0.05
"""The side of the box, over a cluster's radius, under which a variable is ignored."""


class Background(NamedTuple):
    """A density that is uniform in a box, and falls as 1/x in each variable beyond."""

    sides: Array
    """The side of the box along each variable."""

    variables: Array
    """Whether each variable counts."""

    log_penalties: Array
    """By how much the log-density at each point is lower than in the box."""

    @classmethod
    def around(cls, k_means: KMeans, assignment: Assignment, is_round: bool) -> Self:
        """Return the background whose box holds the points that are near a centroid.

        Args:
            k_means: The k-means of the subsample.
            assignment: Centroids that cover the subsample.
            is_round: Whether the clusters are round, which makes a variable that is
                much thinner than they are as good as constant.
        """
        subsample, nearest = k_means.subsample, assignment.nearest
        near = k_means.find_near(assignment)
        inside = subsample.columns if near.all() else subsample.columns[:, near]
        low, high = inside.min(axis=1), inside.max(axis=1)
        sides = high - low + subsample.level_gaps
        if is_round:
            kept = sides**2 > _MIN_SIDE**2 * k_means.compute_cap(nearest, tight_cap)
        else:
            kept = subsample.varies & (sides**2 > TINY)
        offsets = np.abs(subsample.columns[kept] - (low + high)[kept, None] / 2)
        # The margin keeps rounding from putting the edge outside.
        edges = 0.5001 * sides[kept, None]
        outside = (offsets > edges).any(axis=0)
        logs = np.log(np.maximum(offsets[:, outside], edges)) - np.log(edges)
        penalties = np.zeros(len(outside))
        # The last term is the integral of the tails, out to the furthest point.
        penalties[outside] = logs.sum(axis=0) + np.log1p(logs.max(1, initial=0)).sum()
        return cls(sides, kept, penalties)


class Gaussians(Protocol):
    """The clusters of a mixture."""

    def compute_log_densities(self) -> Array:
        """Return the log-densities, shaped ``(clusters, points)``."""

    def maximize(self, responsibilities: Array) -> Self:
        """Return the likeliest Gaussians for the weights that they take: the M-step."""


Kind = TypeVar("Kind", bound=Gaussians)


@dataclass(frozen=True)
class GaussianMixture(Generic[Kind]):
    """The outcome of EM."""

    gaussians: Kind

    responsibilities: Array
    """The weight that each Gaussian, then the background, takes from each point."""

    log_likelihood: float
    """The mean over the points, relative to the background alone."""

    @cached_property
    def masses(self) -> Array:
        """The weight of each Gaussian, then of the background."""
        return self.responsibilities.sum(axis=1)

    @property
    def noise(self) -> float:
        """The share of the background."""
        return float(self.masses[-1] / self.masses.sum())


def run_em(
    subsample: Subsample,
    background: Background,
    gaussians: Kind,
    masses: Array,
    max_steps: int,
) -> GaussianMixture[Kind]:
    """Take steps of EM from some Gaussians, and the masses of these and the noise."""
    weights = subsample.clipped_weights
    log_odds = np.empty((len(masses), len(weights)))
    log_likelihood = -np.inf
    for _ in range(max_steps):
        log_odds[:-1] = gaussians.compute_log_densities()
        log_odds[-1] = -background.log_penalties
        priors = masses + subsample.prior_mass
        log_odds += np.log(priors / priors.sum())[:, None]
        probabilities, log_totals = softmax(np, log_odds)
        responsibilities = probabilities * weights
        masses = responsibilities.sum(axis=1)
        gaussians = gaussians.maximize(responsibilities[:-1])
        gains, previous = log_totals + background.log_penalties, log_likelihood
        log_likelihood = float(gains @ weights / weights.sum())
        if log_likelihood < previous + _EM_TOLERANCE:
            break
    return GaussianMixture(gaussians, responsibilities, log_likelihood)


@dataclass(frozen=True)
class RoundGaussians:
    """Gaussians with one variance each, for all the variables."""

    k_means: KMeans
    background: Background
    centroids: Array

    squared_distances: Array
    """From the centroids to the points, shaped ``(clusters, points)``."""

    mean_squared_distances: Array
    """The variance of each Gaussian, times the number of variables."""

    is_pinned: bool = False
    """Whether the M-step leaves the centroids where they are."""

    @classmethod
    def start(
        cls,
        k_means: KMeans,
        background: Background,
        assignment: Assignment,
        kept: Array,
    ) -> tuple[Self, Array]:
        """Return Gaussians on some points of some clusters, and the masses for EM."""
        means, masses = k_means.measure(assignment, kept)
        total = k_means.subsample.clipped_weights.sum()
        noise = max(total - masses.sum(), MIN_NOISE * total)
        return cls(k_means, background, *assignment[:2], means), np.append(
            masses, noise
        )

    def compute_log_peaks(self) -> Array:
        """Return the log-density of each Gaussian at its centroid."""
        sides = self.background.sides[self.background.variables]
        variances = self.mean_squared_distances / sides.size
        return np.log(sides).sum() - sides.size / 2 * np.log(2 * np.pi * variances)

    def compute_log_densities(self) -> Array:
        slopes = -0.5 * self.background.variables.sum() / self.mean_squared_distances
        with np.errstate(over="ignore"):
            log_densities = self.squared_distances * slopes[:, None]
        log_densities += self.compute_log_peaks()[:, None]
        return log_densities

    def maximize(self, responsibilities: Array) -> Self:
        k_means, centroids = self.k_means, self.centroids
        squared = self.squared_distances
        if not self.is_pinned:
            centroids = k_means.compute_means(responsibilities, centroids)
            squared = k_means.subsample.squared_distances(k_means.distance, centroids)
        means = k_means.average_inertia(
            np.einsum("ij,ij->i", responsibilities, squared),
            responsibilities.sum(axis=1),
            self.mean_squared_distances,
        )
        return replace(
            self,
            centroids=centroids,
            squared_distances=squared,
            mean_squared_distances=means,
        )


@dataclass(frozen=True)
class EllipsoidalGaussians:
    """Gaussians with full covariances, in the space where the box is the unit cube."""

    columns: Array
    """The points, shaped ``(variables, points)``."""

    ridge: Array
    """What is added to each covariance."""

    point_weight: float
    """The least weight of a point."""

    is_tied: bool
    """Whether the Gaussians share one covariance."""

    responsibilities: Array
    """The weights from which the means and the covariances are estimated."""

    def maximize(self, responsibilities: Array) -> Self:
        # The estimates are made when they are needed, which spares the last ones.
        return replace(self, responsibilities=responsibilities)

    def compute_log_densities(self) -> Array:
        columns, weights = self.columns, self.responsibilities
        masses = weights.sum(axis=1, keepdims=True) + TINY
        means = weights @ columns.T / masses
        total = (columns * weights.sum(axis=0)) @ columns.T
        pooled = (total - (means * masses).T @ means) / masses.sum()
        if self.is_tied:
            (whitener,), log_volumes = self._whiten(pooled[None])
            squared = cdist(means @ whitener.T, columns.T @ whitener.T, "sqeuclidean")
        else:
            offsets = columns - means[:, :, None]
            scatter = (offsets * weights[:, None]) @ offsets.swapaxes(1, 2)
            # One point of the pooled shape keeps a small cluster from being flat.
            scatter += self.point_weight * pooled
            covariances = scatter / (masses[:, None] + self.point_weight)
            whiteners, log_volumes = self._whiten(covariances)
            squared = ((whiteners @ offsets) ** 2).sum(axis=1)
        return -(squared + log_volumes) / 2

    def _whiten(self, covariances: Array) -> tuple[Array, Array]:
        """Return the maps that make Gaussians round, and log det(2π covariance)."""
        variances, axes = np.linalg.eigh(covariances + self.ridge)
        variances = np.maximum(variances, MIN_VARIANCE_RATIO)
        log_volumes = np.log(2 * np.pi * variances).sum(axis=1, keepdims=True)
        return (axes / np.sqrt(variances)[:, None]).swapaxes(1, 2), log_volumes

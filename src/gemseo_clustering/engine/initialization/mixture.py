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

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.backends.threads import block_size, map_on_threads, split
from gemseo_clustering.engine.initialization.assignment import Assignment
from gemseo_clustering.engine.initialization.k_means import KMeans, tight_cap
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.statistics import TINY, softmax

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

    def compute_log_densities(self, out: Array) -> None:
        """Write the log-densities, shaped ``(clusters, points)``.

        ``out`` may hold the weights that :meth:`maximize` was given: read them first.
        """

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

    @property
    def overlap(self) -> float:
        """The largest share of a Gaussian's points that others or noise could claim."""
        members, masses = self.responsibilities[:-1], self.masses[:-1]
        totals = self.responsibilities.sum(axis=0)
        unclaimed = np.einsum("ij,ij,j->i", members, members, 1 / (totals + TINY))
        return float(((masses - unclaimed) / (masses + TINY)).max())


def run_em(
    subsample: Subsample,
    background: Background,
    gaussians: Kind,
    masses: Array,
    max_steps: int,
) -> GaussianMixture[Kind]:
    """Take steps of EM from some Gaussians, and the masses of these and the noise."""
    weights = subsample.clipped_weights
    # One array holds the log-densities, then the responsibilities, at every step.
    responsibilities = np.empty((len(masses), len(weights)))
    blocks = split(len(weights), block_size(3 * len(masses)))

    def expect(points: slice) -> tuple[Array, Array]:
        shares, log_totals = softmax(np, responsibilities[:, points] + log_priors)
        shares *= weights[points]
        responsibilities[:, points] = shares
        return shares.sum(axis=1), log_totals

    log_likelihood = -np.inf
    for _ in range(max_steps):
        gaussians.compute_log_densities(out=responsibilities[:-1])
        responsibilities[-1] = -background.log_penalties
        priors = masses + subsample.prior_mass
        log_priors = np.log(priors / priors.sum())[:, None]
        sums, logs = zip(
            *map_on_threads(expect, blocks, responsibilities.size), strict=True
        )
        masses, log_totals = np.sum(sums, axis=0), np.concatenate(logs)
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
        gaussians = cls(
            k_means,
            background,
            assignment.centroids,
            assignment.squared_distances,
            means,
        )
        return gaussians, np.append(masses, noise)

    def compute_log_peaks(self, mean_squared_distances: Array) -> Array:
        """Return the log-density at their centroids of Gaussians of some widths."""
        sides = self.background.sides[self.background.variables]
        variances = mean_squared_distances / sides.size
        return np.log(sides).sum() - sides.size / 2 * np.log(2 * np.pi * variances)

    def compute_mean_log_densities(self, mean_squared_distances: Array) -> Array:
        """Return their mean log-density over their own points."""
        n_variables = np.count_nonzero(self.background.variables)
        return self.compute_log_peaks(mean_squared_distances) - n_variables / 2

    def compute_log_densities(self, out: Array) -> None:
        slopes = -0.5 * self.background.variables.sum() / self.mean_squared_distances
        with np.errstate(over="ignore"):
            np.multiply(self.squared_distances, slopes[:, None], out=out)
        out += self.compute_log_peaks(self.mean_squared_distances)[:, None]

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


RoundMixture = GaussianMixture[RoundGaussians]

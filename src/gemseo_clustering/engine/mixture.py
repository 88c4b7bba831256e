"""Round Gaussians over a uniform background: a model of clusters amid noise.

Centroids here are relative to the sample's origin, and densities to the uniform one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Euclidean, ExactEuclidean
from gemseo_clustering.engine.seeding import (
    LEAST_WIDTH,
    Layout,
    Seeder,
    loose_cap,
    tight_cap,
)

LEAST_NOISE = 0.03
"""The share of background under which the data is taken to be clean."""


class Mixture(NamedTuple):
    """The Gaussians, and how they explain the sample."""

    centroids: Array

    widths: Array
    """The mean squared distance from each centroid to its points."""

    masses: Array
    """The weight of each Gaussian, then of the background."""

    shares: Array
    """The weight that each of them takes from each point."""

    gain: float
    """The mean log-likelihood."""

    @property
    def noise(self) -> float:
        """The share of the background."""
        return float(self.masses[-1] / self.masses.sum())


def posteriors(log_densities: Array, weights: Array) -> tuple[Array, float]:
    """Return the weight that each component takes, and the mean log-likelihood."""
    highest = log_densities.max(axis=0)
    densities = np.exp(np.maximum(log_densities - highest, -50))
    totals = densities.sum(axis=0)
    likelihood = (highest + np.log(totals)) @ weights / weights.sum()
    return densities * (weights / totals), float(likelihood)


@dataclass(frozen=True)
class MixtureFitter:
    """Expectation-maximization on a sample."""

    seeder: Seeder

    sides: Array
    """The sides of the background's box."""

    @classmethod
    def around(cls, seeder: Seeder, layout: Layout) -> Self | None:
        """Return the fitter for a layout's box, if the distance and the data allow."""
        near = layout.nearest <= seeder.cap(layout.nearest, loose_cap)
        sides = np.ptp(seeder.sample.lifted[:-2, near], axis=1)
        # A variable much thinner than the clusters is as good as constant.
        sides = sides[sides**2 > seeder.cap(layout.nearest, tight_cap) / 400]
        if sides.size and isinstance(seeder.distance, Euclidean | ExactEuclidean):
            return cls(seeder, sides)
        return None

    def start_from(self, layout: Layout) -> tuple[Array, Array, Array]:
        """Return the centroids, the widths and the masses to start a fit with."""
        limit = 2 * self.seeder.cap(layout.nearest, tight_cap)
        widths, masses = self.seeder.measure(layout, limit)
        total = self.seeder.sample.weights.sum()
        noise = max(total - masses.sum(), LEAST_NOISE * total)
        return layout.centroids, widths, np.append(masses, noise)

    def fit(
        self, centroids: Array, widths: Array, masses: Array, n_steps: int, move: bool
    ) -> Mixture:
        """Improve the widths and the masses and, if asked, the centroids."""
        sample, distance = self.seeder.sample, self.seeder.distance
        squared = sample.squared_distances(distance, centroids)
        log_densities = np.empty((len(masses), len(sample.weights)))
        # A fraction of a typical point keeps each Gaussian from shrinking to nothing.
        prior = sample.weights.min() / 10
        typical = np.median(widths)
        for _ in range(n_steps):
            log_shares = np.log((masses + prior) / (masses + prior).sum())
            with np.errstate(over="ignore"):
                slopes = -0.5 * self.sides.size / widths[:, None]
                np.multiply(squared, slopes, out=log_densities[:-1])
            log_densities[:-1] += (log_shares[:-1] + self._log_peaks(widths))[:, None]
            log_densities[-1] = log_shares[-1]
            shares, gain = posteriors(log_densities, sample.weights)
            masses = shares.sum(axis=1)
            if move:
                totals = shares[:-1] @ sample.lifted[:-2].T + prior * centroids
                centroids = totals / (masses[:-1, None] + prior)
                squared = sample.squared_distances(distance, centroids)
            inertia = np.einsum("ij,ij->i", shares[:-1], squared)
            widths = (inertia + prior * typical) / (masses[:-1] + prior) + LEAST_WIDTH
        return Mixture(centroids, widths, masses, shares, gain)

    def rescue(self, mixture: Mixture) -> Mixture:
        """Move spare Gaussians to small clusters that the background has swallowed."""
        n_points = mixture.shares.shape[1]
        # What fitting one Gaussian to pure noise may gain.
        chance = (self.sides.size + 2) * np.log(n_points) / (2 * n_points)
        current = self.fit(*mixture[:3], 4, move=True)
        for _ in mixture.centroids:
            trial = self.fit(*self._relocate(current), 4, move=True)
            if trial.gain < current.gain + chance:
                break
            mixture = current = trial
        return mixture._replace(gain=current.gain)

    def _log_peaks(self, widths: Array) -> Array:
        variances = widths / self.sides.size
        volume = np.log(self.sides).sum()
        return volume - self.sides.size / 2 * np.log(2 * np.pi * variances)

    def _fit_of(self, widths: Array, masses: Array) -> Array:
        """Return the log-likelihood of Gaussians on their own points."""
        return masses * (np.log(masses) + self._log_peaks(widths) - self.sides.size / 2)

    def _relocate(self, mixture: Mixture) -> tuple[Array, Array, Array]:
        """Free a Gaussian, and put it on the densest spot of the background."""
        centroids, widths = mixture.centroids.copy(), mixture.widths.copy()
        masses, noise = mixture.masses[:-1].copy(), mixture.masses[-1]
        # The loss if two Gaussians merge or, on the diagonal, if one becomes noise.
        pairs = masses[:, None] + masses
        shares = masses[:, None] / pairs
        gaps = cdist(centroids, centroids, "sqeuclidean")
        merged = shares * widths[:, None] + shares.T * (widths + shares * gaps)
        alone = self._fit_of(widths, masses)
        losses = alone[:, None] + alone - self._fit_of(merged, pairs)
        as_noise = (noise + masses) * np.log(noise + masses) - noise * np.log(noise)
        np.fill_diagonal(losses, alone - as_noise)
        kept, freed = np.unravel_index(losses.argmin(), losses.shape)
        centroids[kept] += shares[freed, kept] * (centroids[freed] - centroids[kept])
        widths[kept], masses[kept] = merged[kept, freed], pairs[kept, freed]
        if kept == freed:
            noise += mixture.masses[freed]

        centroids[freed], width, masses[freed] = self._densest(mixture.shares[-1])
        widths[freed] = max(width, 1e-6 * widths.min())
        return centroids, widths, np.append(masses, noise)

    def _densest(self, background: Array) -> tuple[Array, float, float]:
        """Return the center, width and mass of the tightest knot in the background."""
        sample = self.seeder.sample
        shares = background / sample.weights
        noisy = np.flatnonzero(shares >= min(0.5, shares.max()))
        candidates = self.seeder.points(noisy[:: -(-len(noisy) // 160)])
        squared = self.seeder.distance.squared(np, sample.lifted[:, noisy], candidates)
        size = min(12, len(noisy))
        widths = np.partition(squared, size - 1)[:, :size].mean(axis=1)
        return candidates[widths.argmin()], widths.min(), size * sample.weights.mean()

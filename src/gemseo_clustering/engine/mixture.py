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
from gemseo_clustering.engine.sample import Sample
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


class Box(NamedTuple):
    """Where the background is uniform. Beyond, it falls as 1/x in each variable."""

    centers: Array
    sides: Array

    @classmethod
    def around(cls, seeder: Seeder, layout: Layout) -> Self:
        """Return the box of the points that are not far from every centroid."""
        points = seeder.sample.lifted[:-2]
        near = layout.nearest <= seeder.cap(layout.nearest, loose_cap)
        inside = points if near.all() else points[:, near]
        low, high = inside.min(axis=1), inside.max(axis=1)
        return cls((low + high) / 2, high - low + seeder.sample.steps)

    def dilution(self, sample: Sample, variables: Array) -> Array:
        """Return by how many nats the background is thinner at each point."""
        offsets = np.abs(sample.lifted[:-2][variables] - self.centers[variables, None])
        # The margin keeps rounding from putting the edge outside.
        edges = 0.5001 * self.sides[variables, None]
        outside = (offsets > edges).any(axis=0)
        dilution = np.zeros(len(outside))
        logs = np.log(np.maximum(offsets[:, outside], edges)) - np.log(edges)
        # The last term is the integral of the tails, out to the furthest point.
        dilution[outside] = logs.sum(axis=0) + np.log1p(logs.max(1, initial=0)).sum()
        return dilution


@dataclass(frozen=True)
class MixtureFitter:
    """Expectation-maximization on a sample."""

    seeder: Seeder

    sides: Array
    """The sides of the background's box, for the variables that count."""

    dilution: Array
    """As :meth:`Box.dilution` gives it."""

    @classmethod
    def around(cls, seeder: Seeder, layout: Layout) -> Self | None:
        """Return the fitter for a layout's box, if the distance and the data allow."""
        box = Box.around(seeder, layout)
        # A variable much thinner than the clusters is as good as constant.
        kept = box.sides**2 > seeder.cap(layout.nearest, tight_cap) / 400
        if kept.any() and isinstance(seeder.distance, Euclidean | ExactEuclidean):
            return cls(seeder, box.sides[kept], box.dilution(seeder.sample, kept))
        return None

    def start_from(self, layout: Layout) -> tuple[Array, Array, Array]:
        """Return the centroids, the widths and the masses to start a fit with."""
        limit = 2 * self.seeder.cap(layout.nearest, tight_cap)
        widths, masses = self.seeder.measure(layout, limit)
        total = self.seeder.sample.tempered.sum()
        noise = max(total - masses.sum(), LEAST_NOISE * total)
        return layout.centroids, widths, np.append(masses, noise)

    def fit(
        self, centroids: Array, widths: Array, masses: Array, n_steps: int, move: bool
    ) -> Mixture:
        """Improve the widths and the masses and, if asked, the centroids."""
        sample, distance = self.seeder.sample, self.seeder.distance
        squared = sample.squared_distances(distance, centroids)
        log_densities = np.empty((len(masses), len(sample.tempered)))
        prior = sample.tempered.min() / 10
        typical = widths
        for _ in range(n_steps):
            log_shares = np.log((masses + prior) / (masses + prior).sum())
            with np.errstate(over="ignore"):
                slopes = -0.5 * self.sides.size / widths[:, None]
                np.multiply(squared, slopes, out=log_densities[:-1])
            log_densities[:-1] += (log_shares[:-1] + self._log_peaks(widths))[:, None]
            log_densities[-1] = log_shares[-1] - self.dilution
            shares, gain = posteriors(log_densities, sample.tempered)
            masses = shares.sum(axis=1)
            if move:
                totals = shares[:-1] @ sample.lifted[:-2].T + prior * centroids
                centroids = totals / (masses[:-1, None] + prior)
                squared = sample.squared_distances(distance, centroids)
            inertia = np.einsum("ij,ij->i", shares[:-1], squared)
            widths = self.seeder.to_widths(inertia, masses[:-1], typical)
        gain += float(np.average(self.dilution, weights=sample.tempered))
        return Mixture(centroids, widths, masses, shares, gain)

    def rescue(self, mixture: Mixture) -> Mixture:
        """Move spare Gaussians to clusters that the background has swallowed."""
        n_points = mixture.shares.shape[1]
        # What fitting one Gaussian to pure noise may gain.
        chance = (self.sides.size + 2) * np.log(n_points) / (2 * n_points)
        current = self.fit(*mixture[:3], 4, move=True)
        for _ in mixture.centroids[1:]:
            freed, loss, start = self._relocate(current)
            # However unlikely a few far points are, they are not worth a real cluster.
            if loss > 10 * current.masses[-1]:
                break
            trial = self.fit(*start, 4, move=True)
            gaps = cdist(trial.centroids[[freed]], np.delete(trial.centroids, freed, 0))
            is_apart = gaps.min() ** 2 > 2 * trial.widths[freed]
            is_group = trial.masses[freed] > 3 * np.median(self.seeder.sample.tempered)
            if not (trial.gain > current.gain + chance and is_apart and is_group):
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

    def _relocate(
        self, mixture: Mixture
    ) -> tuple[int, float, tuple[Array, Array, Array]]:
        """Move the least useful Gaussian to the densest spot of the background.

        Returns:
            Which it is, the log-likelihood lost where it was, and the new start.
        """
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
        as_noise -= mixture.shares[:-1] @ self.dilution
        np.fill_diagonal(losses, alone - as_noise)
        kept, freed = np.unravel_index(losses.argmin(), losses.shape)
        centroids[kept] += shares[freed, kept] * (centroids[freed] - centroids[kept])
        widths[kept], masses[kept] = merged[kept, freed], pairs[kept, freed]
        if kept == freed:
            noise += mixture.masses[freed]

        centroids[freed], width, masses[freed] = self._densest(mixture)
        widths[freed] = max(width, 1e-6 * widths.min())
        return int(freed), losses.min(), (centroids, widths, np.append(masses, noise))

    def _densest(self, mixture: Mixture) -> tuple[Array, float, float]:
        """Return the center, width and mass of the background's least likely knot."""
        sample = self.seeder.sample
        shares = mixture.shares[-1] / sample.tempered
        noisy = np.flatnonzero(shares >= min(0.5, shares.max()))
        chosen = noisy[:: -(-len(noisy) // 160)]
        candidates = self.seeder.points(chosen)
        squared = self.seeder.distance.squared(np, sample.lifted[:, noisy], candidates)
        size = min(12, len(noisy))
        widths = np.partition(squared, size - 1)[:, :size].mean(axis=1) + LEAST_WIDTH
        surprises = self._log_peaks(widths) + self.dilution[chosen]
        # The tail of a cluster is dense too.
        gaps = cdist(candidates, mixture.centroids, "sqeuclidean")
        surprises[(gaps < 9 * mixture.widths).any(axis=1)] = -np.inf
        best = surprises.argmax()
        return candidates[best], widths[best], size * sample.tempered.mean()

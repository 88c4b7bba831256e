"""Comparing seeds, of any number, by how well a mixture explains the sample.

The score is the Bayesian information criterion of Gaussians over a uniform background,
plus the entropy of the assignment. Without that term, a cluster that is not Gaussian
would be split into overlapping pieces.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Euclidean, ExactEuclidean
from gemseo_clustering.engine.mixture import Box, MixtureFitter, posteriors
from gemseo_clustering.engine.seeding import Seeder, tight_cap
from gemseo_clustering.engine.starts import Seeds


@dataclass(frozen=True)
class Count:
    """The comparison of numbers of clusters."""

    scores: dict[int, float] = field(default_factory=dict)
    """The score of each number; smaller is better, and a uniform density has 0."""

    has_structure: bool = True
    """Whether the best number explains the data better than one cluster, or none."""

    @property
    def best(self) -> int:
        """The number of lowest score."""
        return min(self.scores, key=self.scores.__getitem__)


def compare(seeder: Seeder, starts: dict[int, Seeds], counts: list[int]) -> Count:
    """Score some numbers of clusters, given seeds for each of them and for 1."""
    scorer = Scorer(seeder, starts[max(starts)].centroids)
    scores = {count: scorer.score(seeds) for count, seeds in starts.items()}
    best = min(scores[count] for count in counts)
    return Count({count: scores[count] for count in counts}, best < min(scores[1], 0))


class Scorer:
    """The scores of seeds, against one background."""

    def __init__(
        self, seeder: Seeder, centroids: Array, blur: float = 0.4, n_steps: int = 8
    ) -> None:
        """Lay the background around some centroids.

        Args:
            seeder: The seeder, with its sample.
            centroids: Centroids that cover the sample.
            blur: The least width of a Gaussian, in steps of a discrete variable.
                By default, a cluster gains nothing by being flat.
            n_steps: How many steps of expectation-maximization improve the seeds.
        """
        self._n_steps = n_steps
        self._seeder, sample = seeder, seeder.sample
        if not isinstance(seeder.distance, Euclidean):
            seeder = replace(seeder, distance=ExactEuclidean())
        layout = seeder.lay_out(centroids)
        self._fitter = MixtureFitter.around(seeder, layout)
        box = Box.around(seeder, layout)
        kept = sample.varies & (box.sides > 1e-50 * np.ptp(sample.points, axis=0))
        # In the unit box, the background has a density of 1.
        self._points = sample.lifted[:-2][kept] / box.sides[kept, None]
        self._dilution = box.dilution(sample, kept)
        self._ridge = np.diag((blur * sample.steps[kept] / box.sides[kept]) ** 2)

    def score(self, seeds: Seeds) -> float:
        """Return the best score of Gaussians that are round, alike, or of any shape."""
        seeder = replace(self._seeder, distance=seeds.distance or self._seeder.distance)
        sample, n_clusters = seeder.sample, len(seeds.centroids)
        n_variables, size = len(self._points), sample.effective_size
        n_shape = n_variables * (n_variables + 1) // 2
        n_places = n_clusters * (n_variables + 1)

        def criterion(shares: Array, gain: float, n_parameters: int) -> float:
            clustered = shares[:-1] * (size / sample.tempered.sum())
            entropy = -(clustered * np.log(clustered / clustered.sum(axis=0))).sum()
            return float(
                n_parameters * np.log(max(size, 2)) + entropy - 2 * size * gain
            )

        scores = []
        if fitter := self._fitter:
            start = fitter.start_from(fitter.seeder.lay_out(seeds.centroids))
            mixture = fitter.fit(*start, self._n_steps, move=True)
            scores.append(
                criterion(mixture.shares, mixture.gain, n_places + n_clusters)
            )
        layout = seeder.lay_out(seeds.centroids)
        core = layout.nearest <= 2 * seeder.cap(layout.nearest, tight_cap)
        owners = (layout.owners > 0) * np.where(core, 1, 0.01)
        shares = np.vstack([owners, np.where(core, 0.03, 1)]) * sample.tempered
        for n_shapes in {1, n_clusters}:
            if not scores or n_shapes * n_shape < size / 2:
                fitted = self._fit_ellipsoids(shares, alike=n_shapes == 1)
                scores.append(criterion(*fitted, n_places + n_shapes * n_shape))
        return min(scores)

    def _fit_ellipsoids(self, shares: Array, alike: bool) -> tuple[Array, float]:
        """Return the shares and the likelihood of Gaussians with full covariances."""
        points, weights = self._points, self._seeder.sample.tempered
        unit = weights.min()
        log_densities = np.zeros(shares.shape)
        for _ in range(self._n_steps):
            masses = shares.sum(axis=1) + 1e-9 * unit
            sizes = masses[:-1, None]
            means = shares[:-1] @ points.T / sizes
            total = (points * shares[:-1].sum(axis=0)) @ points.T
            common = (total - (means * sizes).T @ means) / sizes.sum()
            if alike:
                whitener, volumes = self._whiten(common[None])
                squared = cdist(means @ whitener[0].T, points.T @ whitener[0].T) ** 2
            else:
                offsets = points - means[:, :, None]
                scatter = (offsets * shares[:-1, None]) @ offsets.swapaxes(1, 2)
                # One point of the common shape keeps a small cluster from being flat.
                covariances = (scatter + unit * common) / (sizes[:, None] + unit)
                whitener, volumes = self._whiten(covariances)
                squared = ((whitener @ offsets) ** 2).sum(axis=1)
            log_densities[:-1] = self._dilution - (squared + volumes) / 2
            priors = np.log(masses / masses.sum())[:, None]
            shares, gain = posteriors(log_densities + priors, weights)
        return shares, gain

    def _whiten(self, covariances: Array) -> tuple[Array, Array]:
        """Return the maps that make Gaussians round, and their log-volumes."""
        variances, axes = np.linalg.eigh(covariances + self._ridge)
        variances = np.maximum(variances, 1e-12)
        volumes = np.log(2 * np.pi * variances).sum(axis=1, keepdims=True)
        return (axes / np.sqrt(variances)[:, None]).swapaxes(1, 2), volumes

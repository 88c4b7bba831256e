"""How well a mixture with some number of clusters explains the subsample.

The score is the integrated completed likelihood (ICL) of Biernacki, Celeux and Govaert
(IEEE TPAMI 22:719, 2000): the Bayesian information criterion plus the entropy of the
assignment, without which a cluster that is not Gaussian would be cut into pieces.
"""

from __future__ import annotations

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import ExactEuclidean
from gemseo_clustering.engine.initialization.assignment import Assignment
from gemseo_clustering.engine.initialization.ellipsoidal_gaussians import (
    EllipsoidalGaussians,
    UnitBox,
)
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.mixture import (
    MIN_NOISE,
    Background,
    GaussianMixture,
    RoundGaussians,
    RoundMixture,
    run_em,
)
from gemseo_clustering.engine.initialization.seeds import Seeds
from gemseo_clustering.engine.statistics import TINY

MIN_SIZE = 5
"""The number of points under which the likelihood of a cluster means nothing."""

_SLIGHT_GAIN = 0.05
"""The fall of the score, for each point, by which a shape changes few labels."""


class Scorer:
    """The ICL of any seeds, against one background; smaller is better."""

    def __init__(
        self, k_means: KMeans, centroids: Array, blur: float = 0.4, n_steps: int = 8
    ) -> None:
        """Lay the background around some centroids.

        Args:
            k_means: The k-means of the subsample.
            centroids: Centroids that cover the subsample.
            blur: The least deviation of a Gaussian along a discrete variable, in gaps
                between its levels. By default, a cluster gains nothing by being flat.
            n_steps: The number of steps of EM that improve the seeds.
        """
        self._n_steps = n_steps
        self._k_means, self._subsample = k_means, k_means.subsample
        if not k_means.is_euclidean:
            k_means = k_means.with_distance(ExactEuclidean())
        self._euclidean = k_means
        assignment = k_means.assign(centroids)
        self._round_background = Background.around(k_means, assignment, is_round=True)
        self._background = Background.around(k_means, assignment, is_round=False)
        self._box = UnitBox.create(self._subsample, self._background, blur)

    @property
    def allows_round(self) -> bool:
        """Whether round Gaussians have any variable to spread along."""
        return bool(self._round_background.variables.any())

    def score(self, seeds: Seeds) -> float:
        """Return the best score of Gaussians that are round, alike, or of any shape."""
        n_clusters = len(seeds.centroids)
        # Any mixture can leave all the points to the background, whose cost is 0.
        scores = [self._charge(n_clusters, 0)]
        k_means = self._k_means.with_distance(seeds.distance)
        assignment = self._drop_small(k_means.assign(seeds.centroids))
        k_means = k_means.with_distance(assignment.distance)
        if self.allows_round:
            mixture = self.fit_round(assignment.centroids)
            scores.append(self._compute_cost(mixture) + self._charge(n_clusters, 0))
        start = self._split_cores(k_means, assignment)
        for n_covariances in self._list_covariance_counts(n_clusters):
            cost = self._compute_cost(self._run_ellipsoids(start, n_covariances))
            scores.append(cost + self._charge(n_clusters, n_covariances))
        return min(scores)

    def estimate(self, mixture: RoundMixture, n_clusters: int) -> float:
        """Return about the score of some round Gaussians, without any further EM."""
        charge = self._charge(n_clusters, 0)
        gain = self._estimate_gain(mixture, n_clusters)
        return charge + min(self._compute_cost(mixture) - gain, 0)

    def prefers_round(self, centroids: Array) -> bool:
        """Return whether the clusters of some centroids gain little by any shape."""
        gain = self._estimate_gain(self.fit_round(centroids), len(centroids))
        return gain < _SLIGHT_GAIN * self._subsample.effective_size

    def fit_ellipsoids(self, assignment: Assignment) -> GaussianMixture | None:
        """Return Gaussians of any shape on clusters that have enough points for it."""
        n_clusters = len(assignment.centroids)
        if n_clusters not in self._list_covariance_counts(n_clusters):
            return None
        start = self._split_cores(self._k_means, assignment)
        return self._run_ellipsoids(start, n_clusters)

    def fit_round(self, centroids: Array) -> RoundMixture:
        """Return the round Gaussians that EM finds from some centroids."""
        k_means, background = self._euclidean, self._round_background
        assignment = k_means.assign(centroids)
        cores = k_means.find_cores(assignment)
        start = RoundGaussians.start(k_means, background, assignment, cores)
        return run_em(self._subsample, background, *start, self._n_steps)

    def _run_ellipsoids(self, start: Array, n_covariances: int) -> GaussianMixture:
        gaussians = EllipsoidalGaussians(self._box, n_covariances == 1, start[:-1])
        masses = start.sum(axis=1)
        return run_em(
            self._subsample, self._background, gaussians, masses, self._n_steps
        )

    def _estimate_gain(self, mixture: RoundMixture, n_clusters: int) -> float:
        """Return by how much one M-step towards ellipsoids would lower the score."""
        rows = (
            mixture.masses[:-1] * self._subsample.effective_size / mixture.masses.sum()
        )
        gaussians, gains = mixture.gaussians, [0.0]
        round_fits = gaussians.compute_mean_log_densities(
            gaussians.mean_squared_distances
        )
        for n_covariances in self._list_covariance_counts(n_clusters):
            fits = EllipsoidalGaussians(
                self._box, n_covariances == 1, mixture.responsibilities[:-1]
            ).compute_mean_log_densities()
            charge = self._charge(n_clusters, n_covariances) - self._charge(
                n_clusters, 0
            )
            gains.append(2 * rows @ (fits - round_fits) - charge)
        return max(gains)

    def _list_covariance_counts(self, n_clusters: int) -> list[int]:
        """Return 1, then one by cluster, as far as there are points to fit them."""
        most = self._subsample.effective_size / 2 / max(self._covariance_size, 1)
        counts = [count for count in sorted({1, n_clusters}) if count < most]
        return counts if counts or self.allows_round else [1]

    @property
    def _covariance_size(self) -> int:
        n_variables = len(self._box.columns)
        return n_variables * (n_variables + 1) // 2

    def _charge(self, n_clusters: int, n_covariances: int) -> float:
        """Return the BIC's charge for Gaussians, which are round if no covariance."""
        n_shapes = n_covariances * self._covariance_size or n_clusters
        n_parameters = n_clusters * (len(self._box.columns) + 1) + n_shapes
        return n_parameters * float(np.log(max(self._subsample.effective_size, 2)))

    def _compute_cost(self, mixture: GaussianMixture) -> float:
        """Return the ICL without its charge for the parameters."""
        members = mixture.responsibilities[:-1]
        totals = members.sum(axis=0)
        entropy = np.vdot(totals, np.log(totals + TINY))
        entropy -= np.vdot(members, np.log(members + TINY))
        entropy /= mixture.masses.sum()
        size = self._subsample.effective_size
        return float(size * (entropy - 2 * mixture.log_likelihood))

    def _drop_small(self, assignment: Assignment) -> Assignment:
        """Leave the clusters of a few points to the noise."""
        subsample = self._subsample
        sizes = assignment.sum_by_cluster(subsample.weights)
        sizes *= subsample.n_rows / subsample.weights.sum()
        kept = np.flatnonzero(sizes.round() >= min(MIN_SIZE, sizes.max() // 2))
        if len(kept) == len(sizes):
            return assignment
        distance = assignment.distance.take(kept)
        return Assignment.create(subsample, distance, assignment.centroids[kept])

    def _split_cores(self, k_means: KMeans, assignment: Assignment) -> Array:
        """Return responsibilities that leave all but the clusters' cores to noise."""
        is_core, is_near = k_means.find_cores(assignment), k_means.find_near(assignment)
        # The other points still count a little, unless they are far outliers.
        members = assignment.spread_by_cluster(np.where(is_core, 1, 0.01 * is_near))
        noise = np.where(is_core, MIN_NOISE, 1)
        return np.vstack([members, noise]) * self._subsample.clipped_weights

"""Choosing the number of clusters, by how well a mixture explains the subsample.

The score is the integrated completed likelihood (ICL) of Biernacki, Celeux and Govaert
(IEEE TPAMI 22:719, 2000): the Bayesian information criterion plus the entropy of the
assignment, without which a cluster that is not Gaussian would be cut into pieces.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import entr

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import ExactEuclidean
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.mixture import (
    MIN_NOISE,
    Background,
    EllipsoidalGaussians,
    GaussianMixture,
    RoundGaussians,
    run_em,
)
from gemseo_clustering.engine.initialization.seeds import Seeds
from gemseo_clustering.engine.statistics import TINY

MIN_SIZE = 5
"""The number of points under which the likelihood of a cluster means nothing."""


@dataclass(frozen=True)
class Count:
    """The comparison of several numbers of clusters."""

    scores: dict[int, float] = field(default_factory=dict)
    """The score of each number; smaller is better, and a uniform density has 0."""

    has_structure: bool = True
    """Whether the clusters have gaps, and fit better than one cluster or none."""

    @property
    def best(self) -> int:
        """The number of lowest score."""
        return min(self.scores, key=self.scores.__getitem__)


def compare_counts(
    k_means: KMeans, starts: dict[int, Seeds], counts: list[int]
) -> Count:
    """Score some numbers of clusters, given seeds for each of them and for 1."""
    scorer = Scorer(k_means, starts[max(starts)].centroids)
    scores = {count: scorer.score(seeds) for count, seeds in starts.items()}
    best = min(scores[count] for count in counts)
    return Count({count: scores[count] for count in counts}, best < min(scores[1], 0))


class Scorer:
    """The ICL of any seeds, against one background."""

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
        self._k_means, subsample = k_means, k_means.subsample
        if not k_means.is_euclidean:
            k_means = k_means.with_distance(ExactEuclidean())
        self._euclidean = k_means
        assignment = k_means.assign(centroids)
        self._round_background = Background.around(k_means, assignment, is_round=True)
        self._background = Background.around(k_means, assignment, is_round=False)
        sides, kept, _ = self._background
        self._columns = subsample.scale_columns(sides, kept)
        self._ridge = np.diag((blur * subsample.level_gaps[kept] / sides[kept]) ** 2)

    def score(self, seeds: Seeds) -> float:
        """Return the best score of Gaussians that are round, alike, or of any shape."""
        n_clusters, n_variables = len(seeds.centroids), len(self._columns)
        n_means_and_masses = n_clusters * (n_variables + 1)
        covariance_size = n_variables * (n_variables + 1) // 2
        seeds, scores = self._drop_small(seeds), []
        if self._round_background.variables.any():
            mixture = self._fit_round(seeds)
            scores.append(self._compute_icl(mixture, n_means_and_masses + n_clusters))
        start = self._split_cores(seeds)
        for n_covariances in {1, n_clusters}:
            n_shapes = n_covariances * covariance_size
            if not scores or n_shapes < self._k_means.subsample.effective_size / 2:
                ellipsoids = self._fit_ellipsoids(start, is_tied=n_covariances == 1)
                scores.append(
                    self._compute_icl(ellipsoids, n_means_and_masses + n_shapes)
                )
        return min(scores)

    def _drop_small(self, seeds: Seeds) -> Seeds:
        """Leave the clusters of a few points to the noise."""
        subsample = self._k_means.subsample
        members = (
            self._k_means.with_distance(seeds.distance)
            .assign(seeds.centroids)
            .member_weights
        )
        sizes = members.sum(axis=1) * (subsample.n_rows / subsample.weights.sum())
        kept = np.flatnonzero(sizes.round() >= min(MIN_SIZE, sizes.max() // 2))
        distance = seeds.distance and seeds.distance.take(kept)
        return replace(seeds, centroids=seeds.centroids[kept], distance=distance)

    def _compute_icl(self, mixture: GaussianMixture, n_parameters: int) -> float:
        subsample = self._k_means.subsample
        size = subsample.effective_size
        members = mixture.responsibilities[:-1]
        totals = members.sum(axis=0)
        entropy = entr(members / (totals + TINY)).sum(axis=0) @ totals
        entropy /= subsample.clipped_weights.sum()
        penalty = n_parameters * np.log(max(size, 2))
        return float(penalty + size * (entropy - 2 * mixture.log_likelihood))

    def _fit_round(self, seeds: Seeds) -> GaussianMixture:
        k_means, background = self._euclidean, self._round_background
        assignment = k_means.assign(seeds.centroids)
        cores = k_means.find_cores(assignment)
        start = RoundGaussians.start(k_means, background, assignment, cores)
        return run_em(k_means.subsample, background, *start, self._n_steps)

    def _split_cores(self, seeds: Seeds) -> Array:
        """Return responsibilities that leave all but the clusters' cores to noise."""
        k_means = self._k_means.with_distance(seeds.distance)
        assignment = k_means.assign(seeds.centroids)
        is_core, is_near = k_means.find_cores(assignment), k_means.find_near(assignment)
        # The other points still count a little, unless they are far outliers.
        members = (assignment.member_weights > 0) * np.where(is_core, 1, 0.01 * is_near)
        noise = np.where(is_core, MIN_NOISE, 1)
        return np.vstack([members, noise]) * k_means.subsample.clipped_weights

    def _fit_ellipsoids(
        self, responsibilities: Array, is_tied: bool
    ) -> GaussianMixture:
        subsample = self._k_means.subsample
        gaussians = EllipsoidalGaussians(
            self._columns,
            self._ridge,
            subsample.clipped_weights.min(),
            is_tied,
            responsibilities[:-1],
        )
        masses = responsibilities.sum(axis=1)
        return run_em(subsample, self._background, gaussians, masses, self._n_steps)

"""Starting centroids that neither far outliers nor background noise attract."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Distance
from gemseo_clustering.engine.initialization.assignment import Assignment
from gemseo_clustering.engine.initialization.k_means import KMeans, tight_cap
from gemseo_clustering.engine.initialization.mixture import (
    MIN_NOISE,
    Background,
    RoundGaussians,
    RoundMixture,
    run_em,
)
from gemseo_clustering.engine.initialization.swaps import choose_swap, search_swaps
from gemseo_clustering.engine.statistics import MIN_VARIANCE_RATIO

_MIN_LOG_LIKELIHOOD = 0.1
"""The gain over a uniform density, in nats a point, that shows clusters."""

_N_EM_STEPS = 4

_MIN_CLUSTER_SIZE = 3
"""The number of points that a cluster found in the background must exceed."""

_N_NEIGHBORS = 12
"""The number of points that measure the density around a point of the background."""

_N_CANDIDATES = 160
"""The number of points of the background around which a cluster is looked for."""


@dataclass(frozen=True)
class Seeds:
    """Starting centroids, relative to the origin of the subsample."""

    centroids: Array

    widths: Array
    """The mean squared distance from each centroid to its points, noise excluded."""

    log_likelihood: float
    """The gain over a uniform density, or 0 if there is none to speak of."""

    error: float
    """The capped squared error of k-means."""

    is_clean: bool = False
    """Whether a search has found clusters, with no noise around them."""

    overlap: float = 1.0
    """The largest share of a cluster's points that others or noise could claim."""

    distance: Distance | None = None
    """The distance, if the search has learnt one."""

    round_seeds: Seeds | None = None
    """The seeds of round clusters with which a search for ellipsoids began."""

    is_distinct: bool = False
    """Whether their clusters were so distinct that the search ended there."""

    @staticmethod
    def best(starts: list[Seeds]) -> Seeds:
        """Return the likeliest seeds or, among equals, those of lowest error."""
        return max(starts, key=lambda seeds: (seeds.log_likelihood, -seeds.error))


def seed_at(k_means: KMeans, assignment: Assignment) -> Seeds:
    """Return the seeds at given centroids."""
    return _to_seeds(k_means, assignment, _fit_mixture(k_means, assignment))


def seed_robustly(k_means: KMeans, n_clusters: int) -> Seeds:
    """Return seeds by capped k-means then, if there is noise, by a mixture."""
    loose = k_means.search(k_means.pick_apart(n_clusters))
    mixture = _fit_mixture(k_means, loose)
    if mixture is None:
        return _to_seeds(k_means, loose, None)
    background = mixture.gaussians.background
    n_far = np.count_nonzero(background.log_penalties)
    if mixture.noise <= MIN_NOISE and n_far <= _MIN_CLUSTER_SIZE:
        return replace(_to_seeds(k_means, loose, mixture), is_clean=not n_far)
    rivals = [mixture]
    if mixture.noise > MIN_NOISE:
        tight = _fit_mixture(k_means, k_means.search(loose, tight_cap), background)
        rivals += [tight] if tight else []
    best = max(map(_search_background, rivals), key=lambda m: m.log_likelihood)
    return _to_seeds(k_means, k_means.assign(best.gaussians.centroids), best)


def _fit_mixture(
    k_means: KMeans, assignment: Assignment, background: Background | None = None
) -> RoundMixture | None:
    """Return round Gaussians on some centroids, unless noise is as likely."""
    if not k_means.is_euclidean:
        return None
    background = background or Background.around(k_means, assignment, is_round=True)
    if not background.variables.any():
        return None

    def fit(kept: Array) -> RoundMixture:
        gaussians, masses = RoundGaussians.start(k_means, background, assignment, kept)
        return _run_em(replace(gaussians, is_pinned=True), masses)

    cores, weights = k_means.find_cores(assignment), k_means.subsample.weights
    mixture = fit(cores)
    if (assignment.sum_by_cluster(np.where(cores, weights, -weights)) < 0).any():
        # What passes for noise around the cores may be the rest of a wide cluster.
        whole = fit(k_means.find_near(assignment))
        mixture = max(mixture, whole, key=lambda m: m.log_likelihood)
    return mixture if mixture.log_likelihood > _MIN_LOG_LIKELIHOOD else None


def _run_em(gaussians: RoundGaussians, masses: Array) -> RoundMixture:
    subsample = gaussians.k_means.subsample
    return run_em(subsample, gaussians.background, gaussians, masses, _N_EM_STEPS)


def _to_seeds(
    k_means: KMeans, assignment: Assignment, mixture: RoundMixture | None
) -> Seeds:
    limit = k_means.compute_cap(assignment.nearest)
    error = float(np.minimum(assignment.nearest, limit) @ k_means.subsample.weights)
    if mixture is None:
        widths, _ = k_means.measure(assignment, k_means.find_near(assignment))
        return Seeds(assignment.centroids, widths, 0, error)
    widths = mixture.gaussians.mean_squared_distances
    likelihood, overlap = mixture.log_likelihood, mixture.overlap
    return Seeds(assignment.centroids, widths, likelihood, error, overlap=overlap)


def _search_background(start: RoundMixture) -> RoundMixture:
    """Move spare Gaussians to small or wide clusters that pass for noise."""
    freed = _run_em(replace(start.gaussians, is_pinned=False), start.masses)
    best = search_swaps(freed, len(start.gaussians.centroids), _try_swap, patience=0)
    if best is freed:
        return replace(start, log_likelihood=freed.log_likelihood)
    return best


def _try_swap(mixture: RoundMixture) -> tuple[RoundMixture, bool]:
    """Move a Gaussian to the densest noise or into a wide one, if that is likelier."""
    gaussians = mixture.gaussians
    trial = _swap(mixture, *_find_densest_noise(mixture))
    if trial is None:
        # One wide Gaussian may cover several small clusters.
        squared = gaussians.squared_distances
        odds = (mixture.responsibilities[:-1] * squared).sum(axis=0)
        candidates = gaussians.k_means.draw(odds)
        trial = _swap(mixture, candidates, gaussians.mean_squared_distances.max() / 4)
    return trial or mixture, trial is not None


def _swap(
    mixture: RoundMixture, candidates: Array, mean_squared_distance: float
) -> RoundMixture | None:
    """Return the mixture after its best swap, if that finds a real cluster."""
    gaussians, masses = mixture.gaussians, mixture.masses.copy()
    k_means, squared = gaussians.k_means, gaussians.squared_distances.copy()
    weights = k_means.subsample.clipped_weights
    from_candidates = k_means.measure_from(candidates)
    # These weights leave the noise out, so the distances need no cap.
    clustered = mixture.responsibilities[:-1].sum(axis=0)
    removed, added, *_ = choose_swap(
        k_means.assign(gaussians.centroids),
        from_candidates,
        candidates,
        np.inf,
        clustered,
    )
    centroids = gaussians.centroids.copy()
    means = gaussians.mean_squared_distances.copy()
    centroids[removed] = k_means.get_points(candidates[added])
    squared[removed] = from_candidates[added]
    means[removed] = mean_squared_distance
    masses[removed] = _N_NEIGHBORS * weights.mean()
    swapped = RoundGaussians(k_means, gaussians.background, centroids, squared, means)
    trial = _run_em(swapped, masses)

    # A swap adds no parameter, so it owes only half of the BIC's charge for a Gaussian.
    n_parameters = gaussians.background.variables.sum() + 2
    chance = n_parameters * np.log(len(weights)) / (4 * len(weights))
    centroids = trial.gaussians.centroids
    gaps = cdist(centroids[[removed]], np.delete(centroids, removed, 0), "sqeuclidean")
    is_better = (
        trial.log_likelihood > mixture.log_likelihood + chance
        and gaps.min() > 2 * trial.gaussians.mean_squared_distances[removed]
        and trial.masses[removed] > _MIN_CLUSTER_SIZE * np.median(weights)
    )
    return trial if is_better else None


def _find_densest_noise(mixture: RoundMixture) -> tuple[Array, float]:
    """Return the position of the noise's densest point, and the mean d² around it."""
    gaussians = mixture.gaussians
    k_means = gaussians.k_means
    shares = mixture.responsibilities[-1] / k_means.subsample.clipped_weights
    noise = np.flatnonzero(shares >= min(0.5, shares.max()))
    candidates = noise[:: -(-len(noise) // _N_CANDIDATES)]
    centroids = k_means.get_points(candidates)
    squared = k_means.distance.squared(
        np, k_means.subsample.lifted[:, noise], centroids
    )
    size = min(_N_NEIGHBORS, len(noise))
    means = np.partition(squared, size - 1)[:, :size].mean(axis=1)
    means = np.maximum(
        means, MIN_VARIANCE_RATIO * gaussians.mean_squared_distances.min()
    )
    peaks = gaussians.compute_log_peaks(means)
    peaks += gaussians.background.log_penalties[candidates]
    # The tail of a cluster is dense too.
    gaps = cdist(centroids, gaussians.centroids, "sqeuclidean")
    peaks[(gaps < 3**2 * gaussians.mean_squared_distances).any(axis=1)] = -np.inf
    best = peaks.argmax()
    return candidates[[best]], means[best]

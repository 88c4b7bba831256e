"""From a mixture to ever smaller ones, a Gaussian being merged or dropped each time.

It is the model-based agglomeration of Fraley (SIAM Journal on Scientific Computing
20:270, 1998), with a step of EM after each merger.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.initialization.mixture import RoundMixture, run_em


def shrink(mixture: RoundMixture, n_clusters: int, min_share: float) -> RoundMixture:
    """Return a mixture of at most so many Gaussians, each with some share of the mass.

    A Gaussian on a few points would close in on them, and its likelihood would soar.
    """
    while len(masses := mixture.masses[:-1]) > 1:
        is_small = masses < min(min_share * mixture.masses.sum(), masses.max() / 2)
        if len(masses) <= n_clusters and not is_small.any():
            break
        mixture = _remove_one(mixture, is_small | ~is_small.any())
    return mixture


def _remove_one(mixture: RoundMixture, may_go: Array) -> RoundMixture:
    """Merge a Gaussian into another or the background, at the least likelihood lost."""
    gaussians = mixture.gaussians
    subsample = gaussians.k_means.subsample
    masses = mixture.masses + subsample.prior_mass
    centroids = gaussians.centroids.copy()
    means = gaussians.mean_squared_distances.copy()
    # The row of a Gaussian holds what it would make with each of the others.
    totals = masses[:-1, None] + masses
    shares = masses[:-1, None] / totals[:, :-1]
    gaps = cdist(centroids, centroids, "sqeuclidean")
    merged = shares * means[:, None] + shares.T * (means + shares * gaps)
    fits = gaussians.compute_mean_log_densities(merged)
    alone = _complete(masses, np.append(fits.diagonal(), 0))
    together = _complete(totals, np.column_stack([fits, np.zeros(len(fits))]))
    losses = alone[:-1, None] + alone - together
    np.fill_diagonal(losses, np.inf)
    losses[~may_go] = np.inf
    gone, heir = np.unravel_index(losses.argmin(), losses.shape)

    masses[heir] += masses[gone]
    if heir < len(centroids):
        centroids[heir] += shares[gone, heir] * (centroids[gone] - centroids[heir])
        means[heir] = merged[gone, heir]
    kept = np.arange(len(masses)) != gone
    centroids = centroids[kept[:-1]]
    gaussians = replace(
        gaussians,
        centroids=centroids,
        squared_distances=subsample.squared_distances(
            gaussians.k_means.distance, centroids
        ),
        mean_squared_distances=means[kept[:-1]],
    )
    return run_em(subsample, gaussians.background, gaussians, masses[kept], 1)


def _complete(masses: Array, mean_log_densities: Array) -> Array:
    """Return the terms of some components in the completed log-likelihood."""
    return masses * (np.log(masses) + mean_log_densities)

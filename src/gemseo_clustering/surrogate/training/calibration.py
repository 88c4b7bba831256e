"""A surrogate's error and error bars, from its leave-one-out errors."""

from __future__ import annotations

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import to_scale
from gemseo_clustering.surrogate.training.candidates import Candidate
from gemseo_clustering.surrogate.training.samples import count_levels


def estimate_errors(candidates: list[Candidate], shares: Array) -> Array:
    """Estimate the RMSE of the weighted candidates, over the standard deviation."""
    pairs = zip(candidates, shares, strict=True)
    residuals = sum(
        s * _estimate_optimism(c) * c.compute_residuals(c.weights) for c, s in pairs
    )
    return np.sqrt(np.nanmean(np.square(residuals), axis=0))


def calibrate(candidate: Candidate) -> Array:
    """Find the factor that gives each output's variance the size of its errors."""
    samples = candidate.samples
    _, predictions, variances, scales = candidate.posterior
    own = predictions[np.arange(len(predictions)), candidate.labels]
    residuals = to_scale(samples.values, candidate.log_sign) - own
    factors = np.nanmean(residuals**2 / variances[:, None], axis=0)
    # On a grid, the samples in line with one give it away, but not to the likelihood.
    is_grid = 2 * count_levels(samples.points).max() <= len(samples)
    factors = np.maximum(
        factors, scales if is_grid else factors**0.5 * abs(scales) ** 0.5
    )
    return factors * _estimate_optimism(candidate) ** 2


def _estimate_optimism(candidate: Candidate) -> float:
    """Estimate the true error over that of samples which the tuning has seen.

    The formula is empirical: it grows with the hyperparameters, and on few samples.
    """
    size, dimension = candidate.samples.known.sum(), candidate.samples.points.shape[1]
    return 1 + 2.5 * dimension * candidate.n_experts / size + (30 / (size + 5)) ** 2

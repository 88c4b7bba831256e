"""A surrogate's error and error bars, from its leave-one-out errors."""

from __future__ import annotations

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import TINY
from gemseo_clustering.surrogate.ensemble import DOUBT
from gemseo_clustering.surrogate.mixture import mix, to_scale, to_weights
from gemseo_clustering.surrogate.training.candidates import Candidate


def estimate_errors(candidate: Candidate) -> Array:
    """Estimate the RMSE of each output, over its standard deviation."""
    residuals = candidate.compute_residuals(candidate.weights)
    return _estimate_optimism(candidate) * np.sqrt(np.nanmean(residuals**2, axis=0))


def calibrate(candidate: Candidate) -> Array:
    """Find the factor that gives each output's variance the size of its errors.

    Near a border the experts err most, but the gate's doubt already covers that. So a
    sample counts in proportion to the part of its variance that the factor scales.
    """
    samples, sign = candidate.samples, candidate.log_sign
    process, predictions, variances, likeliest = candidate.posterior
    residuals = to_scale(samples.values, sign) - mix(candidate.memberships, predictions)
    ratios = residuals**2 / variances[:, None]
    own = np.nanmean(ratios, axis=0) * variances[:, None] + TINY
    gaps = predictions - mix(candidate.weights, predictions)[:, None]
    doubts = to_weights(np.log(candidate.weights + TINY) / DOUBT) * process.has_borders
    parts = np.where(np.isnan(ratios), np.nan, own / (own + mix(doubts, gaps**2)))
    factors = np.nansum(parts * ratios, axis=0) / np.nansum(parts, axis=0)
    # On a grid, the samples in line with one give it away, but not to the likelihood.
    least = samples.is_grid * likeliest
    return np.maximum(factors * _estimate_optimism(candidate) ** 2, least)


def _estimate_optimism(candidate: Candidate) -> float:
    """Estimate the true error over that of samples which the tuning has seen.

    The formula is empirical. The hyperparameters that matter grow in number with the
    first few inputs only, and each sample has a say in them.
    """
    size, dimension = candidate.samples.complete.points.shape
    return 1 + 70 * dimension / (dimension + 2) / size

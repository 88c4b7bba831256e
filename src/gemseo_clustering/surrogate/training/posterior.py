"""A Gaussian process conditioned on samples, with its leave-one-out predictions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.kernel import (
    JITTER,
    Kernel,
    combine,
    invert_root,
    warp,
)
from gemseo_clustering.surrogate.mixture import to_scale
from gemseo_clustering.surrogate.process import Process
from gemseo_clustering.surrogate.training.samples import TrainingSet

MAX_CENTRES = 2000
"""The number of samples beyond which the process is approximated."""

_BATCH_SIZE = 1000


class Posterior(NamedTuple):
    """Experts, and what they predict at each sample when it is left out.

    Beyond ``MAX_CENTRES`` samples, only the last ones are left out; the rest is NaN.
    """

    process: Process

    predictions: Array
    """The predictions in the experts' scale, shaped (samples, experts, outputs)."""

    variances: Array
    """The variance of the sample's own expert, up to a factor, shaped (samples,)."""

    scales: Array
    """That factor for each output, by maximum likelihood."""


def condition(
    kernel: Kernel, samples: TrainingSet, memberships: Array, log_sign: int
) -> Posterior:
    """Condition the experts on the samples."""
    known = samples.known
    targets = to_scale(samples.values[known], log_sign)
    mean = np.nanmean(targets, axis=0)
    is_exact = len(targets) <= MAX_CENTRES
    solve = _solve if is_exact else _approximate
    last = solve(kernel, samples.complete, memberships[known], targets - mean, mean)
    predictions = np.full((*memberships.shape, len(mean)), np.nan)
    variances = np.full(len(samples), np.nan)
    rows = np.flatnonzero(known)[-len(last.variances) :]
    predictions[rows], variances[rows] = last.predictions, last.variances
    if is_exact and not known.all():
        predictions[~known] = last.process.evaluate(samples.inputs[~known])
    return Posterior(last.process, predictions, variances, last.scales)


def _solve(
    kernel: Kernel,
    samples: TrainingSet,
    memberships: Array,
    targets: Array,
    mean: Array,
) -> Posterior:
    """Fit the samples exactly; a missing value is replaced by its prediction.

    The leave-one-out formulas are those of Dubrule, Cross validation of kriging in a
    unique neighborhood (1983).
    """
    points = samples.points
    warped = warp(points, kernel.bends)[0]
    terms = kernel.compute_terms(warped, warped).values
    waves = samples.sines[:, : kernel.amplitudes.size] * kernel.amplitudes.ravel()
    own = combine(kernel.own, terms)
    covariance = combine(kernel.shared, terms) + waves @ waves.T
    covariance += own * (memberships @ memberships.T)
    root = invert_root(covariance, kernel.noise / samples.weights)
    precision = root.T @ root
    for column in targets.T:
        if (missing := np.isnan(column)).any():
            pulls = precision[missing] @ np.nan_to_num(column)
            column[missing] = -np.linalg.solve(precision[missing][:, missing], pulls)
    coefficients = root.T @ (root @ targets)
    variances = 1 / precision.diagonal()
    residuals = coefficients * variances[:, None]

    # How the experts differ at a sample, with it and then without it.
    parts = (own @ (memberships.T[:, :, None] * coefficients)).swapaxes(0, 1)
    parts -= ((own * precision) @ memberships)[:, :, None] * residuals[:, None]
    parts -= np.einsum("nk,nko->no", memberships, parts)[:, None]
    process = Process(samples.box, kernel, points, memberships, coefficients, mean)
    return Posterior(
        process,
        (mean + targets - residuals)[:, None] + parts,
        variances,
        (targets * coefficients).mean(axis=0),
    )


def _approximate(
    kernel: Kernel,
    samples: TrainingSet,
    memberships: Array,
    targets: Array,
    mean: Array,
) -> Posterior:
    """Fit all the samples with the kernel functions of a few, in linear time.

    This is the subset of regressors (Rasmussen and Williams, 2006, section 8.3.1).
    """
    points, first = samples.points, slice(MAX_CENTRES)
    prior = kernel.compute(
        points[first], points[first], memberships[first] @ memberships[first].T
    )
    jitter = JITTER * prior.diagonal().mean()
    factor, order, rank, _ = lapack.dpstrf(prior, tol=jitter, lower=True)
    centres, factor = order[:rank] - 1, np.asfortranarray(factor[:rank, :rank])
    gram, moments = np.zeros((rank, rank)), np.zeros((rank, targets.shape[1]))
    for rows in np.array_split(
        np.arange(len(points)), max(len(points) // _BATCH_SIZE, 1)
    ):
        overlaps = memberships[rows] @ memberships[centres].T
        cross = kernel.compute(points[rows], points[centres], overlaps)
        roots = np.sqrt(samples.weights[rows])
        features = (
            solve_triangular(factor, cross.T, lower=True, check_finite=False) * roots
        )
        gram += features @ features.T
        moments += features @ (roots[:, None] * targets[rows])
    root = invert_root(gram, kernel.noise + jitter, 1e-16)
    solution = root.T @ (root @ moments)
    coefficients = solve_triangular(factor, solution, lower=True, trans="T")
    process = Process(
        samples.box, kernel, points[centres], memberships[centres], coefficients, mean
    )

    inputs, own = samples.inputs[rows], memberships[rows]
    predictions = process.evaluate(inputs)
    residuals = mean + targets[rows] - np.einsum("nk,nko->no", own, predictions)
    leverages = ((root @ features) ** 2).sum(axis=0).clip(max=1 - 1e-6)[:, None]
    predictions -= (residuals * leverages / (1 - leverages))[:, None]
    return Posterior(
        process, predictions, process.compute_covariance(inputs, own, False), 0 * mean
    )

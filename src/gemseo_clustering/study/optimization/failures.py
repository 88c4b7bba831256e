"""The border of the region where simulations fail, as a constraint."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import TINY
from gemseo_clustering.surrogate.training.failures import fit_failures

Border = Callable[[Array], Array]
"""A smooth function of some points, positive where simulations should fail."""

_SOFTNESS = 1e-8
"""The inverse of the cost of a sample on the wrong side of the border."""

_MAX_NEWTON_STEPS = 50

_BIAS = 1
"""The constant term of the kernel, which leaves the border free to move."""

_CURVATURE = 0.3
"""The rate of the Gaussian kernel; a small one gives a nearly flat border."""

_CAUTION = 0.3
"""Where the border is, from the middle of the gap (0) to the nearest successes (1)."""

_STEEPNESS = 3
"""The log-odds between those two places."""


def learn_region(inputs: Array, failed: Array) -> Border | None:
    """Return the log-odds of a failure, unless the failures are scattered or absent."""
    scores = fit_failures(inputs, failed)
    if not scores.polynomials.coefficients[1:].any():
        return None
    return lambda points: np.diff(scores.evaluate(points))[:, 0]


def separate(inputs: Array, failed: Array) -> Border | None:
    """Return the central one of the surfaces between the successes and the failures.

    This is the analytic centre machine of Trafalis and Malyscheff (2002). A simulation
    on the surface rules out about half of the others whatever its result, so that an
    optimum on the edge of the failures is found as by bisection. The surface of widest
    margin would instead be turned by the closest pair of samples.
    """
    if failed.all() or not failed.any():
        return None
    centre, deviations = inputs.mean(axis=0), inputs.std(axis=0)
    deviations[deviations == 0] = 1
    samples, signs = (inputs - centre) / deviations, np.where(failed, 1, -1)

    def compute_kernel(points: Array, relevances: Array) -> Array:
        shares = relevances / relevances.sum()
        return np.exp(-_CURVATURE * cdist(points, samples, "sqeuclidean", w=shares))

    def fit(kernel: Array) -> Array:
        gram = np.outer(signs, signs) * (_BIAS + kernel)
        return _find_analytic_centre(gram + _SOFTNESS * np.eye(len(signs)))

    # Failures depend on few inputs as a rule, which the slopes of a first fit point to.
    kernel = compute_kernel(samples, np.ones(inputs.shape[1]))
    multipliers = fit(kernel)
    terms = kernel * signs * multipliers
    slopes = terms @ samples - terms.sum(axis=1, keepdims=True) * samples
    relevances = np.sqrt(multipliers @ slopes**2) + TINY
    multipliers = fit(compute_kernel(samples, relevances))
    # Each sample's distance from the border is the inverse of its multiplier.
    weights = signs * multipliers * multipliers[~failed].max()

    def border(points: Array) -> Array:
        kernel = compute_kernel((points - centre) / deviations, relevances)
        return _STEEPNESS * ((_BIAS + kernel) @ weights + _CAUTION)

    return border


def unite(first: Border | None, second: Border | None) -> Border | None:
    """Return the border of the union of two regions, either of which may be empty."""
    if not (first and second):
        return first or second
    return lambda points: np.maximum(first(points), second(points))


def _find_analytic_centre(gram: Array) -> Array:
    """Minimise a' G a / 2 - Σ log a by Newton's method, with a line search."""

    def compute_loss(a: Array) -> float:
        return a @ gram @ a / 2 - np.log(a).sum()

    a = np.ones(len(gram))
    for _ in range(_MAX_NEWTON_STEPS):
        gradient = a * (gram @ a) - 1
        step = np.linalg.solve(gram * np.outer(a, a) + np.eye(len(a)), -gradient)
        if -gradient @ step < 1e-4:
            break
        trials = (a * (1 + length * step) for length in 0.5 ** np.arange(-2, 12))
        a = min((t for t in trials if (t > 0).all()), key=compute_loss, default=a)
    return a

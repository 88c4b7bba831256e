"""The border of the region where simulations fail, as a constraint."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn.svm import SVC

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.training.failures import fit_failures

Border = Callable[[Array], Array]
"""A smooth function of some points, positive where simulations should fail."""

_HARDNESS = 1e4
"""The cost of a sample on the wrong side of the border."""

_CURVATURE = 0.1
"""The rate of the Gaussian kernel; a small one gives a nearly flat border."""

_CAUTION = 0.3
"""Where the border is, from the middle of the gap (0) to the nearest successes (1)."""


def learn_region(inputs: Array, failed: Array) -> Border | None:
    """Return the log-odds of a failure, unless the failures are scattered or absent."""
    scores = fit_failures(inputs, failed)
    if not scores.polynomials.coefficients[1:].any():
        return None
    return lambda points: np.diff(scores.evaluate(points))[:, 0]


def separate(inputs: Array, failed: Array) -> Border | None:
    """Return the surface of widest margin between the successes and the failures.

    A simulation on it halves the gap whatever its result, so that an optimum on the
    edge of the failures is found as by bisection.
    """
    if failed.all() or not failed.any():
        return None
    centre, deviations = inputs.mean(axis=0), inputs.std(axis=0)
    deviations[deviations == 0] = 1
    gamma = _CURVATURE / inputs.shape[1]
    machine = SVC(C=_HARDNESS, gamma=gamma, max_iter=10**6)
    machine.fit((inputs - centre) / deviations, failed)

    def border(points: Array) -> Array:
        gaps = ((points - centre) / deviations)[:, None] - machine.support_vectors_
        kernel = np.exp(-gamma * (gaps**2).sum(axis=2))
        return kernel @ machine.dual_coef_[0] + machine.intercept_[0] + _CAUTION

    return border

"""The gate: a softmax of polynomials, and its fit as a classifier of the regimes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import softmax
from gemseo_clustering.surrogate.polynomials import (
    Polynomials,
    compute_terms,
    multiply_rows,
)
from gemseo_clustering.surrogate.training.blend import get_contrasts
from gemseo_clustering.surrogate.training.ridge import (
    estimate_penalties,
    invert_root,
    list_families,
    measure_freedom,
)

_MAX_NEWTON_STEPS = 12


def sharpen(
    points: Array, targets: Array, degree: int, penalty: float
) -> Iterator[tuple[Polynomials, Array]]:
    """Yield ever sharper classifiers, which drop the monomials that do not help.

    Args:
        points: The inputs, in [-1, 1].
        targets: The weight of each sample in each class, shaped (samples, classes).
        degree: The degree of the scores.
        penalty: The ridge penalty of the first classifier.

    Yields:
        The scores, and each sample's probabilities in the fit that leaves it out.
    """
    terms = compute_terms(points, degree)
    families = list_families(points.shape[1], degree)
    contrasts = get_contrasts(targets.shape[1])[1:]
    coefficients = np.zeros((len(contrasts), terms.shape[1]))
    penalties = np.full(terms.shape[1], penalty)
    while True:
        coefficients, freedom, guesses = _fit(terms, targets, penalties, coefficients)
        yield Polynomials(degree, coefficients.T @ contrasts), guesses
        # A fifth of what the evidence suggests: it would get there, but slowly.
        penalties = estimate_penalties(coefficients**2, freedom, 0.2, families)


class _Classifier(NamedTuple):
    """A fitted multinomial logistic regression."""

    coefficients: Array
    """The differences between the classes' polynomials, shaped (classes - 1, terms)."""

    freedom: Array
    """The share of each coefficient that the data determine."""

    guesses: Array
    """The probabilities of each sample in the fit that leaves it out."""


def _fit(terms: Array, targets: Array, penalties: Array, start: Array) -> _Classifier:
    """Fit a penalised multinomial logistic regression by Newton's method.

    Args:
        terms: The monomials, shaped (samples, terms).
        targets: The weight of each sample in each class, shaped (samples, classes).
        penalties: The ridge penalty of each monomial.
        start: The first coefficients.
    """
    size, n_terms = start.shape
    contrasts = get_contrasts(size + 1)[1:]
    products = multiply_rows(contrasts.T, contrasts.T)
    weights = targets.sum(axis=1, keepdims=True)
    diagonal = np.tile(penalties, size)

    def evaluate(coefficients: Array) -> tuple[Array, float]:
        shares = softmax(terms @ coefficients.T @ contrasts)
        penalty = (penalties * coefficients**2).sum() / 2
        return shares, penalty - (targets * np.log(shares)).sum()

    coefficients = start
    shares, loss = evaluate(coefficients)
    for _ in range(_MAX_NEWTON_STEPS):
        means = shares @ contrasts.T
        curvatures = weights * (shares @ products - multiply_rows(means, means))
        blocks = terms.T @ multiply_rows(curvatures, terms)
        hessian = blocks.reshape(n_terms, size, -1).swapaxes(0, 1)
        root = invert_root(hessian.reshape(start.size, -1), diagonal)
        errors = (targets - weights * shares) @ contrasts.T
        whitened = root @ (errors.T @ terms - penalties * coefficients).ravel()
        if whitened @ whitened < 0.01 * loss:
            break
        step = (root.T @ whitened).reshape(start.shape)
        for length in 0.5 ** np.arange(20):
            shares, new_loss = evaluate(coefficients + length * step)
            if new_loss < loss:
                break
        coefficients, loss = coefficients + length * step, new_loss

    # One Newton step without a sample stands in for the fit without it.
    covariance = (root.T @ root).reshape(size, n_terms, -1)
    spreads = (terms @ covariance).reshape(size, -1, size, n_terms)
    spreads = np.einsum("anbt,nt->nab", spreads, terms)
    shifts = np.linalg.solve(
        (1 + 1e-9) * np.eye(size) - spreads @ curvatures.reshape(-1, size, size),
        spreads @ errors[:, :, None],
    )
    return _Classifier(
        coefficients,
        measure_freedom(root, diagonal).reshape(start.shape),
        softmax((terms @ coefficients.T - shifts[:, :, 0]) @ contrasts),
    )

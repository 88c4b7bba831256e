"""Multinomial logistic regression on polynomials, for the gate and for the failures."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import softmax
from gemseo_clustering.surrogate.kernel import invert_root
from gemseo_clustering.surrogate.mixture import to_weights
from gemseo_clustering.surrogate.polynomials import (
    Polynomials,
    compute_terms,
    count_terms,
    list_factors,
)

MAX_SAMPLES = 10_000
"""The number of samples beyond which a classifier has little to gain."""

_MAX_DEGREE = 5
_MAX_COEFFICIENTS = 200
_MAX_SHARPENINGS = 6
_MAX_NEWTON_STEPS = 12

_MIN_GAIN = 0.9
"""The factor by which a sharper or more complex classifier must cut the score."""


class Classifier(NamedTuple):
    """The scores of the classes, and their validation."""

    scores: Polynomials

    guesses: Array
    """The probabilities at each sample in the fit without it: (samples, classes)."""


def select_classifier(
    points: Array, targets: Array, score: Callable[[Array], float]
) -> Classifier:
    """Raise the degree and the sharpness for as long as a score falls.

    Args:
        points: The inputs, in [-1, 1].
        targets: The weight of each sample in each class, shaped (samples, classes).
        score: The error of some leave-one-out probabilities.
    """
    room = min(len(points) / 3, _MAX_COEFFICIENTS) / (targets.shape[1] - 1)
    scored: list[tuple[float, Classifier]] = []
    for degree in range(1, _MAX_DEGREE + 1):
        if degree > 1 and count_terms(points.shape[1], degree) > room:
            break
        last = np.inf
        for classifier in sharpen(points, targets, degree):
            error = score(classifier.guesses) / _MIN_GAIN**degree
            scored.append((error, classifier))
            if error > 0.97 * last:
                break
            last = error
        best = min(scored, key=lambda pair: pair[0])[1]
        if best.scores.degree == degree - 2:
            break
    return best


def sharpen(points: Array, targets: Array, degree: int) -> Iterator[Classifier]:
    """Yield ever sharper classifiers, which drop the monomials that do not help.

    The penalties follow MacKay's evidence rule (Bayesian interpolation, 1992).
    """
    terms = compute_terms(points, degree)
    families = _list_families(points.shape[1], degree)
    contrasts = _get_contrasts(targets.shape[1])
    coefficients = np.zeros((len(contrasts), terms.shape[1]))
    penalties = np.full(terms.shape[1], 0.03)
    for _ in range(_MAX_SHARPENINGS):
        coefficients, freedom, guesses = _fit(terms, targets, penalties, coefficients)
        yield Classifier(Polynomials(degree, coefficients.T @ contrasts), guesses)
        # Each variance leans on its family's, so a useless family vanishes as a whole.
        squares, freedom = (coefficients**2).sum(axis=0), freedom.sum(axis=0)
        lean = 0.5 / np.bincount(families)
        squares += (lean * np.bincount(families, squares))[families]
        freedom += (lean * np.bincount(families, freedom))[families]
        # A fifth of what the evidence suggests: it would get there, but slowly.
        penalties = (0.2 * freedom / (squares + 1e-30)).clip(1e-12, 1e8)


@cache
def _get_contrasts(n_classes: int) -> Array:
    """Return orthonormal rows of differences between the classes."""
    return helmert(n_classes)


@cache
def _list_families(dimension: int, degree: int) -> Array:
    """Number the monomials by shape: constant, x, x², x y and so on."""
    shapes = [
        (np.count_nonzero(factors), len(set(factors) - {0}))
        for factors in list_factors(dimension, degree)
    ]
    return np.unique(np.array(shapes), axis=0, return_inverse=True)[1].ravel()


def _multiply_rows(left: Array, right: Array) -> Array:
    """Multiply each column of a matrix by each column of another."""
    # The long axis goes last, where NumPy's loops are fast.
    products = np.ascontiguousarray(left.T)[:, None] * np.ascontiguousarray(right.T)
    return products.reshape(-1, len(left)).T


def _fit(
    terms: Array, targets: Array, penalties: Array, start: Array
) -> tuple[Array, Array, Array]:
    """Fit a penalised multinomial logistic regression by Newton's method.

    Args:
        terms: The monomials, shaped (samples, terms).
        targets: The weight of each sample in each class, shaped (samples, classes).
        penalties: The ridge penalty of each monomial.
        start: The first coefficients of the contrasts, shaped (classes - 1, terms).

    Returns:
        The coefficients, the share of each that the data determine,
        and the leave-one-out probabilities.
    """
    size, n_terms = start.shape
    contrasts = _get_contrasts(size + 1)
    products = _multiply_rows(contrasts.T, contrasts.T)
    weights = targets.sum(axis=1, keepdims=True)
    diagonal = np.tile(penalties, size)

    def evaluate(coefficients: Array) -> tuple[Array, float]:
        scores = contrasts.T @ coefficients @ terms.T
        shares, norms = softmax(np, scores)
        penalty = (penalties * coefficients**2).sum() / 2
        return shares.T, penalty + (targets.T * (norms - scores)).sum()

    coefficients = start
    shares, loss = evaluate(coefficients)
    for _ in range(_MAX_NEWTON_STEPS):
        means = shares @ contrasts.T
        curvatures = weights * (shares @ products - _multiply_rows(means, means))
        blocks = terms.T @ _multiply_rows(curvatures, terms)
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
    covariance = root.T @ root
    spreads = (terms @ covariance.reshape(size, n_terms, -1)).reshape(
        size, -1, size, n_terms
    )
    spreads = np.einsum("anbt,nt->nab", spreads, terms)
    shifts = np.linalg.solve(
        (1 + 1e-9) * np.eye(size) - spreads @ curvatures.reshape(-1, size, size),
        spreads @ errors[:, :, None],
    )
    freedom = (1 - diagonal * covariance.diagonal()).clip(1e-12, 1)
    guesses = to_weights((terms @ coefficients.T - shifts[:, :, 0]) @ contrasts)
    return coefficients, freedom.reshape(start.shape), guesses

"""Ridge regression whose penalties come from the data, by MacKay's evidence rule."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg import blas, lapack

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.polynomials import list_factors

_JITTER = 1e-13
"""The smallest penalty, relative to the diagonal: it keeps the Cholesky factor real."""

_PENALTY_RANGE = (1e-12, 1e8)


def invert_root(gram: Array, penalties: Array) -> Array:
    """Compute R such that R' R is the inverse of a penalised Gram matrix."""
    matrix = gram.copy()
    matrix.flat[:: len(gram) + 1] += penalties + _JITTER * gram.diagonal().max()
    factor = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


@dataclass(frozen=True)
class Ridge:
    """A solved ridge regression."""

    penalties: Array
    """The penalty on each coefficient."""

    root: Array
    """R, where R' R is the inverse of the penalised Gram matrix."""

    coefficients: Array
    """The coefficients, shaped (columns, outputs)."""

    residuals: Array
    """The residuals, shaped (samples, outputs)."""

    @classmethod
    def solve(
        cls, design: Array, gram: Array, values: Array, penalties: Array
    ) -> Ridge:
        """Minimise the squared residuals plus the penalised squared coefficients."""
        root = invert_root(gram, penalties)
        coefficients = root.T @ (root @ (design.T @ values))
        return cls(penalties, root, coefficients, values - design @ coefficients)

    def compute_objective(self, penalties: Array) -> float:
        """Add the squared residuals and the coefficients' penalties."""
        penalty = penalties @ (self.coefficients**2).sum(axis=1)
        return (self.residuals**2).sum() + penalty

    @cached_property
    def freedom(self) -> Array:
        """The share of each coefficient that the data determine."""
        return measure_freedom(self.root, self.penalties)

    def estimate_noise(self, other_freedom: float = 0.0) -> float:
        """Estimate the noise variance, given the degrees of freedom spent elsewhere."""
        n_samples, n_outputs = self.residuals.shape
        left = n_outputs * (n_samples - self.freedom.sum()) - other_freedom
        return (self.residuals**2).sum() / max(left, 1.0)


def measure_freedom(root: Array, penalties: Array) -> Array:
    """Compute the share of each penalised coefficient that the data determine."""
    return (1 - penalties * np.einsum("ij,ij->j", root, root)).clip(1e-12, 1)


def measure_leverages(root: Array, design: Array) -> Array:
    """Compute how much of its own value each sample gets back as its prediction."""
    whitened = blas.dtrmm(1.0, root, design, side=True, lower=True, trans_a=True)
    return np.einsum("ij,ij->i", whitened, whitened)


@cache
def list_families(dimension: int, degree: int) -> Array:
    """Number the monomials by shape: constant, x, x², x y and so on."""
    shapes = [
        (np.count_nonzero(factors), len(set(factors) - {0}))
        for factors in list_factors(dimension, degree)
    ]
    return np.unique(np.array(shapes), axis=0, return_inverse=True)[1].ravel()


def estimate_penalties(
    squares: Array, freedom: Array, noise: float, families: Array
) -> Array:
    """Estimate one penalty for each monomial, shared by several polynomials.

    Each monomial's variance leans on that of its family, so that a useless family,
    such as the products in an additive function, is switched off as a whole.

    Args:
        squares: The squared coefficients, shaped (polynomials, terms).
        freedom: The share of each that the data determine, shaped alike.
        noise: The noise variance.
        families: The family of each monomial.
    """
    squares, freedom = squares.sum(axis=0), freedom.sum(axis=0)
    usual = np.bincount(families, squares) / np.bincount(families, freedom)
    lean = 0.5 * np.bincount(families, freedom) / np.bincount(families)
    variances = (squares + (lean * usual)[families]) / (freedom + lean[families])
    return (noise / (variances + 1e-30)).clip(*_PENALTY_RANGE)

"""The covariance function of the Gaussian-process experts.

See Rasmussen and Williams, Gaussian Processes for Machine Learning (2006), chapter 4.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array

FREQUENCIES = np.pi / 3 * np.arange(1, 33)
"""The frequencies of the additive term, whose sines vanish at -1.5 and 1.5."""

JITTER = 1e-10
"""The least noise, relative to the variance: it keeps the Cholesky factor real."""

_MAX_EXPONENT = 60.0
"""Beyond this, exp(-x) changes nothing, and tends to numbers that are slow to use."""


def warp(points: Array, bends: Array) -> tuple[Array, Array]:
    """Stretch one end of [-1, 1] and shrink the other, as a logarithm would.

    The map is exponential within [-1, 1], and goes on in a straight line.

    Args:
        points: The points, shaped (points, variables).
        bends: The curvature for each variable; 0 leaves it as it is.

    Returns:
        The warped points and their derivatives, both shaped like the points.
    """
    bends = np.where(bends == 0, 1e-12, bends)
    inside = points.clip(-1, 1)
    growth, norm = np.expm1(bends * inside), 1 / np.sinh(bends)
    slopes = (growth + 1) * (bends * norm)
    return growth * norm + slopes * (points - inside), slopes


class Terms(NamedTuple):
    """The terms of a kernel between two sets of warped points."""

    values: Array
    """The terms before their variances, shaped (terms, left points, right points)."""

    matern_slope: Array
    """The derivative of the Matérn term in the squared distance."""

    squares: Array
    """The squared distances, in correlation lengths."""


@dataclass(frozen=True)
class Kernel:
    """A sum of terms that all the experts share, and of terms that each has alone.

    The terms are the powers of the inner product up to a degree and, unless the
    experts are polynomials, a squared exponential and a Matérn 5/2 function.
    """

    degree: int

    shared: Array
    """The variance of each term in the part that is common to the experts."""

    own: Array
    """The variance of each term in the part that is particular to an expert."""

    noise: float
    """The variance of what no term explains."""

    bends: Array
    """The curvature of the warping of each input."""

    lengths: Array
    """The correlation length of each input; none if the experts are polynomials."""

    roughness: float
    """How many times shorter the lengths of the Matérn term are, squared."""

    additive: Array
    """The variance and length of a function of each input alone, shaped (2, inputs).

    It has no column if the kernel has no additive term.
    """

    def compute_terms(self, left: Array, right: Array) -> Terms:
        """Compute the terms between two sets of warped points."""
        values = np.empty((len(self.shared), len(left), len(right)), left.dtype)
        values[0] = 1
        np.matmul(left / left.shape[1], right.T, out=values[1])
        for power in range(2, self.degree + 1):
            np.multiply(values[power - 1], values[1], out=values[power])
        if not self.lengths.size:
            return Terms(values, np.empty(0), np.empty(0))
        squares = cdist(left / self.lengths, right / self.lengths, "sqeuclidean")
        # The work is done in place, since allocating takes as long as computing.
        smooth, rough = values[-2:]
        np.multiply(squares, -0.5, out=smooth)
        np.exp(smooth.clip(-_MAX_EXPONENT, 0, out=smooth), out=smooth)
        radii = (5 * self.roughness * squares).clip(0, _MAX_EXPONENT**2)
        slope = np.sqrt(radii)
        np.exp(np.negative(slope, out=rough), out=rough)
        slope += 1
        slope *= rough
        rough *= radii
        rough *= 1 / 3
        rough += slope
        slope *= -5 / 6 * self.roughness
        return Terms(values, slope, squares)

    def sum_terms(self, terms: Array, overlaps: Array | float | None) -> Array:
        """Sum the shared terms, and the experts' own if their overlaps are given."""
        total = combine(self.shared, terms)
        return (
            total if overlaps is None else total + overlaps * combine(self.own, terms)
        )

    def compute(self, left: Array, right: Array, overlaps: Array | float) -> Array:
        """Compute the covariances between two sets of points, without the noise.

        Args:
            left: Some points, in [-1, 1].
            right: Other points.
            overlaps: The product of the experts' weights for each pair of points.
        """
        warped = (warp(points, self.bends)[0] for points in (left, right))
        terms = self.compute_terms(*warped).values
        waves = self.compute_waves(left)
        others = waves if right is left else self.compute_waves(right)
        return self.sum_terms(terms, overlaps) + waves @ others.T

    def compute_diagonal(self, points: Array, overlaps: Array) -> Array:
        """Compute the variance at each point, without the noise."""
        products = (warp(points, self.bends)[0] ** 2).mean(axis=1)
        terms = np.ones((len(self.shared), len(points)))
        terms[: self.degree + 1] = products ** np.arange(self.degree + 1)[:, None]
        additive = (self.compute_waves(points) ** 2).sum(axis=1)
        return self.shared @ terms + overlaps * (self.own @ terms) + additive

    def compute_slopes(self, terms: Terms, variances: Array) -> tuple[Array, Array]:
        """Differentiate a sum of terms in the inner product and squared distance."""
        powers = np.arange(1, self.degree + 1)
        by_product = combine(powers * variances[powers], terms.values[: self.degree])
        if not self.lengths.size:
            return by_product, np.zeros_like(by_product)
        by_distance = variances[-1] * terms.matern_slope
        by_distance -= variances[-2] / 2 * terms.values[-2]
        return by_product, by_distance

    def compute_waves(self, points: Array, order: int = 0) -> Array:
        """Compute the features of the additive term, or their first derivatives.

        They are sines with the spectrum of a Matérn 5/2 function (Solin and Särkkä,
        Hilbert space methods for reduced-rank Gaussian process regression, 2020).

        Returns:
            The features, shaped (points, inputs * frequencies).
        """
        sines = compute_sines(points[:, : self.additive.shape[1]], order)
        return sines * self.amplitudes.ravel()

    @cached_property
    def amplitudes(self) -> Array:
        """The standard deviation of each sine, shaped (inputs, frequencies)."""
        variances, lengths = self.additive[:, :, None]
        spectrum = (1 + (lengths * FREQUENCIES) ** 2) ** -3
        return np.sqrt(variances * spectrum / spectrum.sum(axis=1, keepdims=True))


def compute_sines(points: Array, order: int = 0) -> Array:
    """Compute the sines of each input, or their derivatives, side by side."""
    # The powers of a phasor cost a fraction of as many sines.
    phasors = np.exp(1j * FREQUENCIES[0] * (points[:, :, None] + 1.5))
    powers = phasors.repeat(len(FREQUENCIES), axis=2).cumprod(axis=2)
    sines = FREQUENCIES * powers.real if order else powers.imag.copy()
    return sines.reshape(len(points), -1)


def combine(variances: Array, terms: Array) -> Array:
    """Sum matrices shaped (terms, rows, columns), each times its variance."""
    return (variances @ terms.reshape(len(terms), -1)).reshape(terms.shape[1:])


def factorise(matrix: Array, diagonal: Array | float, jitter: float = JITTER) -> Array:
    """Compute the lower Cholesky factor of a matrix plus a diagonal."""
    while True:
        shifted = matrix.copy()
        shifted.flat[:: len(matrix) + 1] += diagonal + jitter * matrix.trace() / len(
            matrix
        )
        factor, failure = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
        if not failure or jitter > 1:
            return factor
        jitter *= 10


def invert_root(
    matrix: Array, diagonal: Array | float, jitter: float = JITTER
) -> Array:
    """Compute the triangular R such that R' R inverts a matrix plus a diagonal."""
    factor = factorise(matrix, diagonal, jitter)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]

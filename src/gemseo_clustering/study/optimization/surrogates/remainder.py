"""The likelihood of what a trend leaves, taken for a smooth Gaussian process."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.statistics import TINY
from gemseo_clustering.study.optimization.surrogates.trend import take_logarithms

if TYPE_CHECKING:
    from gemseo_clustering.engine.arrays import Array

PLANE_VARIANCE = 100
"""The prior variance of a plane's coefficient, over that of the remainder."""

_LENGTH = 0.6
"""The correlation length of the remainder, over the diagonal of the samples' box."""

_ROUGH_NOISE, _NOISE = 0.03, 1e-7
"""The variance of the noise. More of it lets a search leave a poor start."""


class Remainder:
    """A process at the samples: a Matérn 5/2 term, and a plane common to them all."""

    points: Array
    """The samples, centred and of range 1, shaped (samples, inputs)."""

    terms: Array
    """The terms of a plane at each: 1, then the point."""

    root: Array
    """The triangular R such that R' R inverts the covariance of the samples."""

    rough_root: Array
    """The same with more noise."""

    def __init__(self, inputs: Array, floors: Array) -> None:
        """Take the logarithm of the inputs whose floor is positive."""
        points = take_logarithms(inputs, floors)
        self.floors, self._centre = floors, points.mean(axis=0)
        self._widths = np.where((widths := np.ptp(points, axis=0)) > 0, widths, 1)
        self.points = points = (points - self._centre) / self._widths
        self.terms = np.c_[np.ones(len(points)), points]
        self.distances = cdist(points, points)
        gaps = self.distances / (_LENGTH * np.sqrt(points.shape[1]))
        kernel = (1 + gaps + gaps**2 / 3) * np.exp(-gaps)
        kernel += PLANE_VARIANCE * self.terms @ self.terms.T
        eye = np.eye(len(points))
        self.rough_root, self.root = (
            solve_triangular(np.linalg.cholesky(kernel + noise * eye), eye, lower=True)
            for noise in (_ROUGH_NOISE, _NOISE)
        )

    def regress(
        self, targets: Array, design: Array, variances: Array, is_rough: bool
    ) -> tuple[Array, Array]:
        """Solve several problems of generalised least squares, with a ridge.

        Args:
            targets: The value at each sample.
            design: The regressors, shaped (problems, samples, coefficients).
            variances: The prior variances, shaped (problems, coefficients).
            is_rough: Whether to allow for more noise.

        Returns:
            The coefficients and their posterior precision, for each problem.
        """
        root = self.rough_root if is_rough else self.root
        design = root @ design
        gram = design.swapaxes(1, 2) @ design
        gram += np.eye(design.shape[2]) / variances[:, None]
        return np.linalg.solve(gram, (root @ targets @ design)[..., None])[..., 0], gram

    def measure_deviances(
        self, residuals: Array, coefficients: Array, gram: Array, variances: Array
    ) -> Array:
        """Return -2 log-likelihood of each regression, at its likeliest amplitude."""
        energies = ((residuals @ self.root.T) ** 2).sum(axis=1)
        energies += (coefficients**2 / variances).sum(axis=1)
        return (
            len(self.root) * np.log(energies + TINY)
            + np.linalg.slogdet(gram * variances[:, None])[1]
            - 2 * np.log(self.root.diagonal()).sum()
        )

    def find_common_plane(self, residuals: Array) -> Array:
        """Return the coefficients of the plane within some residuals."""
        return PLANE_VARIANCE * (self.root @ residuals) @ self.root @ self.terms

    def unscale(self, planes: Array) -> Array:
        """Return planes of the points, one a row, as planes of the inputs."""
        slopes = planes[:, 1:] / self._widths
        return np.c_[planes[:, 0] - slopes @ self._centre, slopes]

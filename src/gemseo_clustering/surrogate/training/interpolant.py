"""A cubic radial basis interpolant, from which samples are cheap to leave out."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.polynomials import compute_terms, count_terms


class Interpolant:
    """A nearly interpolating model of a few hundred samples."""

    neighbours: Array
    """The positions of the other samples, nearest first."""

    def __init__(self, points: Array, values: Array) -> None:
        self.points, self.values = points, values
        n_samples, dimension = points.shape
        distances = cdist(points, points)
        self.neighbours = (distances - np.eye(n_samples)).argsort(axis=1)[:, 1:]
        # Smoothing at the scale of the spacing keeps noise from being magnified.
        spacings = distances[
            range(n_samples), self.neighbours[:, max(4 - dimension, 0)]
        ]
        self.nugget = (
            0.3 * np.median(spacings) ** 3 + 1e-8 * distances.max() ** 3 + 1e-12
        )
        degree = 2 if 3 * count_terms(dimension, 2) <= n_samples else 1
        terms = compute_terms(points - points.mean(axis=0), degree)
        kernel = distances * distances * distances + self.nugget * np.eye(n_samples)
        system = np.block([[kernel, terms], [terms.T, -1e-9 * np.eye(terms.shape[1])]])
        self._precision = np.linalg.inv(system)[:n_samples, :n_samples]
        self._scores = self._precision @ values

    def compute_residuals(self, ignored: Array) -> tuple[Array, Array]:
        """Predict each sample from the others, but for those of a mask.

        Returns:
            The residuals, shaped (samples, outputs),
            and their standard deviations, up to a common factor.
        """
        columns = self._precision[:, ignored]
        covariance = np.linalg.pinv(columns[ignored], hermitian=True)
        errors = covariance @ self._scores[ignored]
        explained = (columns @ covariance * columns).sum(axis=1)
        variances = 1 / (self._precision.diagonal() - explained).clip(1e-30)
        residuals = (self._scores - columns @ errors) * variances[:, None]
        residuals[ignored], variances[ignored] = errors, covariance.diagonal()
        return residuals, np.sqrt(variances.clip(1e-30))

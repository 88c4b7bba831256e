"""Telling gross errors from real extremes.

A wrong sample is alone in being hard to predict. A peak or a step makes its
neighbours hard to predict too, and they vouch for it.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.polynomials import compute_terms, count_terms

_BLOCK_SIZE = 512
_N_NEIGHBOURS = 8

_MIN_SAMPLES = 12
"""Fewer samples cannot vouch for each other."""

_FAR = 7.5
"""A suspect's residual is this many times the median: five standard deviations."""

_GROSS = 0.04
"""A suspect's residual is also this share of the output's spread."""

_ALIKE = 5.0
"""A neighbour vouches for a residual up to this many times its own."""


def screen(points: Array, values: Array) -> Array:
    """Find the samples that an interpolant of the others contradicts.

    Args:
        points: The inputs, in [-1, 1].
        values: The outputs, shaped (samples, outputs).

    Returns:
        The mask of the outliers.
    """
    outliers = np.zeros(len(points), dtype=bool)
    if len(points) < max(_MIN_SAMPLES, 2 * points.shape[1] + 2):
        return outliers
    # The clip keeps a sentinel such as 1e30 from swallowing every digit.
    values = ((values - np.median(values, axis=0)) / _spread(values)).clip(-1e6, 1e6)
    for rows in _split(points, np.arange(len(points))):
        block = _Interpolant(points[rows])
        for column in values[rows].T:
            outliers[rows] |= block.acquit(column, block.suspect(column))
    return outliers


def find_misfits(points: Array, values: Array, residuals: Array) -> Array:
    """Find the samples that a mixture contradicts.

    Beside a step an interpolant is too poor to expose an error, but experts are not.

    Args:
        points: The inputs, in [-1, 1].
        values: The outputs, shaped (samples, outputs).
        residuals: The residuals of the expert that suits each sample, shaped alike.

    Returns:
        The mask of the outliers.
    """
    sizes = abs(residuals)
    limits = np.maximum(_FAR * np.median(sizes, axis=0), _GROSS2 * _spread(values))
    rows, outputs = np.nonzero(sizes > limits)
    misfits = np.zeros(len(points), dtype=bool)
    if rows.size and len(points) >= _MIN_SAMPLES:
        # Exact neighbours would take quadratic time in many dimensions.
        neighbours = KDTree(points).query(points[rows], _N_NEIGHBOURS + 1, eps=1)[1]
        witnesses = sizes[neighbours[:, 1:], outputs[:, None]]
        misfits[rows[~_is_vouched(sizes[rows, outputs], witnesses)]] = True
    return misfits


_GROSS2 = 0.1


def _spread(values: Array) -> Array:
    """Measure the spread of each column, be it corrupted or mostly constant."""
    deviations = abs(values - np.median(values, axis=0))
    rounding = 1e-9 * np.median(abs(values), axis=0)
    spreads = 2 * np.quantile(deviations, 0.8, axis=0)
    for column in np.flatnonzero(spreads <= rounding):
        moved = deviations[deviations[:, column] > rounding[column], column]
        spreads[column] = np.median(moved) if moved.size else np.inf
    return spreads


def _is_vouched(sizes: Array, witnesses: Array) -> Array:
    """Tell whether the neighbours, nearest first, have comparable residuals."""
    alike = _ALIKE * witnesses > sizes[:, None]
    return (alike.sum(axis=1) >= 3) | (alike[:, :3].sum(axis=1) >= 2)


def _split(points: Array, rows: Array) -> Iterator[Array]:
    """Halve the samples across their widest side, until the blocks are small."""
    if len(rows) <= _BLOCK_SIZE:
        yield rows
        return
    part = points[rows]
    for half in np.array_split(rows[part[:, part.std(axis=0).argmax()].argsort()], 2):
        yield from _split(points, half)


class _Interpolant:
    """A cubic radial basis interpolant, from which samples are cheap to leave out."""

    def __init__(self, points: Array) -> None:
        n_samples, dimension = points.shape
        distances = cdist(points, points)
        self.neighbours = (distances - np.eye(n_samples)).argsort(axis=1)[:, 1:]
        # Smoothing at the scale of the spacing keeps noise from being magnified.
        spacing = np.take_along_axis(
            distances, self.neighbours[:, [max(4 - dimension, 0)]], axis=1
        )
        nugget = 0.3 * np.median(spacing) ** 3 + 1e-8 * distances.max() ** 3 + 1e-30
        degree = 2 if 3 * count_terms(dimension, 2) <= n_samples else 1
        terms = compute_terms(points - points.mean(axis=0), degree)
        kernel = distances * distances * distances + nugget * np.eye(n_samples)
        system = np.block([[kernel, terms], [terms.T, -1e-9 * np.eye(terms.shape[1])]])
        self.precision = np.linalg.inv(system)[:n_samples, :n_samples]

    def suspect(self, values: Array) -> Array:
        """Leave out the least likely sample, until none stands out; return a mask."""
        scores, diagonal = self.precision @ values, self.precision.diagonal().copy()
        suspects = np.zeros(len(values), dtype=bool)
        downdates = np.empty((len(values) // 4, len(values)))
        for count in range(len(downdates)):
            diagonal = diagonal.clip(1e-100)
            surprises = np.where(suspects, 0, abs(scores) / np.sqrt(diagonal))
            worst = (surprises * (abs(scores) > _GROSS * diagonal)).argmax()
            if abs(scores[worst]) <= _GROSS * diagonal[worst] or surprises[
                worst
            ] <= _FAR * np.median(surprises[~suspects]):
                break
            suspects[worst] = True
            row = self.precision[worst] - downdates[:count, worst] @ downdates[:count]
            scores = scores - row * (scores[worst] / diagonal[worst])
            downdates[count] = row / np.sqrt(diagonal[worst])
            diagonal = diagonal - downdates[count] ** 2
        return suspects

    def acquit(self, values: Array, suspects: Array) -> Array:
        """Take back the suspects that are vouched for; return the mask of the rest.

        Each one taken back may vouch for the next, up to the top of a peak.
        """
        suspects = suspects.copy()
        while (rows := np.flatnonzero(suspects)).size:
            residuals, deviations = self._compute_residuals(values, rows)
            sizes, surprises = abs(residuals), abs(residuals) / deviations
            near = self.neighbours[rows, :_N_NEIGHBOURS]
            # Two errors side by side vouch for each other only if they agree in sign.
            agree = ~suspects[near] | (residuals[near] * residuals[rows, None] > 0)
            real = surprises[rows] < _FAR * np.median(surprises[~suspects])
            real |= sizes[rows] < _GROSS
            real |= _is_vouched(sizes[rows], agree * sizes[near])
            real |= _is_vouched(surprises[rows], agree * surprises[near])
            # On a step, the interpolant is wrong but a neighbour has the same value.
            gaps = abs(values[near[:, :4]] - values[rows, None])
            twin = ((gaps < 0.3 * sizes[rows, None]) & ~suspects[near[:, :4]]).any(1)
            real |= twin & _is_vouched(sizes[rows] / 4, agree * sizes[near])
            if not real.any():
                break
            suspects[rows[real]] = False
        return suspects

    def _compute_residuals(self, values: Array, rows: Array) -> tuple[Array, Array]:
        """Predict each sample from the others but for some rows.

        Returns:
            The residuals, and their standard deviations up to a common factor.
        """
        columns = self.precision[:, rows]
        covariance = np.linalg.pinv(columns[rows], hermitian=True)
        errors = covariance @ (values @ columns)
        explained = (columns @ covariance * columns).sum(axis=1)
        variances = 1 / (self.precision.diagonal() - explained).clip(1e-100)
        residuals = (self.precision @ values - columns @ errors) * variances
        residuals[rows], variances[rows] = errors, covariance.diagonal()
        return residuals, np.sqrt(variances.clip(1e-100))

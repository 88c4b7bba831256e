"""Variables that are constant but for the last digits of a solver.

A scaler, or a cluster that learns its own shape, would magnify this jitter until it
weighed as much as a real variable.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array

_SIXTH_DIGIT = 2e-5
"""The largest jitter, relative to the value: solvers often print six digits."""

_LARGEST_NOISE = 0.5
"""The largest jitter in the variable's unit, so that a time stamp remains data."""

_MAX_FLICKER_LEVELS = 3
"""The most values that a flickering last digit takes; it may exceed the noise above."""

_LARGEST_RESIDUE = 1e-13
"""The largest jitter around zero, which is what rounding leaves of a difference."""

_MIN_STEADY_SHARE = 0.8
"""The share of its values that a variable with jitter has at its constant."""


class Jitter(NamedTuple):
    """A column in which the numbers close to a value stand for this value."""

    column: int
    value: float
    tolerance: float


def find_jitter(matrix: Array) -> tuple[Jitter, ...]:
    """Return the jitter of a matrix, provided that another column really varies."""
    ordered = np.sort(matrix.T, axis=1)
    medians = ordered[:, len(matrix) // 2]
    is_zero = (ordered[:, 0] <= 0) & (ordered[:, -1] >= 0)
    is_zero &= np.abs(medians) <= _LARGEST_RESIDUE
    values = np.where(is_zero, 0, medians)
    tolerances = np.where(is_zero, _LARGEST_RESIDUE, _SIXTH_DIGIT * np.abs(values))
    deviations = ordered - values[:, None]
    np.abs(deviations, out=deviations)
    counts = (deviations <= tolerances[:, None]).sum(axis=1)
    varies = counts < len(matrix)
    found = []
    for column in np.flatnonzero(counts >= _MIN_STEADY_SHARE * len(matrix)):
        tolerance, deviation = tolerances[column], deviations[column]
        n_levels = len(np.unique(ordered[column, deviation <= tolerance]))
        if n_levels > _MAX_FLICKER_LEVELS:
            tolerance = min(tolerance, _LARGEST_NOISE)
        is_steady = deviation <= tolerance
        varies[column] = not is_steady.all()
        if n_levels > 1 and is_steady.mean() >= _MIN_STEADY_SHARE:
            found.append(Jitter(int(column), float(values[column]), float(tolerance)))
    return tuple(found) if varies.any() else ()


def remove_jitter(matrix: Array, jitters: tuple[Jitter, ...]) -> Array:
    """Return a matrix without some jitter; it is a copy only if there is any."""
    if jitters:
        matrix = matrix.copy()
    for column, value, tolerance in jitters:
        matrix[np.abs(matrix[:, column] - value) <= tolerance, column] = value
    return matrix

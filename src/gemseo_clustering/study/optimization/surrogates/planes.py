"""The fit of planes that meet at creases, or that are parted by a jump.

Each function runs from many starts at once, and returns the likeliest result. The
targets are the standardised levels of one output, and the planes are those of the
remainder's points.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import entr, softmax

from gemseo_clustering.engine.statistics import TINY
from gemseo_clustering.study.optimization.surrogates.remainder import (
    PLANE_VARIANCE,
    Remainder,
)

if TYPE_CHECKING:
    from gemseo_clustering.engine.arrays import Array

_TEMPERATURES = np.r_[np.geomspace(0.3, 0.03, 6), [1e-9] * 3]
"""The height over which a sample is shared between planes, at each iteration."""

_LEAST_RELEVANCE = 1e-3
"""The share of its prior variance that a slope keeps when it looks like 0."""

_N_FLIPS = 16
"""The number of samples that may change sides, in the search for a jump."""

_CROSSING = 0.5
"""At a crease, how much more often a plane leads on its side than on the other."""

_ROUGH_SHARE = 0.6
"""The share of the iterations that allow for more noise."""


class Planes(NamedTuple):
    """Some fitted planes."""

    deviance: float

    coefficients: Array
    """The intercept and the slopes of each, shaped (planes, 1 + inputs)."""

    labels: Array
    """The plane of each sample."""

    sign: int
    """1 if the greatest plane holds, -1 if the least does, and 0 for a jump."""


def fit_plane(remainder: Remainder, targets: Array) -> Planes:
    """Fit one plane."""
    labels = np.zeros((1, len(targets)), int)
    return _alternate(remainder, targets, labels, np.ones(1, int), _TEMPERATURES[-1:])


def add_crease(
    remainder: Remainder, targets: Array, old: Planes, n_starts: int
) -> Planes:
    """Fit one more plane, starting from the samples in random balls and half-spaces."""
    points, n_planes = remainder.points, len(old.coefficients)
    generator = np.random.default_rng(n_planes)
    depths = generator.normal(size=(n_starts, points.shape[1])) @ points.T
    centres = generator.integers(len(points), size=n_starts // 2)
    depths[: len(centres)] = remainder.distances[centres]
    labels = np.where(_take_lowest(depths, generator), n_planes, old.labels)
    signs = np.resize(old.sign if n_planes > 1 else [1, -1], n_starts)
    return _alternate(remainder, targets, labels, signs, _TEMPERATURES)


def _alternate(
    remainder: Remainder,
    targets: Array,
    labels: Array,
    signs: Array,
    temperatures: Array,
) -> Planes:
    """Fit the planes, and give each sample to the leading one, in turn.

    This is the method of Magnani and Boyd, Convex piecewise-linear fitting (2009).
    The labels are shaped (starts, samples), and each start has its sign.
    """
    terms, n_planes = remainder.terms, labels.max() + 1
    members = np.eye(n_planes)[labels]
    relevances = np.ones((len(labels), n_planes, terms.shape[1]))
    for step, temperature in enumerate(temperatures, start=1):
        variances = PLANE_VARIANCE * relevances.reshape(len(labels), -1)
        design = (members[..., None] * terms[:, None]).reshape(*labels.shape, -1)
        is_rough = step <= np.ceil(_ROUGH_SHARE * len(temperatures)) and n_planes > 1
        coefficients, gram = remainder.regress(targets, design, variances, is_rough)
        planes = coefficients.reshape(relevances.shape)
        heights = signs[:, None, None] * terms @ planes.swapaxes(1, 2)
        members = softmax(heights / temperature, axis=2)
        # A mode has few variables, so small slopes are drawn to 0 ever more.
        squares = planes[..., 1:] ** 2
        largest = squares.max(axis=(1, 2), keepdims=True) + TINY
        relevances[..., 1:] = squares / largest + _LEAST_RELEVANCE

    residuals = targets - signs[:, None] * heights.max(axis=2)
    deviances = remainder.measure_deviances(residuals, coefficients, gram, variances)
    best = deviances.argmin()
    used, labels = np.unique(heights[best].argmax(axis=1), return_inverse=True)
    planes = planes[best, used] + remainder.find_common_plane(residuals[best])
    return Planes(deviances[best], planes, labels, signs[best])


def fit_jump(remainder: Remainder, targets: Array, n_starts: int) -> Planes:
    """Split the samples between two planes, moving the most misplaced one at a time."""
    terms, points, generator = (
        remainder.terms,
        remainder.points,
        np.random.default_rng(0),
    )
    rough, fine = (root.T @ root for root in (remainder.rough_root, remainder.root))
    # A side shows in the residuals of a plane, in those of the process, or as it is.
    off_plane = targets - terms @ np.linalg.lstsq(terms, targets, rcond=None)[0]
    views = np.array([off_plane, rough @ targets / rough.diagonal(), targets])
    views /= views.std(axis=1, keepdims=True) + TINY
    tilts = generator.normal(size=(n_starts, points.shape[1])) / np.sqrt(
        points.shape[1]
    )
    depths = generator.choice(np.r_[views, -views], n_starts)
    depths += generator.choice([0, 1, 3, 30], (n_starts, 1)) * tilts @ points.T
    sides, starts = _take_lowest(depths, generator), np.arange(n_starts)

    variances = np.ones((n_starts, terms.shape[1]))
    variances[:, 0] = PLANE_VARIANCE
    for step in range(_N_FLIPS):
        labels, is_rough = sides.astype(int), step < _ROUGH_SHARE * _N_FLIPS
        design = labels[..., None] * terms
        coefficients, gram = remainder.regress(targets, design, variances, is_rough)
        jumps, precision = coefficients @ terms.T, rough if is_rough else fine
        residuals, moves = targets - labels * jumps, (2 * labels - 1) * jumps
        changes = moves * (2 * residuals @ precision + moves * precision.diagonal())
        sides[starts, changes.argmin(axis=1)] ^= changes.min(axis=1) < 0

    deviances = remainder.measure_deviances(residuals, coefficients, gram, variances)
    # Unlike those of a crease, these labels are free, and must be paid for.
    shares = labels.mean(axis=1)
    deviances += 2 * len(targets) * (entr(shares) + entr(1 - shares))
    best = deviances.argmin()
    is_higher = jumps[best] > 0
    if np.ptp(sides := labels[best]):
        agreement = is_higher[sides > 0].mean() - is_higher[sides == 0].mean()
        if abs(agreement) > _CROSSING:
            # The planes cross where the sides meet, so they make a crease.
            signs, final = np.sign([agreement]).astype(int), _TEMPERATURES[[-1] * 3]
            return _alternate(remainder, targets, sides[None], signs, final)
    planes = np.outer([0, 1], coefficients[best])
    planes += remainder.find_common_plane(residuals[best])
    return Planes(deviances[best], planes, labels[best], 0)


def _take_lowest(depths: Array, generator: np.random.Generator) -> Array:
    """Return the mask of the lowest values of each row: from a few, to half of them."""
    counts = depths.shape[1] * generator.uniform(0.05, 0.5, (len(depths), 1))
    return depths.argsort(axis=1).argsort(axis=1) < counts

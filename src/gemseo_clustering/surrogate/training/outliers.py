"""Telling gross errors from real extremes.

A wrong sample is alone in being hard to predict. A peak or a step makes its
neighbours hard to predict too, and they vouch for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.polynomials import count_terms
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.gate import sharpen
from gemseo_clustering.surrogate.training.interpolant import Interpolant

_BLOCK_SIZE = 512
_N_NEIGHBOURS = 8

_FAR = 7.5
"""A suspect's residual is this many times the median: five standard deviations."""

_GROSS = 0.1
"""Under an interpolant, it is also this share of the output's spread."""

_GROSS_MISFIT = 0.05
"""The same for a mixture, whose verdict an interpolant must confirm."""


def screen(inputs: Array, outputs: Array) -> Array:
    """Return the mask of the samples that an interpolant of the others contradicts."""
    outliers = np.zeros(len(inputs), dtype=bool)
    # Fewer samples cannot judge each other.
    if len(inputs) < max(12, 2 * inputs.shape[1] + 2):
        return outliers
    points = Scaling.from_range(inputs).apply(inputs)
    values = (outputs - np.median(outputs, axis=0)) / _measure_spreads(outputs)
    # Between sparse samples an honest miss is larger, so it takes more to be gross.
    values *= min(len(points) / 200, 1)
    for rows in _split(points, np.arange(len(points))):
        # The clip keeps a sentinel such as 1e30 from swallowing every digit.
        interpolant = Interpolant(points[rows], values[rows].clip(-1e6, 1e6))
        outliers[rows] = _acquit(interpolant, _suspect(interpolant))
    return outliers


def find_misfits(points: Array, values: Array, residuals: Array) -> Array:
    """Return the mask of the samples that a mixture contradicts.

    Beside a step an interpolant is too poor to expose an error, but experts are not.

    Args:
        points: The inputs, in [-1, 1].
        values: The outputs, shaped (samples, outputs).
        residuals: The residuals of the expert that suits each sample, shaped alike.
    """
    limits = np.maximum(
        _FAR * np.median(abs(residuals), axis=0),
        _GROSS_MISFIT * _measure_spreads(values),
    )
    residuals = residuals / limits
    sizes = abs(residuals).max(axis=1)
    misfits = sizes > max(1, _FAR * np.median(sizes))
    if len(points) < 30 * (points.shape[1] + 1) or not misfits.any():
        return np.zeros_like(misfits)

    rows = np.flatnonzero(misfits)
    count = min(max(40, 6 * points.shape[1]), len(points))
    # Exact neighbours would take quadratic time in many dimensions.
    near = KDTree(points).query(points[rows], count, eps=1)[1]
    real = _is_vouched(sizes[rows], sizes[near[:, 1 : _N_NEIGHBOURS + 1]])
    # A smooth gate misses the samples at the foot of a step by part of its height.
    heights = np.ptp((values / limits - residuals)[near[:, :7]], axis=1)
    real |= (abs(residuals[rows]) < np.maximum(0.35 * heights, 1)).all(axis=1)
    real |= _share_a_region(points, residuals, misfits)
    misfits[rows[real]] = False
    for row, others in zip(rows[~real], near[~real], strict=True):
        # The fault is the mixture's if the neighbours predict the sample better.
        patch = np.r_[row, others[others != row]]
        interpolant = Interpolant(points[patch], values[patch] / limits)
        residual = interpolant.compute_residuals(patch == row)[0][0]
        misfits[row] = abs(residual).max() > sizes[row] / 2
    return misfits


def _suspect(interpolant: Interpolant) -> Array:
    """Leave out the least likely samples, until none stands out; return their mask."""
    suspects = np.zeros(len(interpolant.values), dtype=bool)
    near = interpolant.neighbours[:, :_N_NEIGHBOURS]
    while suspects.mean() < 0.25:
        residuals, deviations = interpolant.compute_residuals(suspects)
        surprises = _measure_surprises(residuals, deviations, suspects)
        surprises[suspects | (abs(residuals).max(axis=1) < _GROSS)] = 0
        if surprises.max() <= _FAR:
            break
        # An error spoils the residuals around it, so only the worst of a place goes.
        bar = max(_FAR, surprises.max() / 3)
        suspects |= (surprises > bar) & (surprises >= surprises[near].max(axis=1))
    return suspects


def _acquit(interpolant: Interpolant, suspects: Array) -> Array:
    """Take back the suspects that are vouched for; return the mask of the rest.

    Each one taken back may vouch for the next, up to the top of a peak.
    """
    values, suspects = interpolant.values, suspects.copy()
    while suspects.any():
        residuals, deviations = interpolant.compute_residuals(suspects)
        sizes = abs(residuals).max(axis=1)
        surprises = _measure_surprises(residuals, deviations, suspects)
        near = interpolant.neighbours[suspects, :_N_NEIGHBOURS]
        real = (surprises[suspects] <= _FAR) | (sizes[suspects] < _GROSS)

        # Two suspects side by side vouch for each other only if they agree in sign.
        agree = (residuals[near] * residuals[suspects, None]).sum(axis=2) > 0
        heard = agree | ~suspects[near]
        real |= _is_vouched(sizes[suspects], heard * sizes[near])
        real |= _is_vouched(surprises[suspects], heard * surprises[near])

        # On a step the interpolant is wrong, but a neighbour has the same value.
        own = sizes[suspects, None]
        gaps = abs(values[near] - values[suspects, None]).max(axis=2)
        twins = ~suspects[near] & (gaps < 0.15 * own) & (sizes[near] > 0.05 * own)
        real |= twins[:, :6].any(axis=1)

        real |= _share_a_region(interpolant.points, residuals, suspects)
        if not real.any():
            break
        suspects[suspects] = ~real
    return suspects


def _measure_surprises(residuals: Array, deviations: Array, suspects: Array) -> Array:
    """Measure how unlikely each sample's worst output is, relative to the median."""
    scores = abs(residuals) / deviations[:, None]
    # Rounding errors on an output that is fitted exactly must not stand out.
    floor = 0.04 * _GROSS / np.median(deviations)
    scores = scores / np.maximum(np.median(scores[~suspects], axis=0), floor)
    worst = scores.max(axis=1)
    return worst / max(np.median(worst[~suspects]), 1)


def _is_vouched(sizes: Array, witnesses: Array) -> Array:
    """Tell whether enough neighbours, nearest first, have comparable residuals."""
    three_near = (witnesses > sizes[:, None] / 5).sum(axis=1) >= 3
    two_nearest = (witnesses[:, :3] > sizes[:, None] / 3).sum(axis=1) >= 2
    return three_near | two_nearest


def _share_a_region(points: Array, residuals: Array, suspects: Array) -> Array:
    """Tell which suspects lie where the inputs foretell a residual of their sign.

    The neighbours of a sample on a ridge or in a thin regime mostly lie outside it.
    """
    worst = residuals[range(len(points)), abs(residuals).argmax(axis=1)]
    degree = 2 if 5 * count_terms(points.shape[1], 2) <= len(points) else 1
    real = np.zeros_like(suspects)
    for members in (suspects & (worst < 0), suspects & (worst > 0)):
        if members.sum() < _N_NEIGHBOURS:
            continue
        targets = np.column_stack([members, ~members]).astype(float)
        boxed = Scaling.from_range(points).apply(points)
        _, guesses = next(islice(sharpen(boxed, targets, degree, 0.03), 2, None))
        if guesses[members, 0].sum() > max(4, members.sum() / 4):
            inside = members & (guesses[:, 0] > 0.1)
            real |= inside & (abs(worst) < 3 * np.median(abs(worst[inside])))
    return real[suspects]


def _measure_spreads(values: Array) -> Array:
    """Measure the spread of each column, be it corrupted or mostly constant."""
    deviations = abs(values - np.median(values, axis=0))
    rounding = 1e-9 * np.median(abs(values), axis=0)
    spreads = 2 * np.quantile(deviations, 0.8, axis=0)
    for column in np.flatnonzero(spreads <= rounding):
        moved = deviations[deviations[:, column] > rounding[column], column]
        spreads[column] = np.median(moved) if moved.size else np.inf
    return spreads


def _split(points: Array, rows: Array) -> Iterator[Array]:
    """Halve the samples across their widest side, until the blocks are small."""
    if len(rows) <= _BLOCK_SIZE:
        yield rows
        return
    part = points[rows]
    for half in np.array_split(rows[part[:, part.std(axis=0).argmax()].argsort()], 2):
        yield from _split(points, half)

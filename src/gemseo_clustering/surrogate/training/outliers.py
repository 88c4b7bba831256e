"""Telling gross errors from real extremes.

A wrong sample is alone in being hard to predict. A peak or a step makes its
neighbours hard to predict too, and they support it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.kernel import Kernel, invert_root
from gemseo_clustering.surrogate.polynomials import count_terms
from gemseo_clustering.surrogate.training.classifier import sharpen
from gemseo_clustering.surrogate.training.likelihood import create_kernel

_BLOCK_SIZE = 600
_N_NEIGHBOURS = 8

_FAR = 7.5
"""A suspect's residual is this many times the median: five standard deviations."""

_SUSPECT = 7.5
_NOISE = 1e-4

_GROSS = 0.05
"""It is also this share of the output's spread."""


@dataclass(frozen=True)
class Block:
    """A Gaussian process on a few hundred samples, which are cheap to leave out."""

    rows: Array
    points: Array
    precision: Array

    neighbours: Array
    """The positions of each sample's nearest samples, shaped (samples, neighbours)."""

    def predict_left_out(self, values: Array, ignored: Array) -> tuple[Array, Array]:
        """Predict each value from the others, but for those of a mask.

        Returns:
            The residuals, and their standard deviations up to a common factor.
        """
        columns = self.precision[:, ignored]
        covariance = np.linalg.inv(columns[ignored])
        scores = self.precision @ np.where(ignored, 0, values)
        gaps = covariance @ scores[ignored]
        explained = (columns @ covariance * columns).sum(axis=1)
        variances = 1 / (self.precision.diagonal() - explained).clip(1e-30)
        residuals = (scores - columns @ gaps) * variances
        residuals[ignored] = values[ignored] + gaps
        variances[ignored] = covariance.diagonal()
        return residuals, np.sqrt(variances.clip(1e-30))


def create_blocks(
    points: Array, kernel: Kernel | None = None, labels: Array | None = None
) -> Iterator[Block]:
    """Cut the samples into blocks, under a fitted kernel or else an all-purpose one."""
    if kernel is None:
        kernel = create_kernel(points.shape[1], None, additive=False)
        kernel = replace(kernel, shared=np.array([10, 3, 1, 0, 1]), noise=_NOISE)
    for rows in _split(points, np.arange(len(points))):
        part = points[rows]
        same = 1.0 if labels is None else labels[rows, None] == labels[rows]
        root = invert_root(kernel.compute(part, part, same), kernel.noise, 1e-8)
        distances = cdist(part, part) - np.eye(len(part))
        near = distances.argsort(axis=1)[:, 1 : _N_NEIGHBOURS + 1]
        yield Block(rows, part, root.T @ root, near)


def screen(blocks: Iterator[Block], values: Array, trusted: Array) -> Array:
    """Return the mask of the values that the other samples contradict.

    Args:
        blocks: The blocks of the samples.
        values: The outputs, shaped (samples, outputs), with NaN for missing ones.
        trusted: The mask of the samples that are never outliers.
    """
    outliers = np.zeros(values.shape, bool)
    values = standardise(values)
    for block in blocks:
        for column, part in enumerate(values[block.rows].T):
            # Fewer samples cannot judge each other.
            if np.isfinite(part).sum() >= max(20, 3 * block.points.shape[1]):
                suspects = _find_suspects(block, part, trusted[block.rows])
                outliers[block.rows, column] = _restore_inliers(block, part, suspects)
    return outliers


def standardise(values: Array) -> Array:
    """Centre and scale each column, be it corrupted or mostly constant."""
    values = values - np.nanmedian(values, axis=0)
    for column in values.T:
        moved = abs(column[abs(column) > 0])
        if moved.size:
            column /= 2 * np.quantile(moved, 0.8, method="lower")
    # The clip keeps a value such as 1e30 from swallowing every digit.
    return values.clip(-1e6, 1e6)


def _measure(block: Block, values: Array, suspects: Array) -> tuple[Array, Array]:
    """Return the residuals without the suspects, and how unlikely each is."""
    ignored = suspects | np.isnan(values)
    residuals, deviations = block.predict_left_out(values, ignored)
    residuals = np.nan_to_num(residuals)
    surprises = abs(residuals) / deviations
    return residuals, surprises / (np.median(surprises[~ignored]) + 1e-30)


def _find_suspects(block: Block, values: Array, trusted: Array) -> Array:
    """Leave out the least likely samples, until none stands out; return their mask."""
    suspects = np.zeros(len(values), bool)
    while suspects.sum() < np.isfinite(values).sum() / 4:
        residuals, surprises = _measure(block, values, suspects)
        surprises[suspects | trusted | (abs(residuals) < _GROSS)] = 0
        if surprises.max() <= _SUSPECT:
            break
        # An error spoils the residuals around it, so only the worst of a place goes.
        is_worst = surprises >= surprises[block.neighbours].max(axis=1)
        suspects |= is_worst & (surprises > max(_SUSPECT, surprises.max() / 3))
    return suspects


def _restore_inliers(block: Block, values: Array, suspects: Array) -> Array:
    """Take back the suspects that others support; return the mask of the rest.

    Each one taken back may support the next, up to the top of a peak.
    """
    while suspects.any():
        residuals, surprises = _measure(block, values, suspects)
        sizes, near = abs(residuals), block.neighbours
        real = (surprises <= _FAR) | (sizes < _GROSS)
        # Two suspects side by side support each other only if they agree in sign.
        heard = ~suspects[near] | (residuals[near] * residuals[:, None] > 0)
        real |= _has_neighbour_support(sizes, heard * sizes[near])
        real |= _has_neighbour_support(surprises, heard * surprises[near])
        if not (real & suspects).any():
            real = _share_a_region(block.points, residuals, suspects)
        if not (real & suspects).any():
            break
        suspects = suspects & ~real
    return suspects


def _has_neighbour_support(sizes: Array, witnesses: Array) -> Array:
    """Tell whether enough neighbours, nearest first, have comparable residuals."""
    three_near = (witnesses > sizes[:, None] / 5).sum(axis=1) >= 3
    two_nearest = (witnesses[:, :3] > sizes[:, None] / 3).sum(axis=1) >= 2
    return three_near | two_nearest


def _share_a_region(points: Array, residuals: Array, suspects: Array) -> Array:
    """Tell which suspects lie where the inputs foretell a residual of their sign.

    The neighbours of a sample on a ridge or in a thin regime mostly lie outside it.
    """
    degree = 2 if 5 * count_terms(points.shape[1], 2) <= len(points) else 1
    real = np.zeros_like(suspects)
    for members in (suspects & (residuals < 0), suspects & (residuals > 0)):
        if members.sum() < _N_NEIGHBOURS:
            continue
        targets = np.column_stack([members, ~members]).astype(float)
        guesses = next(islice(sharpen(points, targets, degree), 2, None)).guesses[:, 0]
        if guesses[members].sum() > max(4, members.sum() / 4):
            inside = members & (guesses > 0.1)
            real |= inside & (abs(residuals) < 3 * np.median(abs(residuals[inside])))
    return real


def _split(points: Array, rows: Array) -> Iterator[Array]:
    """Halve the samples across their widest side, until the blocks are small."""
    if len(rows) <= _BLOCK_SIZE:
        yield rows
        return
    part = points[rows]
    for half in np.array_split(rows[part[:, part.std(axis=0).argmax()].argsort()], 2):
        yield from _split(points, half)

"""Telling gross errors from real extremes.

A wrong sample is alone in being hard to predict. A peak or a step makes its
neighbours hard to predict too, and they support it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import TINY
from gemseo_clustering.surrogate.kernel import Kernel, invert_root
from gemseo_clustering.surrogate.training.tuning import create_kernel

_BLOCK_SIZE = 600
_N_NEIGHBOURS = 8

_SUSPECT = 4.0
_OUTLIER = 7.5
"""The standardised residuals of a suspect and of an outlier, over the median one.

The second is five standard deviations, once the suspects are left out.
"""

_LEAST_GROSS = 0.01
_SPARSE_GROSS = 5.0
"""An outlier's least residual over the output's spread is a + b / (sample count)."""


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
        kernel = replace(kernel, shared=np.array([10, 3, 1, 0, 1]), noise=1e-4)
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
    values = _standardise(values)
    for block in blocks:
        for column, part in enumerate(values[block.rows].T):
            # Fewer samples cannot judge each other.
            if np.isfinite(part).sum() < max(20, 3 * block.points.shape[1]):
                continue
            suspects = _find_suspects(block, part, trusted[block.rows])
            outliers[block.rows, column] = _restore_inliers(block, part, suspects)
    return outliers


def _standardise(values: Array) -> Array:
    """Centre and scale each column, be it corrupted or mostly constant."""
    values = values.copy()
    for column in values.T:
        column -= np.nanmedian(column)
        if (moved := abs(column[abs(column) > 0])).size:
            column /= 2 * np.quantile(moved, 0.8, method="lower") + TINY**0.5
    # The clip keeps a value such as 1e30 from swallowing every digit.
    return values.clip(-1e6, 1e6)


def _measure(
    block: Block, values: Array, suspects: Array
) -> tuple[Array, Array, Array]:
    """Return the residuals without the suspects, their surprises and gross mask."""
    ignored = suspects | np.isnan(values)
    residuals, deviations = block.predict_left_out(values, ignored)
    residuals = np.nan_to_num(residuals)
    surprises = abs(residuals) / deviations
    is_gross = abs(residuals) > _LEAST_GROSS + _SPARSE_GROSS / len(values)
    return residuals, surprises / (np.median(surprises[~ignored]) + 1e-30), is_gross


def _find_suspects(block: Block, values: Array, trusted: Array) -> Array:
    """Leave out the least likely samples, until none stands out; return their mask."""
    suspects = np.zeros(len(values), bool)
    while suspects.sum() < np.isfinite(values).sum() / 4:
        _, surprises, is_gross = _measure(block, values, suspects)
        surprises[suspects | trusted | ~is_gross] = 0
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
    near = block.neighbours
    while suspects.any():
        residuals, surprises, is_gross = _measure(block, values, suspects)
        sizes = abs(residuals)
        real = (surprises <= _OUTLIER) | ~is_gross
        agree = residuals[near] * residuals[:, None] > 0
        heard = ~suspects[near] | agree
        real |= (heard & (surprises[near] > surprises[:, None] / 5)).sum(axis=1) >= 3
        # On a step the process is wrong, but a neighbour has the same value.
        twins = abs(values[near] - values[:, None]) < 0.15 * sizes[:, None]
        twins &= ~suspects[near] & (sizes[near] > 0.05 * sizes[:, None])
        real |= twins[:, :6].any(axis=1)
        if not (real & suspects).any():
            break
        suspects = suspects & ~real
    return suspects


def _split(points: Array, rows: Array) -> Iterator[Array]:
    """Halve the samples across their widest side, until the blocks are small."""
    if len(rows) <= _BLOCK_SIZE:
        yield rows
        return
    part = points[rows]
    for half in np.array_split(rows[part[:, part.std(axis=0).argmax()].argsort()], 2):
        yield from _split(points, half)

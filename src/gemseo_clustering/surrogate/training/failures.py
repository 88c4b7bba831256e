"""Failed simulations: the values that mark them, and where they happen."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import BoxedPolynomials
from gemseo_clustering.surrogate.polynomials import Polynomials
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.candidates import SEARCH_SIZE
from gemseo_clustering.surrogate.training.classifier import (
    MAX_SAMPLES,
    select_classifier,
)
from gemseo_clustering.surrogate.training.outliers import Block, create_blocks

_MIN_EVIDENCE = 4.0
"""The gain in leave-one-out log-likelihood that tells a region from chance."""

_MIN_REPEATS = 3

_CODE_GAP = 1.0
_ANY_GAP = 30.0
"""How far from the other values, over their range, a marker that fills a region is.

The first is for the values that programs use as codes, such as 0, -999 or 1e5.
"""


def fit_failures(inputs: Array, failed: Array) -> BoxedPolynomials:
    """Fit the scores of success and of failure; flat ones, unless there is a region."""
    box = Scaling.from_range(inputs)
    points, failed = box.apply(inputs[:MAX_SAMPLES]), failed[:MAX_SAMPLES]
    targets = np.column_stack([~failed, failed]).astype(float)

    def score(probabilities: Array) -> float:
        return -(targets * np.log(probabilities + 1e-200)).sum()

    rates = targets.mean(axis=0)
    if rates.all():
        scores, guesses = select_classifier(points, targets, score)
        if score(guesses) + _MIN_EVIDENCE < score(rates):
            return BoxedPolynomials(box, scores)
    flat = np.zeros((points.shape[1] + 1, 2))
    flat[0] = np.log(rates + 1e-200)
    return BoxedPolynomials(box, Polynomials(1, flat))


def find_markers(points: Array, values: Array) -> Array:
    """Return the mask of the repeated values that stand for failed simulations.

    A marker is far from all the other values, or else it is scattered among samples
    that contradict it. A real plateau fills a region, and the response comes near it.

    Args:
        points: The distinct inputs, in [-1, 1] and in a random order.
        values: The outputs, shaped (samples, outputs), with NaN for missing ones.
    """
    markers = np.zeros(values.shape, bool)
    block = None
    for column, marks in zip(values.T, markers.T, strict=True):
        repeated = list(_list_repeated(column))
        others = np.isfinite(column) & ~np.isin(column, repeated)
        if len(np.unique(column[others])) < 2 * _MIN_REPEATS:
            continue
        low, high = np.quantile(column[others], [0.05, 0.95])
        for value in repeated:
            gap = abs(column[others] - value).min() / (high - low + 1e-200)
            members = column == value
            if gap > (_CODE_GAP if _is_code(value) else _ANY_GAP):
                marks |= members
                continue
            block = block or next(create_blocks(points[:SEARCH_SIZE]))
            scaled = ((column - low) / (high - low + 1e-200)).clip(-1e6, 1e6)
            if _is_scattered(
                block, scaled[block.rows], members[block.rows], others[block.rows]
            ):
                marks |= members
    return markers


def _list_repeated(column: Array) -> Iterator[float]:
    """Yield the few values that come far more often than the usual one."""
    levels, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    for position in counts.argsort()[::-1][:4]:
        if counts[position] >= _MIN_REPEATS * np.median(counts):
            yield levels[position]


def _is_code(value: float) -> bool:
    """Tell whether a value is 0, a power of ten or a row of nines."""
    exponent = np.log10(abs(value) or 1)
    return (value <= 0 and exponent == 0) or (
        exponent > 1.9 and abs(exponent - round(exponent)) < 0.005
    )


def _is_scattered(block: Block, values: Array, members: Array, others: Array) -> bool:
    """Tell whether the members are anywhere, and unlike what the others predict."""
    if members.sum() < _MIN_REPEATS or others.sum() < _MIN_REPEATS:
        return False
    misses = abs(block.predict_left_out(values, ~others)[0])
    if np.median(misses[members]) < max(0.1, 3 * np.median(misses[others])):
        return False
    known = members | others
    return (
        not fit_failures(block.points[known], members[known])
        .polynomials.coefficients[1:]
        .any()
    )

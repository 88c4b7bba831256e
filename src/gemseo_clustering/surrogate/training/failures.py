"""Failed simulations: the values that mark them, and where they happen."""

from __future__ import annotations

from functools import cache

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import ROUNDING, TINY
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

_MIN_FAILURES = 5
"""Fewer failures than this often lie together by chance."""

_MIN_REPEATS = 3

_CODE_GAP = 1.0
_ANY_GAP = 30.0
"""How far from the other values, over their range, a marker that fills a region is.

The first is for the values that programs use as codes, such as 0, -999 or 1e5.
"""


def fit_failures(inputs: Array, failed: Array) -> BoxedPolynomials:
    """Fit the scores of success and of failure; flat ones, unless there is a region."""
    box = Scaling.from_range(inputs)
    if min(failed.sum(), (~failed).sum()) >= _MIN_FAILURES and (
        scores := _find_region(box.apply(inputs[:MAX_SAMPLES]), failed[:MAX_SAMPLES])
    ):
        return BoxedPolynomials(box, scores)
    flat = np.zeros((inputs.shape[1] + 1, 2))
    flat[0] = np.log([1 - failed.mean() + TINY, failed.mean() + TINY])
    return BoxedPolynomials(box, Polynomials(1, flat))


def _find_region(points: Array, members: Array) -> Polynomials | None:
    """Fit the scores of being outside and inside a set, unless it is scattered."""
    targets = np.column_stack([~members, members]).astype(float)

    def score(probabilities: Array) -> float:
        return -(targets * np.log(probabilities + ROUNDING)).sum()

    scores, guesses = select_classifier(points, targets, score)
    gain = score(targets.mean(axis=0)) - score(guesses)
    return scores if gain > _MIN_EVIDENCE else None


def find_markers(points: Array, values: Array) -> Array:
    """Return the mask of the repeated values that stand for failed simulations.

    A marker is far from all the other values, or else it is scattered among samples
    that contradict it. A real plateau fills a region, and the response comes near it.

    Args:
        points: The distinct inputs, in [-1, 1] and in a random order.
        values: The outputs, shaped (samples, outputs), with NaN for missing ones.
    """
    markers = np.zeros(values.shape, bool)
    get_block = cache(lambda: next(create_blocks(points[:SEARCH_SIZE])))
    for column, marks in zip(values.T, markers.T, strict=True):
        repeated = _list_repeated(column)
        others = np.isfinite(column) & ~np.isin(column, repeated)
        if not repeated.size or len(np.unique(column[others])) < 2 * _MIN_REPEATS:
            continue
        spread = np.ptp(np.quantile(column[others], [0.05, 0.95])) + TINY**0.5
        for value in repeated:
            gaps = ((column - value) / spread).clip(-1e6, 1e6)
            is_far = abs(gaps[others]).min() > (
                _CODE_GAP if _is_code(value) else _ANY_GAP
            )
            if is_far or _is_scattered(get_block(), gaps, others):
                marks |= column == value
    return markers


def _list_repeated(column: Array) -> Array:
    """List the few values that come far more often than the usual one."""
    levels, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    first = counts.argsort()[::-1][:4]
    return levels[first[counts[first] >= _MIN_REPEATS * np.median(counts)]]


def _is_code(value: float) -> bool:
    """Tell whether a value is 0, -1, a large power of ten or a row of nines."""
    digits = np.log10(abs(value) or 1)
    return value in {0, -1} or (digits > 1.9 and abs(digits - round(digits)) < 0.005)


def _is_scattered(block: Block, gaps: Array, others: Array) -> bool:
    """Tell whether the samples with no gap are anywhere, and unlike the others."""
    members, others = gaps[block.rows] == 0, others[block.rows]
    if min(members.sum(), others.sum()) < _MIN_REPEATS:
        return False
    misses = abs(block.predict_left_out(gaps[block.rows], ~others)[0])
    if np.median(misses[members]) < max(0.1, 3 * np.median(misses[others])):
        return False
    known = members | others
    return _find_region(block.points[known], members[known]) is None

"""Finite differences whose step suits the bounds and the precision of a solver."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable

    from gemseo_clustering.engine.arrays import Array

_STEPS = 1e-7 * 7.3 ** np.arange(7)
"""The relative steps to try. With a round ratio, rounded outputs agree by chance."""

_AGREEMENT = 1e-4
"""The relative gap between the slopes at two steps that shows the smaller to be fit."""

_CENTRED_STEP = 1e-5
"""The relative step above which a one-sided difference is too coarse."""


def measure_widths(lower: Array, upper: Array, values: Array) -> Array:
    """Return the range of each variable or, if it has none, the size of its value."""
    sizes = np.where(values == 0, 1, abs(values))
    return np.where(np.isfinite(upper - lower), upper - lower, sizes)


class FiniteDifferences:
    """The Jacobian of a function that may fail, or give only a few digits."""

    step: float | None
    """The step, as a share of the widths. If ``None``, the first point decides it."""

    def __init__(self, step: float | None = None) -> None:
        self.step = step
        self._sizes: Array | float = 0

    def differentiate(
        self,
        function: Callable[[Array], Array],
        point: Array,
        values: Array,
        bounds: tuple[Array, Array],
    ) -> Array:
        """Compute the Jacobian, with NaN for a variable whose two sides both fail.

        Args:
            function: The outputs at some points, one row each, with NaN for a failure.
            point: The point.
            values: The outputs there.
            bounds: The bounds, which no step crosses. Equal ones give a zero slope.
        """
        self._sizes = np.maximum(self._sizes, abs(point))
        widths = measure_widths(*bounds, self._sizes)
        above, below = (bounds[1] - point).clip(0), (point - bounds[0]).clip(0)
        sides = np.where(above >= np.minimum(below, _STEPS[-1] * widths), 1, -1)
        step = self.step = self.step or _choose_step(
            lambda step: function(point + step * sides * _slant(widths))[0] - values
        )
        rooms = np.where(sides > 0, [above, below], [below, above])
        moves = np.minimum(step * widths, rooms) * [sides, -sides]

        changes = np.zeros((2, len(point), len(values)))
        is_needed = widths > 0
        for move, change in zip(moves, changes, strict=True):
            move[~is_needed] = 0
            if (columns := np.flatnonzero(move)).size:
                change[columns] = function(point + np.diag(move)[columns]) - values
            has_failed = ~np.isfinite(change).all(axis=1)
            move[has_failed] = change[has_failed] = 0
            is_needed &= has_failed | (step > _CENTRED_STEP)
        spans = np.where(widths > 0, moves[0] - moves[1], 1)
        return (changes[0] - changes[1]).T / np.where(spans == 0, np.nan, spans)


def _slant(widths: Array) -> Array:
    """Return a direction along which the effects of the variables do not cancel."""
    return (widths * np.geomspace(1, np.e / 5, len(widths)))[None]


def _choose_step(compute_changes: Callable[[float], Array]) -> float:
    """Return the least step that every output needs for its slope to be steady.

    Rounding and noise spoil small steps, and curvature large ones. The gap between
    the slopes at two steps estimates the sum of both errors.
    """
    rows = [compute_changes(_STEPS[0]) / _STEPS[0]]
    for step in _STEPS[1:]:
        rows.append(compute_changes(step) / step)
        slopes = np.array(rows)[:-1]
        gaps = abs(np.diff(rows, axis=0))
        gaps[(slopes == 0) | np.isnan(gaps)] = np.inf
        is_steady = gaps <= _AGREEMENT * abs(slopes)
        if is_steady.any(axis=0).all():
            break
    return _STEPS[np.where(is_steady, 0, gaps).argmin(axis=0).max()]

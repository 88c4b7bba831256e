"""The search for a short rule that singles out a cluster.

A rule is a few bounds on the variables. A local search adds, moves or drops one bound
at a time to raise the F1 score, the harmonic mean of precision and recall. Unlike the
leaf of a decision tree, the result is not tied to a poor first split.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gemseo_clustering.description.records import Condition
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import ROUNDING

MAX_BOUNDS = 4
"""The most bounds in a rule."""

_MIN_GAIN = 1.02
"""The factor by which a bound must raise the score to be worth reading."""

_MAX_CANDIDATES = 24
"""The number of sides among which the bounds of one rule are sought."""

_CAUTIOUS_RECALL_WEIGHT = 16
"""The weight of recall for a second start, whose bounds do not cut into the cluster."""

_ROUNDING_COST = 1.05
"""The factor by which rounding a bound may raise the error, 1 minus the score."""

Bounds = dict[int, float]
"""The upper bound on some sides; a side is a variable, or its opposite."""


class _Goal(NamedTuple):
    """A cluster to single out."""

    members: Array
    """The weight of each sample that is in the cluster, and 0 for the others."""

    recall_weight: float
    """The β² of the F score; 1 gives the F1 score."""

    def score(self, hits: Array, totals: Array) -> Array:
        """Return the F score, given the weights of the members and of all inside."""
        weight = self.recall_weight
        return (1 + weight) * hits / (totals + weight * self.members.sum())


class RuleSearch:
    """The search for rules among some weighted samples."""

    def __init__(self, values: Array, weights: Array, names: Sequence[str]) -> None:
        """Sort the samples, shaped ``(samples, variables)``, once for all the rules."""
        self._names = names
        self._weights = weights
        self._sides = np.vstack([values.T, -values.T])
        self._orders = self._sides.argsort(axis=1)
        self._ranks = np.array(
            [
                np.searchsorted(side[order], side, "right")
                for side, order in zip(self._sides, self._orders, strict=True)
            ]
        )

    def find(self, is_member: Array) -> tuple[Condition, ...]:
        """Return the conditions that best tell some samples from the others."""
        if is_member.all() or not is_member.any():
            return ()
        members = self._weights * is_member
        goal, cautious_goal = _Goal(members, 1), _Goal(members, _CAUTIOUS_RECALL_WEIGHT)
        # The useful sides are those on which many samples lie beyond the cluster.
        ranks = np.quantile(self._ranks[:, is_member], 0.9, axis=1, method="lower")
        sides = np.argsort(ranks, kind="stable")[:_MAX_CANDIDATES]
        starts: list[Bounds] = [{}, self._climb({}, sides, cautious_goal)]
        bounds = max(
            (self._climb(start, sides, goal) for start in starts),
            key=partial(self._merit, goal=goal),
        )
        for side in bounds:
            bounds[side] = self._round(bounds, side, goal)
        return self._to_conditions(bounds)

    def _climb(self, bounds: Bounds, sides: Array, goal: _Goal) -> Bounds:
        """Add, replace or drop one bound at a time, as long as the rule gains."""
        merit = partial(self._merit, goal=goal)
        while True:
            shorter = [{s: bounds[s] for s in bounds if s != side} for side in bounds]
            starts = [*shorter, bounds] if len(bounds) < MAX_BOUNDS else shorter
            longer = [self._extend(start, sides, goal) for start in starts]
            best = max(shorter + longer, key=merit)
            if merit(best) <= merit(bounds):
                return bounds
            bounds = best

    def _merit(self, bounds: Bounds, goal: _Goal) -> float:
        return self._score(bounds, goal) / _MIN_GAIN ** len(bounds)

    def _select(self, bounds: Bounds) -> Array:
        """Return the mask of the samples that are within some bounds."""
        is_inside = np.ones(len(self._weights), dtype=bool)
        for side, bound in bounds.items():
            # The lower bound on a variable is strict.
            compare = np.less_equal if side < len(self._names) else np.less
            is_inside &= compare(self._sides[side], bound)
        return is_inside

    def _score(self, bounds: Bounds, goal: _Goal) -> float:
        is_inside = self._select(bounds)
        return float(goal.score(goal.members @ is_inside, self._weights @ is_inside))

    def _scan(self, bounds: Bounds, sides: Array, goal: _Goal) -> tuple[Array, Array]:
        """Return, for each side, the best score with one more bound, and that bound."""
        orders = self._orders[sides]
        orders = orders[self._select(bounds)[orders]].reshape(len(sides), -1)
        values = self._sides[sides[:, None], orders]
        hits = goal.members[orders].cumsum(axis=1)
        totals = self._weights[orders].cumsum(axis=1)
        # A bound lies between two distinct values, so never after the last.
        following = np.roll(values, -1, axis=1)
        scores = np.where(values < following, goal.score(hits, totals), 0)
        best = np.arange(len(sides)), scores.argmax(axis=1)
        return scores[best], (values[best] + following[best]) / 2

    def _extend(self, bounds: Bounds, sides: Array, goal: _Goal) -> Bounds:
        """Return some bounds and the best one to add, if there is any."""
        scores, limits = self._scan(bounds, sides, goal)
        best = scores.argmax()
        return bounds | {int(sides[best]): limits[best]} if scores[best] else bounds

    def _round(self, bounds: Bounds, side: int, goal: _Goal) -> float:
        """Return a bound with the fewest digits that keep the rule about as good."""
        error = 1 - self._score(bounds, goal)
        for digits in range(1, 17):
            rounded = float(f"{bounds[side]:.{digits}g}")
            score = self._score(bounds | {side: rounded}, goal)
            if 1 - score <= _ROUNDING_COST * error + ROUNDING:
                return rounded
        return float(bounds[side])

    def _to_conditions(self, bounds: Bounds) -> tuple[Condition, ...]:
        n_variables = len(self._names)
        return tuple(
            Condition(
                self._names[variable],
                0.0 - bounds.get(variable + n_variables, np.inf),
                bounds.get(variable, np.inf),
            )
            for variable in sorted({side % n_variables for side in bounds})
        )

"""A step that keeps inside the constraints by the error of the surrogates.

An optimum of the surrogates lies on the limits, so its simulation misses one of them by
a hair more often than not, and gives the user nothing.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.functions import Functions

if TYPE_CHECKING:
    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.surrogates.surrogate_model import (
        SurrogateModel,
    )
    from gemseo_clustering.study.samples import Variables

_SLACK = 0.1
"""The share of a margin that a design may use, and still count as keeping it."""


class _Tightened(Functions):
    """Some functions whose inequalities must hold with margins."""

    def __init__(self, parent: Functions, margins: Variables) -> None:
        self._parent, self.is_equality = parent, parent.is_equality
        self.box, self.history, self._results = parent.box, [], {}
        self._margins = np.zeros(len(self.is_equality))
        for name, margin in margins.items():
            rows = np.flatnonzero((parent.owners == name) & ~self.is_equality)
            self._margins[rows] = np.resize(margin, len(rows))

    def differentiate(self, point: Array) -> Array | None:
        return self._parent.differentiate(point)

    def _compute(self, point: Array) -> tuple[Evaluation, Array | None]:
        evaluation, vector = self._parent.evaluate(point)
        if vector is None:
            return evaluation, None
        rows = self._margins > 0
        shortfalls = vector[rows] / self._margins[rows] + 1 - _SLACK
        inconsistency = shortfalls.max(initial=evaluation.inconsistency)
        return evaluation._replace(inconsistency=inconsistency), vector + self._margins


def back_off(
    model: SurrogateModel,
    optimum: Evaluation,
    region: Box,
    margins: Variables,
    allowance: float,
) -> Evaluation:
    """Move an optimum towards the one that meets the constraints with margins.

    Args:
        model: The surrogates.
        optimum: Their optimum.
        region: The bounds of the design variables.
        margins: The margin of each component of the constrained outputs.
        allowance: The most that the move may add to the cost.
    """
    goal, functions, start = model.goal, model.search.functions, optimum.design
    if not (margins and allowance > 0 and goal.is_feasible(optimum.values)):
        return optimum
    box = model.add_couplings(region)
    lower, upper = np.where(box.is_integer, start, [box.lower, box.upper])
    search = model.search.redirect(_Tightened(functions, margins), goal)
    safe = search.run(optimum.values, replace(box, lower=lower, upper=upper)) or optimum
    price = goal.compute_cost(safe.values) - goal.compute_cost(optimum.values)
    share = allowance / price if price > allowance else 1
    moved = functions.evaluate(box.project(start + share * (safe.design - start)))[0]
    return optimum if moved.error or not goal.is_feasible(moved.values) else moved

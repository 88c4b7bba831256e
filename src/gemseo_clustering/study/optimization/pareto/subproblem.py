"""The problems that GEMSEO's optimisers solve for a front, on one set of functions."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gemseo.algos.opt.factory import OptimizationLibraryFactory
from gemseo.core.mdo_functions.mdo_function import MDOFunction

from gemseo_clustering.study.optimization.descent import EDGE, BlockedError, Descent
from gemseo_clustering.study.optimization.functions import Functions
from gemseo_clustering.study.optimization.goal import TOLERANCE
from gemseo_clustering.study.optimization.pareto.dominance import CONSISTENCY

if TYPE_CHECKING:
    from gemseo.algos.optimization_problem import OptimizationProblem

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Evaluation, Goal
    from gemseo_clustering.study.optimization.search import Search

_COST = "weighted cost"

_MAX_RUNS = 5
_RADIUS = 0.2
"""The runs of one solve, and the relative half-width of the box of the second."""

_FAILED_COST = 1e3
"""The scaled costs that a multi-objective algorithm is given for a failure."""


class Scale(NamedTuple):
    """The units in which each cost goes from 0 to 1 along the front."""

    least: Array
    ranges: Array

    def apply(self, costs: Array) -> Array:
        """Scale some costs, which are along a last axis."""
        return (costs - self.least) / self.ranges


class Subproblem(Functions):
    """A weighted sum of the costs, under the constraints and a cap on each cost.

    This is the hybrid method of multi-objective optimisation. With positive weights
    its solution is on the front, convex or not.
    """

    def __init__(
        self, functions: Functions, scale: Scale, weights: Array, caps: Any = np.inf
    ) -> None:
        """Pose a sub-problem.

        Args:
            functions: The costs and the constraints, which have had one success.
            scale: The scale of the costs.
            weights: The weight of each scaled cost.
            caps: The largest value of each scaled cost, or infinity.
        """
        self.parent, self.scale = functions, scale
        self.box, self.history, self._results = functions.box, [], {}
        caps = np.broadcast_to(caps, weights.shape)
        self._weights, self._is_capped = weights, np.isfinite(caps)
        self._caps = caps[self._is_capped]
        self.is_equality = np.r_[
            np.zeros(1 + len(self._caps), bool), functions.is_equality[len(weights) :]
        ]

    def solve(self, search: Search, goal: Goal, start: Array) -> Evaluation | None:
        """Return the best evaluation of the parent that a start leads to, if any."""
        goal = copy(goal)
        goal.objective_name, goal.sign = _COST, 1
        goal.output_names = [_COST, *goal.output_names]
        search, box, radius = search.redirect(self, goal), self.box, np.inf
        for _ in range(_MAX_RUNS):
            best = search.run(box.split(start), box.shrink(start, radius))
            if not best or best.inconsistency > TOLERANCE or box.is_integer.any():
                break
            # An optimiser may stall just past a cap, or end away from its best point.
            stray = box.measure_distances(self.history[-1].design, best.design)
            if stray > EDGE or best.inconsistency > CONSISTENCY:
                radius = min(radius / 2, _RADIUS)
            elif box.measure_distances(start, best.design) < 0.99 * radius:
                break
            start = best.design
        return best and self.parent.evaluate(best.design)[0]

    def differentiate(self, point: Array) -> Array | None:
        """Return the Jacobian of the functions, unless it fails."""
        if (jacobian := self.parent.differentiate(point)) is None:
            self.error = self.parent.error
            return None
        costs, others = np.split(jacobian, [len(self._weights)])
        costs = costs / self.scale.ranges[:, None]
        return np.vstack([self._weights @ costs, costs[self._is_capped], others])

    def _compute(self, point: Array) -> tuple[Evaluation, Array | None]:
        evaluation, vector = self.parent.evaluate(point)
        if vector is None:
            return evaluation, None
        costs, others = np.split(vector, [len(self._weights)])
        costs = self.scale.apply(costs)
        excesses = costs[self._is_capped] - self._caps
        vector = np.r_[self._weights @ costs, excesses, others]
        return evaluation._replace(
            values=evaluation.values | {_COST: vector[:1]},
            inconsistency=excesses.max(initial=evaluation.inconsistency),
        ), vector


class VectorDescent(Descent):
    """One run of a multi-objective algorithm, on mixtures of the scaled costs."""

    def __init__(
        self,
        subproblem: Subproblem,
        mixtures: Array,
        names: tuple[str, str],
        start: Array,
        box: Box,
    ) -> None:
        """Pose a problem.

        Args:
            subproblem: The functions, of which the weighted cost is left aside.
            mixtures: The weights of the costs in each objective, one a row.
            names: The algorithm, and the optimiser that calls the functions for it.
            start: A point at which the functions do not fail.
            box: The bounds. A component whose bounds are equal is left out.
        """
        super().__init__(subproblem, names[1], start, box)
        self._library = OptimizationLibraryFactory().create(names[0])
        self._parent, self._scale = subproblem.parent, subproblem.scale
        self._mixtures = mixtures

    def find_evaluation(self, x: Array) -> Evaluation:
        """Return the evaluation at a point of the algorithm."""
        return self._parent.evaluate(self._locate(x))[0]

    def _create_problem(self) -> OptimizationProblem:
        problem = super()._create_problem()
        problem.objective = MDOFunction(
            self._mix, "costs", jac=self._differentiate_mix, dim=len(self._mixtures)
        )
        return problem

    def _mix(self, x: Array) -> Array:
        vector = self._parent.evaluate(self._locate(x))[1]
        if vector is None:
            return np.full(len(self._mixtures), _FAILED_COST)
        return self._mixtures @ self._scale.apply(vector[: len(self._mixtures)])

    def _differentiate_mix(self, x: Array) -> Array:
        if (jacobian := self._parent.differentiate(self._locate(x))) is None:
            raise BlockedError
        slopes = jacobian[: len(self._mixtures), self._free] * self._widths
        return self._mixtures / self._scale.ranges @ slopes

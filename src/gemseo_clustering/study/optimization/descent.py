"""One run of a GEMSEO optimiser, on variables and functions of size 1."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.design_space import DesignSpace
from gemseo.algos.opt.factory import OptimizationLibraryFactory
from gemseo.algos.optimization_problem import OptimizationProblem
from gemseo.algos.optimization_result import OptimizationResult
from gemseo.core.mdo_functions.mdo_function import MDOFunction
from scipy.optimize import approx_fprime

from gemseo_clustering.study.optimization.goal import TOLERANCE
from gemseo_clustering.study.simulation.differences import measure_widths

if TYPE_CHECKING:
    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.failures import Border
    from gemseo_clustering.study.optimization.functions import Functions

_LEAST_SLOPE = 1e-4
"""The least scale of a function, over its value: a start may be nearly stationary."""

_ACCURACY = 1e-7
"""How closely an optimiser meets a scaled constraint."""

EDGE = 0.02
"""The relative distance from a success at which a failure shows an edge."""

_MAX_IDLE = 50
"""The evaluations in a row that gain nothing, after which the slopes are only noise."""


class _StalledError(Exception):
    """The optimiser wanders on rounded or noisy outputs."""


class BlockedError(Exception):
    """The optimiser is against the edge of the failures, or has no derivatives."""


class Descent:
    """The problem that an optimiser sees, in which a failure is a very bad point."""

    def __init__(
        self,
        functions: Functions,
        optimizer: str,
        start: Array,
        box: Box,
        border: Border | None = None,
    ) -> None:
        """Pose a problem.

        Args:
            functions: The functions.
            optimizer: The name of the optimiser.
            start: A point at which the functions do not fail.
            box: The bounds. A component whose bounds are equal is left out.
            border: One more constraint, if any.
        """
        self._library = OptimizationLibraryFactory().create(optimizer)
        self._has_gradient = self._library.ALGORITHM_INFOS[optimizer].require_gradient
        self._functions, self._box, self._border = functions, box, border
        self._start = self._last_success = start
        self._scores: dict[bytes, tuple[float, float]] = {}
        self._n_idle = 0
        self._free = np.flatnonzero(box.lower < box.upper)
        widths = measure_widths(box.lower, box.upper, start)
        self._widths = np.where(box.is_integer, 1, widths)[self._free]

    def run(self, settings: dict[str, Any]) -> str:
        """Optimise, and return the optimiser's message.

        Raises:
            BlockedError: When failures stop an optimiser that uses derivatives.
        """
        if not self._free.size:
            return "No variable is continuous."
        problem = self._create_problem()
        # Without an earlier solution, GEMSEO cannot report under scaling_threshold.
        problem.solution = OptimizationResult(n_obj_call=0)
        quiet = {"enable_progress_bar": False, "log_problem": False}
        try:
            return str(self._library.execute(problem, **quiet | settings).message or "")
        except _StalledError:
            return f"The last {_MAX_IDLE} evaluations gained nothing."

    def _create_problem(self) -> OptimizationProblem:
        is_equality = self._functions.is_equality
        self._set_scales(is_equality)
        space = DesignSpace()
        bounds = [
            (bound - self._start)[self._free] / self._widths
            for bound in (self._box.lower, self._box.upper)
        ]
        is_integer = self._box.is_integer[self._free]
        for group in np.split(
            range(len(is_integer)), np.diff(is_integer).nonzero()[0] + 1
        ):
            type_ = "integer" if is_integer[group[0]] else "float"
            lower, upper = (bound[group] for bound in bounds)
            space.add_variable(f"x{group[0]}", len(group), type_, lower, upper, 0)

        problem = OptimizationProblem(space)
        problem.objective = MDOFunction(
            lambda x: self._evaluate(x)[0],
            "cost",
            jac=lambda x: self._differentiate(x)[0],
        )
        for type_, mask in (("eq", is_equality), ("ineq", ~is_equality)):
            if (rows := np.flatnonzero(mask[1:]) + 1).size:
                function = MDOFunction(
                    lambda x, rows=rows: self._evaluate(x)[rows],
                    type_,
                    jac=lambda x, rows=rows: self._differentiate(x)[rows],
                )
                problem.add_constraint(function, constraint_type=type_)
        if border := self._border:

            def margin(x: Array) -> Array:
                return border(self._locate(x)[None])

            function = MDOFunction(
                margin, "border", jac=lambda x: approx_fprime(x, margin, 1e-5)
            )
            problem.add_constraint(function, constraint_type="ineq")
        return problem

    def _set_scales(self, is_equality: Array) -> None:
        """Divide each function by its change across the box, or else by its value."""
        vector = self._functions.evaluate(self._start)[1]
        assert vector is not None
        scales = abs(vector)
        self._scales = np.ones(len(vector))
        if self._has_gradient:
            slopes = abs(self._differentiate(0 * self._widths)).max(axis=1)
            scales = np.maximum(slopes, _LEAST_SLOPE * scales)
        self._scales = np.where(scales > 0, scales, 1)
        # A large constraint would end a round-off outside its tolerance.
        is_large = ~is_equality & (_ACCURACY * self._scales > TOLERANCE / 10)
        self._shifts = _ACCURACY * is_large
        self._shifts[0] = -vector[0] / self._scales[0]
        self._worst = np.zeros(len(vector))

    def _locate(self, x: Array) -> Array:
        point = self._start.copy()
        point[self._free] += x.real * self._widths
        return self._box.project(point)

    def _evaluate(self, x: Array) -> Array:
        point = self._locate(x)
        vector = self._functions.evaluate(point)[1]
        if vector is not None:
            scaled = vector / self._scales + self._shifts
            self._worst, self._last_success = (
                np.maximum(self._worst, abs(scaled)),
                point,
            )
            if self._has_gradient:
                self._check_progress(point, scaled)
            return scaled
        distance = self._functions.box.measure_distances(point, self._last_success)
        if self._has_gradient and (self._border or distance < EDGE):
            raise BlockedError
        # A line search then shortens its step.
        return self._worst + 1

    def _check_progress(self, point: Array, scaled: Array) -> None:
        """Stop when every recent point is beaten in both cost and violation."""
        excesses = np.where(self._functions.is_equality, abs(scaled), scaled)[1:]
        score = scaled[0], excesses.max(initial=0)
        if (key := point.tobytes()) not in self._scores:
            is_beaten = any(
                cost <= score[0] and violation <= score[1]
                for cost, violation in self._scores.values()
            )
            self._scores[key], self._n_idle = score, (self._n_idle + 1) * is_beaten
        if self._n_idle >= _MAX_IDLE:
            raise _StalledError

    def _differentiate(self, x: Array) -> Array:
        jacobian = self._functions.differentiate(self._locate(x))
        if jacobian is None:
            raise BlockedError
        return jacobian[:, self._free] * self._widths / self._scales[:, None]

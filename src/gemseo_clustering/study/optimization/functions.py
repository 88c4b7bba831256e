"""The functions of a scenario as one vector, with a record of every evaluation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import issparse

from gemseo_clustering.study.errors import describe_exception
from gemseo_clustering.study.optimization.box import Box
from gemseo_clustering.study.optimization.goal import Evaluation
from gemseo_clustering.study.optimization.scenario import (
    CONSTRAINT_PREFIX,
    ScenarioBuilder,
)
from gemseo_clustering.study.simulation.differences import FiniteDifferences
from gemseo_clustering.study.simulation.simulator import SimulationError

if TYPE_CHECKING:
    from collections.abc import Callable

    from gemseo.scenarios.mdo_scenario import MDOScenario

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.samples import Variables


class Functions:
    """The cost, then the constraints. No point is evaluated twice, and none raises."""

    box: Box
    """The variables of the formulation, which under IDF include the couplings."""

    history: list[Evaluation]
    """The evaluations in order, but for those of finite differences."""

    is_equality: Array
    """The mask of the components that must be 0, once an evaluation has succeeded."""

    owners: Array
    """The output that each component constrains, if it is one of the user's."""

    n_costs = 1
    """The number of the components that are costs, which a trade study has more of."""

    error = ""
    """Why an evaluation or its derivatives last failed."""

    on_evaluation: Callable[[], object] = staticmethod(lambda: None)

    def __init__(self, scenario: MDOScenario, builder: ScenarioBuilder) -> None:
        problem = scenario.formulation.optimization_problem
        others = zip(problem.observables, builder.goal.signs[1:], strict=True)
        costs = [problem.objective, *(f if sign > 0 else -f for f, sign in others)]
        self._functions = [*costs, *problem.constraints]
        self._processes = scenario.formulation.get_top_level_disciplines()
        self._section, self._goal = builder.section, builder.goal
        self._differences = FiniteDifferences(builder.section.differentiation_step)
        self._results: dict[bytes, tuple[Evaluation, Array | None]] = {}
        self._jacobians: dict[bytes, Array | None] = {}
        self.box, self.history = Box.from_space(problem.design_space), []

    def evaluate(self, point: Array) -> tuple[Evaluation, Array | None]:
        """Return the variables at a point, and the functions unless it fails."""
        if (key := point.tobytes()) not in self._results:
            self._results[key] = self._compute(point)
            self.history.append(self._results[key][0])
            self.error = self.history[-1].error or self.error
            self.on_evaluation()
        return self._results[key]

    def differentiate(self, point: Array) -> Array | None:
        """Return the Jacobian of the functions, unless it fails."""
        vector = self.evaluate(point)[1]
        if (key := point.tobytes()) not in self._jacobians and vector is not None:
            try:
                jacobian = self._compute_jacobian(point, vector)
            except (Exception, SystemExit) as error:
                jacobian, self.error = None, _describe(error)
            self._jacobians[key] = jacobian
        return self._jacobians.get(key)

    def _compute(self, point: Array) -> tuple[Evaluation, Array | None]:
        design = self.box.split(point.copy())
        try:
            parts = [np.ravel(f.evaluate(point.copy())).real for f in self._functions]
        except (Exception, SystemExit) as error:
            return Evaluation(point, design, _describe(error)), None

        values = self._read_outputs()
        vector = np.hstack(parts).astype(float)
        if not np.isfinite(vector).all():
            names = (n for n, value in values.items() if not np.isfinite(value).all())
            reason = f"{next(names, 'A value')} is not finite"
            return Evaluation(point, design, reason), None

        sizes = [len(part) for part in parts]
        self.is_equality = np.repeat([f.f_type == "eq" for f in self._functions], sizes)
        self.owners = np.repeat([_find_output(f.name) for f in self._functions], sizes)
        excesses = np.where(self.is_equality, abs(vector), vector)
        n = self.n_costs = sum(sizes[: len(self._goal.signs)])
        inconsistency = excesses[n:].max(initial=0, where=self.owners[n:] == "")
        self._goal.observe(values)
        return Evaluation(point, design | values, "", inconsistency), vector

    def _read_outputs(self) -> Variables:
        """Return the numeric outputs of the last evaluation."""
        return {
            name: np.ravel(value).real.astype(float)
            for process in self._processes
            for name, value in process.io.get_output_data().items()
            if process.io.output_grammar.data_converter.is_numeric(name)
        }

    def _compute_jacobian(self, point: Array, vector: Array) -> Array:
        if self._section.differentiation_method == "user":
            blocks = [function.jac(point.copy()) for function in self._functions]
            jacobian = np.vstack([b.toarray() if issparse(b) else b for b in blocks])
        else:

            def compute(points: Array) -> Array:
                rows = [self._compute(point)[1] for point in points]
                return np.array([np.nan * vector if r is None else r for r in rows])

            box = self.box
            lower, upper = np.where(box.is_integer, point, [box.lower, box.upper])
            jacobian = self._differences.differentiate(
                compute, point, vector, (lower, upper)
            )
        if not np.isfinite(jacobian).all():
            raise SimulationError("A derivative is not finite")
        # A start on the limits would make the constraints look tiny.
        changes = jacobian.real * self.box.widths
        self._goal.observe({n: changes[self.owners == n] for n in {*self.owners}})
        return jacobian.real


def _find_output(function_name: str) -> str:
    """Return the output that a function constrains, if it is one of the user's."""
    is_users = function_name.startswith(CONSTRAINT_PREFIX)
    return function_name.split("_", 2)[-1] * is_users


def _describe(error: BaseException) -> str:
    return str(error) if type(error) is SimulationError else describe_exception(error)

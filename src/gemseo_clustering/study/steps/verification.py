"""The optimum of the surrogates, evaluated on the true disciplines."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from gemseo.algos.optimization_problem import OptimizationProblem

    from gemseo_clustering.study.config.sections import Constraint, ScenarioSection
    from gemseo_clustering.study.simulation.simulator import Simulator
    from gemseo_clustering.study.simulation.system import System


def verify(
    simulator: Simulator,
    system: System,
    section: ScenarioSection,
    problem: OptimizationProblem,
    objective: float,
) -> dict[str, Any]:
    """Return the true objective and constraints at an optimum, and the gap.

    Args:
        simulator: What runs the simulation.
        system: The true disciplines.
        section: The scenario.
        problem: The solved problem.
        objective: The objective that the surrogates predict.
    """
    (simulation,) = simulator.simulate(system, [problem.optimum.design.real])
    if simulation.error:
        return {"error": simulation.reason}

    outputs, constraints = simulation.outputs, section.constraints
    (true,) = outputs[section.objective_name]
    violations = [_measure_violation(c, outputs[c.output_name]) for c in constraints]
    limits = {"eq": problem.tolerances.equality, "ineq": problem.tolerances.inequality}
    return {
        "objective": true,
        "gap": objective - true,
        "relative_gap": (objective - true) / abs(true) if true else None,
        "feasible": all(
            violation <= limits[constraint.constraint_type]
            for violation, constraint in zip(violations, constraints, strict=True)
        ),
        "largest_violation": float(np.max(violations, initial=0)),
        "constraints": {c.output_name: outputs[c.output_name] for c in constraints},
    }


def _measure_violation(constraint: Constraint, values: list[float]) -> float:
    """Return how far the worst component is on the wrong side of a constraint."""
    excess = np.subtract(values, constraint.value)
    if constraint.constraint_type == "eq":
        return float(abs(excess).max())
    return float(np.max(-excess if constraint.positive else excess, initial=0))

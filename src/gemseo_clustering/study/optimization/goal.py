"""The objective and the constraints, by which designs are compared."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.config.sections import ScenarioSection
    from gemseo_clustering.study.samples import Variables

TOLERANCE = 1e-4
"""The excess that a constraint allows, times its size if that is under 1."""

_SIX_DIGITS = 1e-6
"""The excess that a constraint allows in any case, as a share of its limit."""

_STRICTNESS = 3
"""The relative cost of a tolerated violation, over its relative size."""


class Evaluation(NamedTuple):
    """The variables at one design, simulated or predicted."""

    design: Array
    """The point, in the space of what evaluated it."""

    values: Variables
    """The design variables and, unless it failed, the outputs."""

    error: str = ""
    """Why it failed; empty if it did not."""

    inconsistency: float = 0
    """The largest violation of the constraints that are not the user's."""


def list_successes(evaluations: Iterable[Evaluation]) -> list[Evaluation]:
    """Keep the evaluations that did not fail."""
    return [evaluation for evaluation in evaluations if not evaluation.error]


class Goal:
    """What a scenario asks of the outputs. Its methods take one design or several."""

    output_names: list[str]
    """The objectives, then the constrained outputs."""

    def __init__(self, section: ScenarioSection) -> None:
        self.objective_names = section.objective_names
        flags = np.broadcast_to(section.maximize_objective, len(self.objective_names))
        self.signs = [-1 if flag else 1 for flag in flags]
        self.objective_name, self.sign = self.objective_names[0], self.signs[0]
        self.constraints = section.constraints
        names = [constraint.output_name for constraint in self.constraints]
        self.output_names = list(dict.fromkeys([*self.objective_names, *names]))
        self._settings = section.optimizer.settings
        self._sizes = dict.fromkeys(names, 0.0)

    def compute_cost(self, values: Variables) -> Any:
        """Return the objective, with the sign that makes less better."""
        return self.sign * values[self.objective_name][..., 0]

    def compute_costs(self, values: Variables) -> Array:
        """Return the components of all the objectives, so signed, along a last axis."""
        pairs = zip(self.signs, self.objective_names, strict=True)
        return np.concatenate([sign * values[name] for sign, name in pairs], axis=-1)

    def compute_excesses(self, values: Variables) -> list[Array]:
        """Return by how much each component of each constraint passes its limit."""
        gaps = ((c, values[c.output_name] - c.value) for c in self.constraints)
        return [
            abs(gap) if c.constraint_type == "eq" else -gap if c.positive else gap
            for c, gap in gaps
        ]

    def compute_violations(self, values: Variables) -> Array:
        """Return the worst excess of each constraint or 0, along a last axis."""
        shape = np.shape(self.compute_cost(values))
        violations = np.zeros((*shape, len(self.constraints)))
        for position, excess in enumerate(self.compute_excesses(values)):
            violations[..., position] = excess.max(axis=-1, initial=0)
        return violations

    def stack(self, evaluations: Sequence[Evaluation]) -> Variables:
        """Return the outputs that matter, each shaped (evaluations, components)."""
        return {
            name: np.array([evaluation.values[name] for evaluation in evaluations])
            for name in self.output_names
        }

    def observe(self, values: Variables) -> None:
        """Learn the size of the constrained outputs from their values or changes."""
        for name in self._sizes.keys() & values.keys():
            sizes = abs(values[name])
            self._sizes[name] = sizes.max(
                initial=self._sizes[name], where=sizes < np.inf
            )

    @property
    def sizes(self) -> Array:
        """The size of each constraint: its limit, or else its largest value so far."""
        sizes = (
            abs(c.value) or self._sizes[c.output_name] or 1 for c in self.constraints
        )
        return np.fromiter(sizes, float)

    @property
    def tolerances(self) -> Array:
        """The excess that each constraint allows.

        A fixed one would pass any displacement in metres, and no stress in pascals.
        """
        tolerances = (
            self._settings.get(
                f"{constraint.constraint_type}_tolerance",
                max(TOLERANCE * min(size, 1), _SIX_DIGITS * abs(constraint.value)),
            )
            for constraint, size in zip(self.constraints, self.sizes, strict=True)
        )
        return np.fromiter(tolerances, float)

    def is_feasible(self, values: Variables) -> bool:
        """Tell whether one design meets the constraints."""
        return bool((self.compute_violations(values) <= self.tolerances).all())

    def find_best_row(
        self, values: Variables, inconsistencies: Any = 0, is_strict: bool = False
    ) -> int | None:
        """Return the feasible design of least cost, or else the least infeasible."""
        if not values.keys() >= {*self.output_names}:
            return None
        self.observe(values)
        costs, violations = self.compute_cost(values), self.compute_violations(values)
        excesses = (violations / self.sizes * (violations > self.tolerances)).sum(
            axis=-1
        )
        excesses += inconsistencies * (inconsistencies > _SIX_DIGITS)
        if is_strict:
            costs = costs + _STRICTNESS * abs(costs) * (violations / self.sizes).sum(
                axis=-1
            )
        rows = np.flatnonzero(np.isfinite(costs + excesses))
        return rows[np.lexsort([costs[rows], excesses[rows]])[0]] if rows.size else None

    def find_best(
        self, evaluations: Iterable[Evaluation], is_strict: bool = False
    ) -> Evaluation | None:
        """Return the best of some evaluations, unless they all failed.

        Args:
            evaluations: The evaluations.
            is_strict: Whether a design gains nothing by using up the tolerances, as
                the iterates of an optimiser do on their way to the optimum.
        """
        if not (successes := list_successes(evaluations)):
            return None
        inconsistencies = np.array([success.inconsistency for success in successes])
        return successes[
            self.find_best_row(self.stack(successes), inconsistencies, is_strict) or 0
        ]

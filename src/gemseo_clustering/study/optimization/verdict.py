"""The result of a scenario as the summary gives it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.optimization.goal import Evaluation, list_successes
from gemseo_clustering.study.samples import TableColumns, add_columns, to_columns

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Goal
    from gemseo_clustering.study.optimization.refinement.loop import Refinement
    from gemseo_clustering.study.optimization.refinement.proposals import Proposal
    from gemseo_clustering.study.samples import Variables

_ACTIVE = 1e-3
"""The relative distance to a limit or to a bound within which it is active."""


class Verdict:
    """The best of some evaluations, and the words in which it is reported."""

    best: Evaluation | None
    """The best evaluation, unless they all failed."""

    def __init__(self, goal: Goal, box: Box, evaluations: Sequence[Evaluation]) -> None:
        self._goal, self._box = goal, box
        self.best = goal.find_best(evaluations)
        self.error = next((e.error for e in evaluations if e.error), "")

    def summarize(self, is_true: bool, predicted: Variables | None) -> dict[str, Any]:
        """Return the status, the design, and its true and predicted outputs.

        Args:
            is_true: Whether the evaluations are simulations of the true model.
            predicted: What the surrogates predicted at the best design, if any.
        """
        if (best := self.best) is None:
            nothing = dict.fromkeys(["objective", "design", "true", "predicted"])
            empty: dict[str, Any] = {"constraints": [], "active_bounds": []}
            return {"status": "failed", "feasible": False} | nothing | empty

        outputs = self.describe(best.values)
        prediction = predicted and self.describe(predicted)
        true = outputs | {"gap": None, "relative_gap": None}
        if prediction:
            gap = true["gap"] = prediction["objective"] - true["objective"]
            if true["objective"]:
                true["relative_gap"] = gap / abs(true["objective"])
        bounds = np.array([self._box.lower, self._box.upper])
        status = "verified" if is_true else "unverified"
        return {
            "status": status if outputs["feasible"] else "infeasible",
            "feasible": outputs["feasible"],
            "objective": outputs["objective"],
            "design": self._list_design(best.values),
            "true": true if is_true else None,
            "predicted": prediction,
            "constraints": self._list_constraints(best.values),
            "active_bounds": self._list_active_bounds(best.values),
            "bounds": to_columns(self._box.split(bounds)),
        }

    def describe(self, values: Variables) -> dict[str, Any]:
        """Return the objective and the constraints at one design."""
        goal = self._goal
        violations = goal.compute_violations(values)
        names = [constraint.output_name for constraint in goal.constraints]
        return {
            "objective": float(values[goal.objective_name][0]),
            "feasible": goal.is_feasible(values),
            "largest_violation": float(violations.max(initial=0)),
            "constraints": {name: values[name].tolist() for name in names},
        }

    def describe_design(self, values: Variables) -> dict[str, Any]:
        """Return one design with its objective and its constraints."""
        return {"design": self._list_design(values)} | self.describe(values)

    def describe_refinement(self, refinement: Refinement) -> dict[str, Any]:
        """Return the cost and the history of a refinement."""
        steps, true_model = refinement.steps, refinement.true_model
        known = true_model.evaluations[: refinement.n_earlier]
        return {
            "max_simulations": refinement.max_simulations,
            "n_simulations": len(steps),
            "n_failed": sum(bool(evaluation.error) for _, evaluation in steps),
            "n_reused": true_model.n_reused,
            "converged": refinement.has_converged,
            "history": self._list_steps(steps, known),
        }

    def tabulate_steps(
        self, steps: Sequence[tuple[Proposal, Evaluation]]
    ) -> TableColumns:
        """Return each step of a refinement with its true and predicted outputs."""
        proposals, evaluations = zip(*steps, strict=True)
        predicted = {
            name: np.array([proposal.predicted[name] for proposal in proposals])
            for name in self._goal.output_names
        }
        variables = self._box.split(np.array([p.design for p in proposals]))
        for name, rows in predicted.items():
            gap = np.full(rows.shape[1], np.nan)
            variables[name] = np.array([e.values.get(name, gap) for e in evaluations])
        columns = {
            "simulation": np.arange(1, len(steps) + 1),
            "kind": np.array([proposal.kind for proposal in proposals], dtype=object),
            **to_columns({f"predicted_{n}": rows for n, rows in predicted.items()}),
            "error": np.array([e.error for e in evaluations], dtype=object),
        }
        return add_columns(to_columns(variables), columns)

    def _list_steps(
        self, steps: Sequence[tuple[Proposal, Evaluation]], known: Sequence[Evaluation]
    ) -> list[dict[str, Any]]:
        """Return the history of a refinement, given what was known before it."""
        goal = self._goal
        outputs = [self.describe(e.values) for e in list_successes(known)]
        costs = [goal.sign * item["objective"] for item in outputs if item["feasible"]]
        least, rows = min(costs, default=np.inf), []
        for number, (proposal, evaluation) in enumerate(steps, start=1):
            true = None if evaluation.error else self.describe(evaluation.values)
            if true and true["feasible"]:
                least = min(least, goal.sign * true["objective"])
            rows.append(
                {
                    "simulation": number,
                    "kind": proposal.kind,
                    "design": self._list_design(evaluation.values),
                    "predicted": self.describe(proposal.predicted),
                    "true": true,
                    "error": evaluation.error or None,
                    "best_objective": goal.sign * least if least < np.inf else None,
                }
            )
        return rows

    def tabulate(self, evaluations: Sequence[Evaluation], box: Box) -> TableColumns:
        """Return the design, the objective and the worst violation of evaluations."""
        gap = {"objective": np.nan, "largest_violation": np.nan}
        rows = [gap if e.error else self.describe(e.values) for e in evaluations]
        violations = [row["largest_violation"] for row in rows]
        designs = np.reshape([e.design for e in evaluations], (-1, len(box.widths)))
        columns = {
            "iteration": np.arange(1, len(rows) + 1),
            "objective": np.array([row["objective"] for row in rows]),
            "violation": np.maximum(violations, [e.inconsistency for e in evaluations]),
        }
        return add_columns(to_columns(box.split(designs)), columns)

    def _list_design(self, values: Variables) -> dict[str, list[float]]:
        return {name: values[name].tolist() for name in self._box.start}

    def _list_constraints(self, values: Variables) -> list[dict[str, Any]]:
        goal, rows = self._goal, []
        for constraint, excesses, size, tolerance in zip(
            goal.constraints,
            goal.compute_excesses(values),
            goal.sizes,
            goal.tolerances,
            strict=True,
        ):
            name, excess = constraint.output_name, float(excesses.max())
            margin = float(max(_ACTIVE * size, tolerance))
            relation = ">=" if constraint.positive else "<="
            rows.append(
                {
                    "output_name": name,
                    "relation": "=" if constraint.constraint_type == "eq" else relation,
                    "limit": constraint.value,
                    "value": values[name].tolist(),
                    "violation": max(excess, 0),
                    "tolerance": float(tolerance),
                    "satisfied": bool(excess <= tolerance),
                    "active": bool(abs(excess) <= margin),
                    "active_within": margin,
                }
            )
        return rows

    def _list_active_bounds(self, values: Variables) -> list[dict[str, Any]]:
        box = self._box
        design = box.join(values)
        names = to_columns(box.split(design[None]))
        return [
            {"name": name, "side": side, "bound": float(bounds[position])}
            for position, name in enumerate(names)
            for side, bounds in (("lower", box.lower), ("upper", box.upper))
            if abs(design - bounds)[position] <= _ACTIVE * box.widths[position]
        ]

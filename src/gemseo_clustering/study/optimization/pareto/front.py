"""A front as the results give it: its table, its summary and its pictures."""

from __future__ import annotations

from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.output.descriptions import summarize_rule
from gemseo_clustering.study.output.front_figures import plot_designs, plot_front
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.samples import add_columns, to_columns

if TYPE_CHECKING:
    from gemseo_clustering.description.records import Cluster
    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Evaluation, Goal
    from gemseo_clustering.study.optimization.pareto.families import Families
    from gemseo_clustering.study.samples import TableColumns


class Front:
    """The points of a front, each simulated or predicted, in their families."""

    representatives: list[Evaluation]

    def __init__(
        self,
        goal: Goal,
        box: Box,
        points: list[Evaluation],
        is_verified: Array,
        families: Families,
    ) -> None:
        self._goal, self._box, self._is_verified = goal, box, is_verified
        designs = np.array([box.join(point.values) for point in points])
        self._labels, self._clusters = families.describe(designs, is_verified)
        self._rows = [cluster.representative for cluster in self._clusters]
        self.representatives = [points[row] for row in self._rows]
        self._designs, self._outputs = box.split(designs), goal.stack(points)
        self._objectives = to_columns(
            {n: self._outputs[n] for n in goal.objective_names}
        )
        columns = to_columns(self._designs).items()
        self._varying = dict(compress(columns, families.find_varying(designs)))

    def report(self) -> StepResult:
        """Return the summary, ``pareto.csv`` and the pictures."""
        goal, is_verified = self._goal, self._is_verified
        sizes = [self._outputs[name].shape[1] for name in goal.objective_names]
        is_maximized = (np.repeat(goal.signs, sizes) < 0).tolist()
        summary = {
            "status": "verified" if is_verified[self._rows].all() else "unverified",
            "feasible": True,
            **dict.fromkeys(["objective", "design", "true", "predicted", "error"]),
            "objective_name": [*self._objectives],
            "maximize_objective": is_maximized,
            "front": {
                "n_points": len(is_verified),
                "n_verified": int(is_verified.sum()),
                "ranges": _measure_ranges(self._objectives, slice(None)),
                "families": [*map(self._describe, self._clusters)],
            },
        }
        is_representative = np.isin(range(len(is_verified)), self._rows)
        marks = {
            "cluster": self._labels,
            "representative": is_representative,
            "verified": is_verified,
        }
        table = add_columns(to_columns(self._designs | self._outputs), marks)
        figures = {
            "The Pareto front": plot_front(self._objectives, is_maximized, marks)
        }
        if self._varying:
            first = next(iter(self._objectives.items()))
            caption = "The design variables that change along the front"
            figures[caption] = plot_designs(self._varying, first, marks)
        return StepResult(summary, {"pareto": table}, figures=figures)

    def _describe(self, cluster: Cluster) -> dict[str, Any]:
        row, is_member = cluster.representative, self._labels == cluster.label
        columns = to_columns(self._designs) | self._objectives
        names = [constraint.output_name for constraint in self._goal.constraints]
        return {
            "cluster": cluster.label,
            "size": cluster.size,
            "rule": summarize_rule(cluster.rule),
            "ranges": _measure_ranges(columns, is_member),
            "representative": {
                "row": row + 1,
                "verified": bool(self._is_verified[row]),
                "design": {
                    n: value[row].tolist() for n, value in self._designs.items()
                },
                "objectives": {n: float(c[row]) for n, c in self._objectives.items()},
                "constraints": {n: self._outputs[n][row].tolist() for n in names},
            },
        }


def _measure_ranges(columns: TableColumns, rows: Any) -> dict[str, list[float]]:
    return {n: [float(c[rows].min()), float(c[rows].max())] for n, c in columns.items()}

"""One number by which a refinement compares designs, feasible or not."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.optimization.goal import Evaluation, Goal, list_successes

if TYPE_CHECKING:
    from collections.abc import Iterable

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.samples import Variables

_LEAST_GAIN = 1e-4
"""The relative gain in cost that is worth a simulation."""

_RESTORATION = 0.9
"""The share of the violations that a step towards feasibility may leave."""


class Merit:
    """The cost plus an exact penalty on the violations, in units of cost."""

    penalty = 2.0
    """The weight of the violations against the cost, each over its spread."""

    def __init__(self, goal: Goal, typical: Variables) -> None:
        """Scale the outputs by their spread over some designs; NaN is ignored."""
        self._goal = goal
        names = [goal.objective_name, *(c.output_name for c in goal.constraints)]
        self._cost_spread, *self._spreads = (
            _measure_spread(typical.get(name, np.empty((0, 1)))) for name in names
        )

    def compute(self, values: Variables) -> Any:
        """Return the merit of one design or several; less is better."""
        weight = self.penalty * self._cost_spread
        return self._goal.compute_cost(values) + weight * self._sum_violations(values)

    def find_best(self, evaluations: Iterable[Evaluation]) -> Evaluation | None:
        """Return the evaluation of least merit, which may be slightly infeasible."""
        if not (successes := list_successes(evaluations)):
            return None
        return successes[self.compute(self._goal.stack(successes)).argmin()]

    def find_least_gain(self, values: Variables) -> float:
        """Return the gain that is worth a simulation, even if the cost is near 0."""
        cost, spread = abs(self._goal.compute_cost(values)), self._cost_spread
        return _LEAST_GAIN * np.clip(cost, spread / 100, spread * 10)

    def approve(self, old: Variables, new: Variables) -> bool:
        """Tell whether a step is worth a simulation, and make feasibility worth it."""
        if not self.restores(old, new):
            return self.compute(old) - self.compute(new) > self.find_least_gain(old)
        self.prefer(new, old)
        return True

    def restores(self, old: Variables, new: Variables) -> bool:
        """Tell whether a step from an infeasible design lessens the violations."""
        before, after = self._sum_violations(old), self._sum_violations(new)
        return not self._goal.is_feasible(old) and after <= _RESTORATION * before

    def prefer(self, better: Variables, worse: Variables) -> None:
        """Raise the penalty so that a design beats one that has more violations."""
        # A penalty is exact only if it outweighs the price of feasibility.
        price = self._goal.compute_cost(better) - self._goal.compute_cost(worse)
        price /= self._sum_violations(worse) - self._sum_violations(better)
        self.penalty = max(self.penalty, 2 * price / self._cost_spread)

    def _sum_violations(self, values: Variables) -> Any:
        return (self._goal.compute_violations(values) / self._spreads).sum(axis=-1)


def _measure_spread(rows: Array) -> float:
    """Return the median absolute deviation of the component that varies most."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        return 1
    gaps = abs(rows - np.median(rows, axis=0))
    return np.median(gaps, axis=0).max() or gaps.max() or 1

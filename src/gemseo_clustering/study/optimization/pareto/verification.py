"""The simulations that check and amend a front found on surrogates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.optimization.pareto.dominance import (
    dominates,
    is_valid,
    keep_front,
    pick_apart,
    stack_costs,
)
from gemseo_clustering.study.optimization.pareto.subproblem import Subproblem
from gemseo_clustering.study.optimization.refinement.proposals import Kind, Proposal
from gemseo_clustering.study.optimization.surrogates.surrogate_model import (
    SurrogateModel,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.pareto.families import Families
    from gemseo_clustering.study.optimization.pareto.subproblem import Scale
    from gemseo_clustering.study.optimization.scenario import ScenarioBuilder
    from gemseo_clustering.study.optimization.surrogates.screening import Part
    from gemseo_clustering.study.optimization.surrogates.surrogate import Surrogate
    from gemseo_clustering.study.optimization.true_model import TrueModel
    from gemseo_clustering.study.samples import Variables
    from gemseo_clustering.study.simulation.remote_discipline import RemoteDiscipline

ACCURACY = 0.01
"""The error that ends a refinement, over the front's range or a constraint's size."""

_MAX_REPAIRS = 3
"""The simulations that may replace one that has failed or breaks a constraint."""

_SAME = 1e-7
"""The relative distance under which two designs are the same."""


class Verification:
    """A budget of simulations, all of which the surrogates learn."""

    steps: list[tuple[Proposal, Evaluation]]
    """Each design that was chosen, with its simulation."""

    checks: list[tuple[Evaluation, Evaluation]]
    """The predicted points of the last front that were simulated, with the results."""

    def __init__(
        self,
        builder: ScenarioBuilder,
        true_model: TrueModel,
        surrogates: Sequence[Surrogate],
        others: Sequence[RemoteDiscipline],
    ) -> None:
        self._builder, self._goal = builder, builder.goal
        self.true_model, self._box = true_model, true_model.box
        self._surrogates, self._others = surrogates, others
        self.max_simulations = builder.find_budget(len(self._box.widths))
        self.steps, self.checks = [], []
        self._repairs: list[Evaluation] = []

    @property
    def room(self) -> int:
        """The number of simulations that are left."""
        return self.max_simulations - len(self.steps)

    def simulate(
        self, points: Sequence[Evaluation], kind: Kind = "global"
    ) -> list[tuple[Evaluation, Evaluation]]:
        """Simulate what the budget allows of some points; pair each with its result."""
        proposals: list[Proposal] = []
        for point in points:
            design = self._box.join(point.values)
            is_new = not self._find_simulation(point) and all(
                self._box.measure_distances(p.design, design) > _SAME for p in proposals
            )
            if is_new and len(proposals) < self.room:
                proposals.append(Proposal(kind, design, point.values))
        results = self.true_model.simulate([p.design for p in proposals])
        for proposal, result in zip(proposals, results, strict=True):
            self.steps.append((proposal, result))
            for surrogate in self._surrogates:
                surrogate.add(proposal.predicted | result.values, bool(result.error))
        return [(p, found) for p in points if (found := self._find_simulation(p))]

    def check(self, front: Sequence[Evaluation], families: Families) -> None:
        """Simulate the representatives of a front and, if room is left, its ends."""
        self.checks = self.simulate([front[row] for row in families.representatives])
        ends = {*stack_costs(self._goal, front).argmin(axis=0)}
        ends -= {*families.representatives}
        # The representatives come first, and each may need a repair.
        if self.room >= len(ends) + len(families.representatives):
            self.checks += self.simulate([front[row] for row in sorted(ends)])

    def measure_error(self, scale: Scale) -> float | None:
        """Return the worst scaled error of the costs at the checks that succeeded."""
        pairs = ((p.values, e) for p, e in self.checks if not e.error)
        return max((self._compare(*pair, scale) for pair in pairs), default=None)

    def is_accurate(self, scale: Scale) -> bool:
        """Tell whether the checks have borne the surrogates out."""
        if (error := self.measure_error(scale)) is None or error > ACCURACY:
            return False
        goal = self._goal
        return all(
            not e.error
            and (goal.compute_violations(e.values) <= ACCURACY * goal.sizes).all()
            for _, e in self.checks
        )

    def spread(self, front: Sequence[Evaluation], count: int) -> None:
        """Simulate the points of a front that are farthest from all simulations."""
        self.simulate(self._pick_apart(front, self.true_model.evaluations, count))

    def repair(
        self, front: Sequence[Evaluation], families: Families, scale: Scale
    ) -> None:
        """Follow each check that is not valid by simulations that may be."""
        labels = families.label(self._join(front))
        pending = self.checks
        for _ in range(_MAX_REPAIRS):
            if not self.room:
                return
            points = []
            for _, result in pending:
                if result.error:
                    label = families.label(result.design[None])[0]
                    members = [front[row] for row in np.flatnonzero(labels == label)]
                    failures = [e for e in self.true_model.evaluations if e.error]
                    points += self._pick_apart(members, failures, 1)
                elif not is_valid(self._goal, result):
                    points += filter(None, [self._restore(result, scale)])
            pending = self.simulate(points, "local")
            self._repairs += [result for _, result in pending]

    def amend(
        self, front: Sequence[Evaluation], scale: Scale
    ) -> tuple[list[Evaluation], Array]:
        """Return a front with the simulations in it, and the mask of those.

        A prediction gives way to a simulation that dominates it, and to a check that
        it dominates, since that one has shown the surrogates to be optimistic there.
        """
        goal = self._goal
        simulated = keep_front(goal, self.true_model.evaluations)
        foreseen = stack_costs(goal, front)
        true = stack_costs(goal, simulated).reshape(-1, foreseen.shape[1])
        checked = [*(result for _, result in self.checks), *self._repairs]
        checked = [e for e in checked if is_valid(goal, e)]
        limits = stack_costs(goal, checked).reshape(-1, foreseen.shape[1])
        is_no_worse: Any = (true[:, None] <= limits).all(axis=2)
        is_check = is_no_worse.any(axis=1)
        wins, losses = dominates(true, foreseen), dominates(foreseen, true).T
        stays = ~(wins | losses & is_check[:, None]).any(axis=0)
        stays &= [not self._find_simulation(point) for point in front]
        # Any other simulation that falls between two points may be far from the front.
        confirmed = [
            id(e)
            for proposal, e in self.steps
            if not e.error and self._compare(proposal.predicted, e, scale) <= ACCURACY
        ]
        is_step = np.isin([*map(id, simulated)], confirmed)
        enters = (is_check | is_step | wins.any(axis=1)) & ~(losses & stays).any(axis=1)

        points, costs = [*front, *simulated], np.vstack([foreseen, true])
        rows = np.lexsort(costs.T[::-1])
        rows = rows[np.r_[stays, enters][rows]]
        return [points[row] for row in rows], rows >= len(front)

    def _compare(self, predicted: Variables, result: Evaluation, scale: Scale) -> float:
        compute = self._goal.compute_costs
        gaps = (compute(predicted) - compute(result.values)) / scale.ranges
        return float(abs(gaps).max())

    def _join(self, points: Sequence[Evaluation]) -> Array:
        designs = [self._box.join(point.values) for point in points]
        return np.reshape(designs, (-1, len(self._box.widths)))

    def _find_simulation(self, point: Evaluation) -> Evaluation | None:
        known = self.true_model.evaluations
        designs = np.reshape([e.design for e in known], (-1, len(self._box.widths)))
        distances = self._box.measure_distances(designs, self._box.join(point.values))
        return known[distances.argmin()] if (distances <= _SAME).any() else None

    def _pick_apart(
        self, points: Sequence[Evaluation], known: Sequence[Evaluation], count: int
    ) -> list[Evaluation]:
        widths = self._box.widths
        rows = pick_apart(
            self._join(points) / widths, self._join(known) / widths, count
        )
        return [points[row] for row in rows]

    def _restore(self, result: Evaluation, scale: Scale) -> Evaluation | None:
        """Return a feasible design near a simulation, on surrogates exact there."""
        stand_ins = [s.fit_locally(result.values) for s in self._surrogates]
        disciplines: list[Part] = [*self._others, *stand_ins]
        search = SurrogateModel(self._builder, disciplines, self._box, True).search
        functions = search.functions
        start = functions.box.join(result.values)
        if functions.evaluate(start)[0].error:
            return None
        # With no cost, an optimiser takes the shortest way to the constraints.
        subproblem = Subproblem(functions, scale, 0 * scale.ranges)
        return subproblem.solve(search, self._goal, start)

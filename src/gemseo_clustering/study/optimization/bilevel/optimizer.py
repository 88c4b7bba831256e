"""The optimum of a bi-level scenario, verified and refined on the true model.

Only a solution of both levels may be the result. So no sample is a candidate, and a
refinement does not explore: a design that the system prefers may be one that a
sub-scenario would leave.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gemseo_clustering.study.optimization.goal import list_successes
from gemseo_clustering.study.optimization.optimizer import Optimizer
from gemseo_clustering.study.optimization.refinement.loop import Refinement
from gemseo_clustering.study.optimization.refinement.proposals import Proposal
from gemseo_clustering.study.optimization.surrogates.surrogate_model import (
    SurrogateModel,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.study.optimization.bilevel.builder import BiLevelBuilder
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.surrogates.screening import Part
    from gemseo_clustering.study.optimization.true_model import TrueModel
    from gemseo_clustering.study.output.step_result import StepResult
    from gemseo_clustering.study.samples import SampleTable

_FIRST_RADIUS = 0.25
"""The half-width of the trust region, as a share of the ranges."""

_LEAST_MOVE = 1e-3
"""The relative move of a feasible design that is worth a simulation."""

_LEAST_GAIN = 1e-5
"""The relative change in its cost that is."""


class BiLevelRefinement(Refinement):
    """Each step solves both levels on surrogates that are exact at the last one."""

    _builder: BiLevelBuilder

    def _propose(self, size: int) -> list[Proposal]:
        if not self.steps and self._first_proposals:
            return [*self._first_proposals]
        box, goal, evaluations = self._box, self._goal, self.true_model.evaluations
        if not (successes := list_successes(evaluations)):
            return self._solve_globally()

        centre = successes[-1]
        radius = _FIRST_RADIUS
        for number, evaluation in enumerate(evaluations, start=1):
            is_gain = goal.find_best(evaluations[:number]) is evaluation
            radius = min(2 * radius, _FIRST_RADIUS) if is_gain else radius / 4
        builder = self._builder.restrict(
            box.shrink(centre.design, radius), centre.design
        )
        stand_ins = [s.fit_locally(centre.values, True) for s in self._surrogates]
        disciplines: list[Part] = [*self._others, *stand_ins]
        if not (best := SurrogateModel(builder, disciplines, box, True).search.run({})):
            self.is_stuck = True
            return []

        design = box.join(best.values)
        move = box.measure_distances(design, centre.design)
        cost = goal.compute_cost(centre.values)
        is_small = abs(goal.compute_cost(best.values) - cost) < _LEAST_GAIN * abs(cost)
        if goal.is_feasible(centre.values) and (move < _LEAST_MOVE or is_small):
            return []
        return self._keep_new(Proposal("local", design, best.values, radius))

    def _solve_globally(self) -> list[Proposal]:
        """Propose the optimum of surrogates that have learnt where it failed."""
        model = self._assemble([s.fit_globally() for s in self._surrogates])
        if not (best := model.search.run({})):
            self.is_stuck = True
            return []
        return self._keep_new(
            Proposal("global", self._box.join(best.values), best.values)
        )

    def _keep_new(self, proposal: Proposal) -> list[Proposal]:
        designs = (evaluation.design for evaluation in self.true_model.evaluations)
        return [proposal] * all((design != proposal.design).any() for design in designs)


class BiLevelOptimizer(Optimizer):
    """One run of a scenario that has sub-scenarios."""

    refinement_class = BiLevelRefinement

    def run(self, tables: Sequence[SampleTable]) -> StepResult:
        """Return the result of the scenario, which owes nothing to the samples."""
        return super().run([])

    def _refine(
        self,
        true_model: TrueModel,
        optimum: Evaluation | None,
        sample: Evaluation | None,
    ) -> Refinement:
        refinement = super()._refine(true_model, optimum, sample)
        earlier = list_successes(true_model.evaluations)
        if (
            refinement.has_converged
            and earlier
            and self._goal.is_feasible(earlier[-1].values)
        ):
            # An earlier step may look better only because it solved the levels worse.
            failures = [e for e in true_model.evaluations if e.error]
            true_model.evaluations = [*failures, earlier[-1]]
        return refinement

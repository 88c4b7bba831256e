"""Refinement: optimise the surrogates, simulate the result, learn it, and repeat.

Local steps refit the surrogates around the best simulated design and optimise them in
a trust region. The other steps look for the greatest expected improvement, around that
region or over the whole space.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.goal import Evaluation
from gemseo_clustering.study.optimization.refinement.merit import Merit
from gemseo_clustering.study.optimization.refinement.planner import Planner
from gemseo_clustering.study.optimization.refinement.proposals import (
    Batch,
    Proposal,
    read_batches,
    write_batches,
)
from gemseo_clustering.study.optimization.refinement.trust_region import TrustRegion
from gemseo_clustering.study.optimization.surrogates.surrogate_model import (
    SurrogateModel,
)
from gemseo_clustering.study.progress import create_bar

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from gemseo_clustering.study.optimization.scenario import ScenarioBuilder
    from gemseo_clustering.study.optimization.surrogates.screening import Part
    from gemseo_clustering.study.optimization.surrogates.stand_in import StandIn
    from gemseo_clustering.study.optimization.surrogates.surrogate import Surrogate
    from gemseo_clustering.study.optimization.true_model import TrueModel
    from gemseo_clustering.study.simulation.remote_discipline import RemoteDiscipline

_PROGRESS = 10
"""How many least gains count as progress."""

_DISTRUST = 2
"""Simulations without progress, for each variable and three more, before the surrogates
are believed when they promise nothing."""

_PATIENCE = 6
"""Those, for each variable and one more, before the refinement ends in any case."""

_N_FORESEEN = 3
_FORESIGHT = 0.2
"""The surrogates are also believed once they have predicted this many explorations in a
row, each to within this share of how much worse than the best design it was."""


class Refinement:
    """The loop that spends true simulations on the optimum of the surrogates."""

    steps: list[tuple[Proposal, Evaluation]]
    """Each design that was chosen, with its simulation."""

    max_simulations = 0

    n_earlier: int
    """The number of the true model's evaluations that came before the steps."""

    has_converged = False
    """Whether the loop ended because no step promised a gain."""

    is_stuck = False
    """Whether it ended because the surrogates could not be optimised."""

    def __init__(
        self,
        builder: ScenarioBuilder,
        true_model: TrueModel,
        surrogates: Sequence[Surrogate],
        others: Sequence[RemoteDiscipline],
        first_proposals: Sequence[Proposal],
    ) -> None:
        """Prepare a refinement.

        Args:
            builder: What creates the scenarios.
            true_model: What simulates, with the designs that it already knows.
            surrogates: The surrogates, which learn every simulation.
            others: The true disciplines that the surrogates need beside them.
            first_proposals: The designs to simulate first.
        """
        self._builder, self._goal = builder, builder.goal
        self.n_earlier = len(true_model.evaluations)
        self.true_model, self._box = true_model, true_model.box
        self._surrogates, self._others = surrogates, others
        self._first_proposals = first_proposals
        self._region = TrustRegion(self._box)
        self._n_stalled = 0
        self.steps = []
        model = self._assemble([s.first_stand_in for s in surrogates])
        designs = model.draw(self._box, np.random.default_rng(0))
        self._merit = Merit(self._goal, model.screen.predict(self._box.split(designs)))
        self._milestones = self._find_leaders()
        """The leaders at the last progress."""

    def run(self, max_simulations: int, path: Path) -> None:
        """Refine until convergence or the end of the budget.

        Args:
            max_simulations: The budget, which counts the steps of earlier runs.
            path: The file of the proposals, each written before it is simulated.
        """
        self.max_simulations = max_simulations
        stored = [] if self.true_model.simulator.is_fresh else read_batches(path)
        if path.exists():
            write_batches(path, stored, "w")
        with create_bar(max_simulations) as bar:
            while (room := max_simulations - len(self.steps)) > 0:
                if stored:
                    proposals, self._merit.penalty = stored.pop(0)
                else:
                    if not (proposals := self._propose(room)):
                        self.has_converged = not self.is_stuck
                        return
                    write_batches(path, [Batch(proposals, self._merit.penalty)], "a")
                self._learn(proposals[:room])
                bar.update(len(proposals[:room]))

    def _assemble(self, stand_ins: Sequence[StandIn]) -> SurrogateModel:
        disciplines: list[Part] = [*self._others, *stand_ins]
        return SurrogateModel(self._builder, disciplines, self._box, is_rough=True)

    def _find_leaders(self) -> tuple[Evaluation | None, Evaluation | None]:
        """Return the centre of the trust region, and the best feasible design."""
        evaluations = self.true_model.evaluations
        best = self._goal.find_best(evaluations)
        is_feasible = best and self._goal.is_feasible(best.values)
        return self._merit.find_best(evaluations), best if is_feasible else None

    def _learn(self, proposals: list[Proposal]) -> None:
        """Simulate a batch, and give its results to the surrogates."""
        previous, previous_best = self._find_leaders()
        evaluations = self.true_model.simulate([p.design for p in proposals])
        for proposal, evaluation in zip(proposals, evaluations, strict=True):
            self.steps.append((proposal, evaluation))
            for surrogate in self._surrogates:
                # The couplings of a failure are unknown, but were predicted.
                values = proposal.predicted | evaluation.values
                surrogate.add(values, bool(evaluation.error))

        merit, leaders = self._merit, self._find_leaders()
        self._n_stalled += len(proposals)
        for old, new in zip(self._milestones, leaders, strict=True):
            if new and (
                not old
                or merit.compute(old.values) - merit.compute(new.values)
                > _PROGRESS * merit.find_least_gain(old.values)
            ):
                self._n_stalled, self._milestones = 0, leaders

        if previous and (centre := leaders[0]):
            if centre is not previous:
                self._region.widen(previous, centre)
            elif leaders[1] is previous_best:
                self._region.shrink(centre, self.steps[-len(proposals) :])

    def _propose(self, room: int) -> list[Proposal]:
        """Choose a batch of new designs; none means that nothing is left to gain."""
        best = self._find_leaders()[1]
        if best and self._n_stalled >= _PATIENCE * (len(self._box.widths) + 1):
            return []
        planner = self._create_planner()
        while best and planner.centre and planner.is_trapped():
            self._merit.prefer(best.values, planner.centre.values)
            planner = self._create_planner()
        size = min(room, self.true_model.simulator.settings.n_processes)
        return planner.propose(self._first_proposals, size, room)

    def _create_planner(self) -> Planner:
        centre, best = self._find_leaders()
        is_stalled = self._n_stalled > _DISTRUST * (len(self._box.widths) + 3)
        return Planner(
            self._assemble,
            self._surrogates,
            self._goal,
            self._merit,
            self._region,
            self.steps,
            self.true_model.evaluations,
            centre,
            best,
            is_believed=is_stalled or bool(best and self._has_foreseen(best)),
        )

    def _has_foreseen(self, best: Evaluation) -> bool:
        """Tell whether the last explorations turned out as poor as predicted."""
        merit = self._merit.compute
        far = [step for step in self.steps if step[0].kind == "exploration"]
        return len(far) >= _N_FORESEEN and all(
            not e.error
            and abs(merit(p.predicted) - merit(e.values))
            < _FORESIGHT * (merit(e.values) - merit(best.values))
            for p, e in far[-_N_FORESEEN:]
        )

"""Refinement: optimise the surrogates, simulate the result, learn it, and repeat.

Local steps refit the surrogates around the best simulated design and optimise them in
a trust region (Alexandrov, Dennis, Lewis and Torczon, 1998). The other steps look for
the greatest expected improvement, around that region or over the whole space.
"""

from __future__ import annotations

from functools import cache, partial
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.goal import Evaluation
from gemseo_clustering.study.optimization.infill import exploit, explore, poll
from gemseo_clustering.study.optimization.merit import Merit
from gemseo_clustering.study.optimization.proposals import (
    Batch,
    Kind,
    Proposal,
    read_batches,
    write_batches,
)
from gemseo_clustering.study.optimization.surrogate_model import SurrogateModel
from gemseo_clustering.study.progress import create_bar

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from pathlib import Path

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.scenario import ScenarioBuilder
    from gemseo_clustering.study.optimization.screening import Part
    from gemseo_clustering.study.optimization.stand_in import StandIn
    from gemseo_clustering.study.optimization.surrogate import Surrogate
    from gemseo_clustering.study.optimization.true_model import TrueModel
    from gemseo_clustering.study.simulation.remote_discipline import RemoteDiscipline

_CYCLE: tuple[Kind, ...] = ("local", "exploration", "local", "local", "nearby", "local")
"""The kinds of step, in turn."""

_FALLBACKS: tuple[Kind, ...] = ("local", "poll", "exploration", "nearby")
"""The kinds to try, in order, when the one whose turn it is promises nothing."""

_RADIUS = 0.25
"""The first half-width of the trust region, as a share of the ranges."""

_LEAST_RADIUS = 0.01
_RESTART_RADIUS = 0.1
"""Under the first, a trust region is stuck on a crease, and opens to the second."""

_SHRINKAGE = 0.5
_FAILURE_SHRINKAGE = 0.7
"""Its factor after a step that gains nothing, and after one that fails."""

_PROGRESS = 10
"""How many least gains count as progress."""

_DISTRUST = 2
_PATIENCE = 6
"""Simulations without progress, by variable, before the surrogates are believed when
they promise nothing, and before the refinement ends whatever they promise."""

_SAME = 1e-7
"""The relative distance under which two designs are the same."""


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
        self._radius = _RADIUS
        self._n_stalled = self._n_lost = 0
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
        previous = self._find_leaders()[0]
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
            self._resize(previous, centre, self.steps[-len(proposals) :])

    def _resize(
        self,
        old: Evaluation,
        centre: Evaluation,
        batch: list[tuple[Proposal, Evaluation]],
    ) -> None:
        """Widen the trust region if its centre has moved, or else shrink it."""
        measure = partial(self._box.measure_distances, old.design)
        lengths = [min(p.radius, measure(p.design)) for p, _ in batch if p.radius]
        if centre is not old:
            self._radius = min(
                max(self._radius, 2 * measure(centre.design)), 2 * _RADIUS
            )
        elif lengths:
            self._n_lost += 1
            self._radius = max(min(lengths), self._radius / 4)
            has_failed = all(evaluation.error for _, evaluation in batch)
            self._radius *= _FAILURE_SHRINKAGE if has_failed else _SHRINKAGE
            if self._radius < _LEAST_RADIUS:
                self._radius = _RESTART_RADIUS

    def _propose(self, room: int) -> list[Proposal]:
        """Choose a batch of new designs; none means that nothing is left to gain."""
        centre, best = self._find_leaders()
        if best and self._n_stalled >= _PATIENCE * (len(self._box.widths) + 1):
            return []
        known = [evaluation.design for evaluation in self.true_model.evaluations]

        def keep_new(proposals: Iterable[Proposal]) -> Iterator[Proposal]:
            for proposal in proposals:
                designs = np.reshape(known, (-1, len(proposal.design)))
                if all(self._box.measure_distances(designs, proposal.design) > _SAME):
                    known.append(proposal.design)
                    yield proposal

        size = min(room, self.true_model.simulator.settings.n_processes)
        proposals = [*islice(keep_new(self._first_proposals), size)]
        generate = self._prepare_steps(centre, best, known)
        sources = {kind: keep_new(generate(kind)) for kind in _FALLBACKS}
        while len(proposals) < size:
            turn = _CYCLE[(len(self.steps) + len(proposals)) % len(_CYCLE)]
            offers = chain(*(sources[kind] for kind in (turn, *_FALLBACKS)))
            if not (new := next(offers, None)):
                break
            proposals.append(new)
            if new.kind == "poll":
                # Its steps need no refit between them.
                proposals += islice(sources["poll"], room - len(proposals))
        return proposals

    def _prepare_steps(
        self, centre: Evaluation | None, best: Evaluation | None, known: list[Array]
    ) -> Callable[[Kind], Iterator[Proposal]]:
        """Return what yields the steps of a kind, fitting models only when needed."""
        box, radius, surrogates = self._box, self._radius, self._surrogates
        cost = self._goal.compute_cost(best.values) if best else None
        gain = self._merit.find_least_gain(best.values) if best else 0
        is_believed = self._n_stalled > _DISTRUST * len(box.widths)
        may_explore = not best or any(
            s.first_stand_in.has_deviations for s in surrogates
        )

        @cache
        def fit_locally() -> SurrogateModel:
            assert centre
            return self._assemble(
                [s.fit_locally(centre.values, radius, self._n_lost) for s in surrogates]
            )

        def generate(kind: Kind) -> Iterator[Proposal]:
            if kind == "local" and centre:
                yield from exploit(fit_locally(), self._merit, centre, radius)
            elif kind == "poll" and centre:
                step = np.clip(radius, 2 * _LEAST_RADIUS, _RESTART_RADIUS)
                yield from poll(fit_locally(), centre.design, step, known)
            elif kind == "nearby" and centre and may_explore:
                near = box.shrink(centre.design, max(2 * radius, _RESTART_RADIUS / 2))
                yield from explore(kind, fit_locally(), near, cost, gain, known)
            elif kind == "exploration" and may_explore:
                model = self._assemble([s.fit_globally() for s in surrogates])
                yield from explore(kind, model, box, cost, gain * is_believed, known)

        return generate

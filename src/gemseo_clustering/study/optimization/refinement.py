"""Refinement: optimise the surrogates, simulate the result, learn it, and repeat.

Local steps refit the surrogates around the best simulated design and optimise them in
a trust region (Alexandrov, Dennis, Lewis and Torczon, 1998). Exploration steps look
over the whole space for the greatest expected improvement.
"""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.goal import Evaluation, list_successes
from gemseo_clustering.study.optimization.proposals import (
    Batch,
    Proposal,
    read_batches,
    write_batches,
)
from gemseo_clustering.study.optimization.surrogate_model import SurrogateModel
from gemseo_clustering.study.progress import create_bar

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from pathlib import Path

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.scenario import ScenarioBuilder
    from gemseo_clustering.study.optimization.screening import Part
    from gemseo_clustering.study.optimization.stand_in import StandIn
    from gemseo_clustering.study.optimization.surrogate import Surrogate
    from gemseo_clustering.study.optimization.true_model import TrueModel
    from gemseo_clustering.study.samples import Variables
    from gemseo_clustering.study.simulation.remote_discipline import RemoteDiscipline

_FIRST_RADIUS = 0.25
_LEAST_RADIUS = 1e-3
"""The half-widths of the trust region, as shares of the ranges."""

_PERIOD = 3
"""One step in this many explores."""

_FIRST_PENALTY = 3.0
"""The weight of the violations against the cost, each over its spread."""

_LEAST_GAIN = 1e-4
"""The relative gain in cost that is worth a simulation."""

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
        self._radius, self._penalty = _FIRST_RADIUS, _FIRST_PENALTY
        self._n_misses = 0
        self.steps = []
        self._measure_spreads()

    def run(self, max_simulations: int, path: Path) -> None:
        """Refine until convergence or the end of the budget.

        Args:
            max_simulations: The budget, which counts the steps of earlier runs.
            path: The file of the proposals, each written before it is simulated.
        """
        simulator = self.true_model.simulator
        self.max_simulations = max_simulations
        stored = [] if simulator.is_fresh else read_batches(path)
        if path.exists():
            write_batches(path, stored, "w")
        with create_bar(max_simulations) as bar:
            while (room := max_simulations - len(self.steps)) > 0:
                if stored:
                    proposals, self._penalty = stored.pop(0)
                else:
                    size = min(room, simulator.settings.n_processes)
                    if not (proposals := self._propose(size)):
                        self.has_converged = True
                        return
                    write_batches(path, [Batch(proposals, self._penalty)], "a")
                self._learn(proposals[:room])
                bar.update(len(proposals[:room]))

    def _assemble(self, stand_ins: Sequence[StandIn]) -> SurrogateModel:
        disciplines: list[Part] = [*self._others, *stand_ins]
        return SurrogateModel(self._builder, disciplines, self._box, is_rough=True)

    def _measure_spreads(self) -> None:
        """Measure how much the cost and each constraint vary across the space."""
        model = self._assemble([s.first_stand_in for s in self._surrogates])
        designs = model.draw(self._box, np.random.default_rng(0))
        values = model.screen.predict(self._box.split(designs))
        names = [c.output_name for c in self._goal.constraints]
        spreads = []
        for name in [self._goal.objective_name, *names]:
            rows = values.get(name, np.empty((0, 1)))
            rows = rows[np.isfinite(rows).all(axis=1)]
            gaps = abs(rows - np.median(rows, axis=0)) if len(rows) else np.ones((1, 1))
            spreads.append(np.median(gaps, axis=0).max() or gaps.max() or 1)
        self._cost_spread, *self._spreads = spreads

    def _compute_violation(self, values: Variables) -> Array:
        return (self._goal.compute_violations(values) / self._spreads).sum(axis=-1)

    def _compute_merit(self, values: Variables) -> Array:
        """Return the cost plus an exact penalty, in units of cost."""
        weight = self._penalty * self._cost_spread
        return self._goal.compute_cost(values) + weight * self._compute_violation(
            values
        )

    def _find_centre(self) -> Evaluation | None:
        """Return the simulation of least merit, which may be slightly infeasible."""
        if not (successes := list_successes(self.true_model.evaluations)):
            return None
        return successes[self._compute_merit(self._goal.stack(successes)).argmin()]

    def _find_least_gain(self, centre: Evaluation) -> float:
        """Return the gain in cost that is worth a simulation."""
        cost, spread = abs(self._goal.compute_cost(centre.values)), self._cost_spread
        return _LEAST_GAIN * np.clip(cost, 0.01 * spread, 10 * spread)

    def _learn(self, proposals: list[Proposal]) -> None:
        """Simulate a batch, and resize the trust region by what it gained."""
        centre = self._find_centre()
        evaluations = self.true_model.simulate([p.design for p in proposals])
        self.steps += zip(proposals, evaluations, strict=True)
        for proposal, evaluation in zip(proposals, evaluations, strict=True):
            for surrogate in self._surrogates:
                # The couplings of a failure are unknown, but were predicted.
                values = proposal.predicted | evaluation.values
                surrogate.add(values, bool(evaluation.error))
        if centre is None or (best := self._find_centre()) is None:
            return

        gain = self._compute_merit(centre.values) - self._compute_merit(best.values)
        self._n_misses += sum(p.kind == "exploration" for p in proposals)
        if gain > 10 * self._find_least_gain(centre):
            self._n_misses = 0
        lengths = [
            min(p.radius, self._box.measure_distances(p.design, centre.design))
            for p in proposals
            if p.kind == "local"
        ]
        if best is not centre:
            length = self._box.measure_distances(best.design, centre.design)
            self._radius = min(max(self._radius, 2 * length), 2 * _FIRST_RADIUS)
        elif lengths:
            self._radius = max(min(lengths), self._radius / 4) / 2

    def _propose(self, size: int) -> list[Proposal]:
        """Choose up to some new designs; none means that nothing is left to gain."""
        generator = np.random.default_rng(len(self.steps))
        known = [evaluation.design for evaluation in self.true_model.evaluations]

        def keep_new(proposals: Iterator[Proposal]) -> Iterator[Proposal]:
            for proposal in proposals:
                designs = np.reshape(known, (-1, len(proposal.design)))
                if (
                    self._box.measure_distances(designs, proposal.design) > _SAME
                ).all():
                    known.append(proposal.design)
                    yield proposal

        proposals = [*islice(keep_new(iter(self._first_proposals)), size)]
        local = keep_new(self._exploit(generator))
        distant = keep_new(self._explore(generator, known))
        for place in range(len(proposals), size):
            is_distant = (len(self.steps) + place) % _PERIOD == _PERIOD - 1
            first, second = (distant, local) if is_distant else (local, distant)
            if proposal := next(first, None) or next(second, None):
                proposals.append(proposal)
        return proposals

    def _exploit(self, generator: np.random.Generator) -> Iterator[Proposal]:
        """Yield the optima of local surrogates, in ever smaller trust regions."""
        if (centre := self._find_centre()) is None:
            return
        stand_ins = [s.fit_locally(centre.values, True) for s in self._surrogates]
        model, radius = self._assemble(stand_ins), self._radius
        is_feasible = self._goal.is_feasible(centre.values)
        while radius > _LEAST_RADIUS * (1 if is_feasible else 0.01):
            box = self._box.shrink(centre.design, radius)
            candidates = model.draw(box, generator)[:0]
            if (best := model.optimize([centre.values], box, candidates)) is None:
                return
            costs = [self._goal.compute_cost(e.values) for e in (centre, best)]
            violations = [self._compute_violation(e.values) for e in (centre, best)]
            if not is_feasible and violations[1] < 0.9 * violations[0]:
                # The penalty is exact only if it outweighs the cost of feasibility.
                price = (costs[1] - costs[0]) / (violations[0] - violations[1])
                self._penalty = max(self._penalty, 2 * price / self._cost_spread)
            elif self._compute_merit(centre.values) - self._compute_merit(
                best.values
            ) < self._find_least_gain(centre):
                return
            design = self._box.join(best.values)
            yield Proposal("local", design, best.values, radius)
            radius = min(radius, self._box.measure_distances(design, centre.design)) / 2

    def _explore(
        self, generator: np.random.Generator, known: list[Array]
    ) -> Iterator[Proposal]:
        """Yield the designs of greatest expected gain that are away from the known."""
        box, goal = self._box, self._goal
        best = goal.find_best(self.true_model.evaluations)
        has_feasible = best is not None and goal.is_feasible(best.values)
        if has_feasible and self._n_misses >= len(box.widths) + 3:
            return
        if has_feasible and not any(
            s.first_stand_in.has_deviations for s in self._surrogates
        ):
            return
        model = self._assemble([s.fit_globally() for s in self._surrogates])
        cost = goal.compute_cost(best.values) if best and has_feasible else None
        least = (
            np.log(self._find_least_gain(best)) if best and has_feasible else -np.inf
        )

        designs = model.draw(box, generator)
        ratings = model.screen.rate(goal, box.split(designs), cost)
        for scale in (0.15, 0.05):
            leaders = designs[np.argsort(-ratings)[: len(designs) // 50 + 1]]
            parents = generator.choice(leaders, model.screen.n_candidates // 2)
            moves = scale * box.widths * generator.standard_normal(parents.shape)
            children = box.project(parents + moves)
            designs = np.vstack([designs, children])
            ratings = np.r_[ratings, model.screen.rate(goal, box.split(children), cost)]

        n_seen = 0
        while True:
            for design in known[n_seen:]:
                distances = box.measure_distances(designs, design)
                ratings[distances < 0.05] = -np.inf
            n_seen = len(known)
            if ratings.max() <= least:
                return
            design = designs[ratings.argmax()]
            yield Proposal("exploration", design, model.predict(design))

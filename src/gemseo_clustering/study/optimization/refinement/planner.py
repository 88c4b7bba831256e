"""The choice of the next batch, between local steps and exploration."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.refinement.infill import (
    exploit,
    explore,
    poll,
)
from gemseo_clustering.study.optimization.refinement.proposals import Proposal
from gemseo_clustering.study.optimization.refinement.trust_region import (
    LARGEST_RADIUS,
    LEAST_RADIUS,
    RESTART_RADIUS,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from gemseo_clustering.study.optimization.goal import Evaluation, Goal
    from gemseo_clustering.study.optimization.refinement.merit import Merit
    from gemseo_clustering.study.optimization.refinement.proposals import Kind
    from gemseo_clustering.study.optimization.refinement.trust_region import TrustRegion
    from gemseo_clustering.study.optimization.surrogates.stand_in import StandIn
    from gemseo_clustering.study.optimization.surrogates.surrogate import Surrogate
    from gemseo_clustering.study.optimization.surrogates.surrogate_model import (
        SurrogateModel,
    )
    from gemseo_clustering.study.samples import Variables

_STREAK = 3
"""The local steps in a row after which a lost one gives a turn to a better promise."""

_POLISHING = 30
"""The promise, in least gains, under which that turn comes after each local step."""

_FAR: list[Kind] = ["exploration", "nearby"]
"""The kinds of step that take that turn, alternately."""

_SAME = 1e-7
"""The relative distance under which two designs are the same."""


@dataclass
class Planner:
    """What chooses one batch. It fits the surrogates only when a step needs them."""

    assemble: Callable[[Sequence[StandIn]], SurrogateModel]
    surrogates: Sequence[Surrogate]
    goal: Goal
    merit: Merit
    region: TrustRegion

    steps: Sequence[tuple[Proposal, Evaluation]]
    """The steps so far."""

    evaluations: Sequence[Evaluation]
    """All the simulations, in order."""

    centre: Evaluation | None
    """The centre of the trust region, unless every simulation has failed."""

    best: Evaluation | None
    """The best feasible design, if there is one."""

    is_believed: bool
    """Whether the surrogates are believed when they promise nothing far away."""

    def __post_init__(self) -> None:
        self._known = [evaluation.design for evaluation in self.evaluations]
        """The designs that were simulated, and those of the batch."""

    def propose(
        self, first: Iterable[Proposal], size: int, room: int
    ) -> list[Proposal]:
        """Return new designs to simulate; none means that nothing is left to gain.

        Args:
            first: The designs that come before any other, unless they are known.
            size: The number of designs that can be simulated at once.
            room: The number of simulations that are left.
        """
        first = (
            self._improve(p) if p.kind == "global" else p
            for p in first
            if p.kind != "global" or not self.steps
        )
        batch = [*islice(self._keep_new(first), size)]
        while len(batch) < size:
            kinds = [p.kind for p, _ in self.steps] + [p.kind for p in batch]
            if not (new := next(chain.from_iterable(self._rank_sources(kinds)), None)):
                break
            batch.append(new)
            if new.kind == "poll":
                # Its steps need no refit between them.
                batch += islice(self._keep_new(self._poll()), room - len(batch))
        return batch

    def is_trapped(self) -> bool:
        """Tell whether a feasible design is known, but no local step leads to one."""
        centre, best, restores = self.centre, self.best, self.merit.restores
        if not (centre and best and restores(centre.values, best.values)):
            return False
        first = self._local_steps[0]
        return not (first and restores(centre.values, first.predicted))

    def _rank_sources(self, kinds: list[Kind]) -> Iterator[Iterator[Proposal]]:
        """Yield the sources of the next step, by preference, after some kinds."""
        first, local = self._local_steps
        if first:
            promise = self._measure_promise(first)
            if self._is_time_to_explore(kinds, promise):
                turn = sum(kind in _FAR for kind in kinds) % len(_FAR)
                for kind in _FAR[turn:] + _FAR[:turn]:
                    yield self._explore(kind, max(promise, self._least_gain))
        yield local
        yield self._keep_new(self._poll())
        if not self._has_deviations and self.region.radius < LARGEST_RADIUS:
            # Nothing else would look past a small region, as to the next integers.
            yield self._keep_new(islice(self._exploit(LARGEST_RADIUS), 1))
        yield self._explore("exploration", self._least_gain * self.is_believed)
        yield self._explore("nearby", self._least_gain)

    def _measure_promise(self, step: Proposal) -> float:
        """Return what a step should gain on the best feasible design, if any."""
        compute = self.merit.compute
        return compute(self.best.values) - compute(step.predicted) if self.best else 0

    def _is_time_to_explore(self, kinds: list[Kind], promise: float) -> bool:
        streak = len([*takewhile("local".__eq__, reversed(kinds))])
        if promise < _POLISHING * self._least_gain:
            return streak > 0
        # Within a batch, the last step has yet to be simulated.
        latest = self.steps[-1][1] if 0 < len(kinds) == len(self.steps) else None
        has_gained = latest and (latest is self.centre or latest is self.best)
        return streak >= _STREAK and not has_gained

    @cached_property
    def _local_steps(self) -> tuple[Proposal | None, Iterator[Proposal]]:
        """The first local step, if one gains, and all those that are new."""
        steps = self._exploit(self.region.radius)
        first = next(steps, None)
        return first, self._keep_new(chain([first] if first else [], steps))

    def _exploit(self, radius: float) -> Iterator[Proposal]:
        if self.centre:
            model, errors = self._local_model, self._measure_last_errors()
            yield from exploit(
                model, self.merit, self.centre, radius, self._best_cost, errors
            )

    def _improve(self, proposal: Proposal) -> Proposal:
        """Look for the optimum of the first surrogates again, with their trends."""
        model = self._global_model
        starts = [e.values for e in [self.best] if e]
        candidates = model.draw(model.box, np.random.default_rng(0))
        found = model.optimize([proposal.predicted, *starts], model.box, candidates)
        if found is None:
            return proposal
        return Proposal("global", model.box.join(found.values), found.values)

    def _measure_last_errors(self) -> Variables:
        """Return the errors of the constrained outputs at the last local step."""
        names = [constraint.output_name for constraint in self.goal.constraints]
        for proposal, simulated in reversed(self.steps):
            if proposal.kind == "local" and not simulated.error:
                return {
                    n: abs(simulated.values[n] - proposal.predicted[n]) for n in names
                }
        return {}

    def _poll(self) -> Iterator[Proposal]:
        if self.centre and not (self._has_deviations and self._is_polled):
            step = np.clip(self.region.radius, 2 * LEAST_RADIUS, RESTART_RADIUS)
            yield from poll(self._local_model, self.centre, step, self._known)

    def _explore(self, kind: Kind, least_gain: float) -> Iterator[Proposal]:
        if self.best and not self._has_deviations:
            return
        if kind == "exploration":
            model = self._global_model
            box = model.box
        elif self.centre:
            model, radius = self._local_model, 2 * self.region.radius
            box = model.box.shrink(self.centre.design, max(radius, RESTART_RADIUS / 2))
        else:
            return
        steps = explore(kind, model, box, self._best_cost, least_gain, self._known)
        yield from self._keep_new(steps)

    def _keep_new(self, proposals: Iterable[Proposal]) -> Iterator[Proposal]:
        for proposal in proposals:
            designs = np.reshape(self._known, (-1, len(proposal.design)))
            if all(self.region.box.measure_distances(designs, proposal.design) > _SAME):
                self._known.append(proposal.design)
                yield proposal

    @cached_property
    def _local_model(self) -> SurrogateModel:
        assert self.centre
        where = self.centre.values, self.region.radius, self.region.n_lost
        return self.assemble([s.fit_locally(*where) for s in self.surrogates])

    @cached_property
    def _global_model(self) -> SurrogateModel:
        return self.assemble([s.fit_globally(is_wary=True) for s in self.surrogates])

    @property
    def _has_deviations(self) -> bool:
        return any(s.first_stand_in.has_deviations for s in self.surrogates)

    @property
    def _is_polled(self) -> bool:
        """Whether the steps have only polished the result since the last poll."""
        polls = [e for p, e in self.steps if p.kind == "poll"]
        if not (polls and self.best):
            return False
        earlier = takewhile(lambda e: e is not polls[-1], self.evaluations)
        old = self.goal.find_best(earlier)
        if not (old and self.goal.is_feasible(old.values)):
            return False
        gain = self.goal.compute_cost(old.values) - self._best_cost
        return gain < _POLISHING * self._least_gain

    @property
    def _best_cost(self) -> float | None:
        return self.goal.compute_cost(self.best.values) if self.best else None

    @property
    def _least_gain(self) -> float:
        return self.merit.find_least_gain(self.best.values) if self.best else 0

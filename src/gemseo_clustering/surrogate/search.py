"""The search for the best polynomial mixture with a given number of experts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.blend import count_smallest_regime
from gemseo_clustering.surrogate.candidates import Candidate, Regimes
from gemseo_clustering.surrogate.polynomials import count_terms
from gemseo_clustering.surrogate.refinement import refine
from gemseo_clustering.surrogate.samples import Samples

EXACT = 1e-12
"""The validation error below which there is nothing left to gain."""

_MAX_GATE_DEGREE = 5

_JOINT_HANDICAP = 1.1
"""Experts fitted together mean little apart, so they must be clearly better."""

by_error = attrgetter("error")


class _Run:
    """A sequence of candidates that is followed for as long as it is promising."""

    def __init__(
        self, steps: Iterator[Candidate], min_size: int, patience: int
    ) -> None:
        self.steps, self.min_size, self.patience = steps, min_size, patience
        self.best: Candidate | None = None
        self.error = self.record = np.inf
        self.stalls = 0

    def advance(self, n_steps: int) -> _Run:
        for candidate in islice(self.steps, n_steps):
            self.stalls = 0 if candidate.error < 0.97 * self.record else self.stalls + 1
            self.record = min(self.record, candidate.error)
            if (
                candidate.error < self.error
                and count_smallest_regime(candidate.weights) >= self.min_size
            ):
                self.best, self.error = candidate, candidate.error
            if self.stalls == self.patience or self.error < EXACT:
                self.steps = iter(())
                break
        return self


def _race(runs: Iterable[_Run], rounds: Sequence[tuple[int, int]]) -> list[Candidate]:
    """Advance runs, keeping fewer at each round of (runs, steps); best first."""
    runs = list(runs)
    for n_runs, n_steps in rounds:
        runs = sorted((run.advance(n_steps) for run in runs[:n_runs]), key=by_error)
    return [run.best for run in runs if run.best is not None]


@dataclass(frozen=True)
class Search:
    """What a mixture must satisfy."""

    min_size: int
    """The number of samples on which each expert must lead."""

    joint: bool
    """Whether the experts may be fitted together, rather than each on its regime."""

    def find(self, samples: Samples, starts: Iterable[Array]) -> Candidate | None:
        """Return the best mixture from some memberships, if one is large enough."""
        usable = [
            Regimes(samples, start)
            for start in _drop_twins(starts)
            if count_smallest_regime(start) >= self.min_size
        ]
        if not usable:
            return None
        degrees = _list_gate_degrees(samples, usable[0].memberships.shape[1])
        usual = degrees[:2][-1]
        firsts = {regimes: next(regimes.classify(usual, 0.01)) for regimes in usable}
        usable.sort(key=lambda regimes: firsts[regimes].error)

        tied = _race(
            (_Run(regimes.tie(), self.min_size, 2) for regimes in usable),
            [(A, 3), (2, 5)],
        )
        classified = self._classify(usable, degrees)
        apart = min([*classified, *tied], key=by_error, default=None)
        if not self.joint or (apart is not None and apart.error < EXACT):
            return apart

        gates = [candidate.gate for candidate in (*tied[:1], *classified[:1])]
        for rank, regimes in enumerate(usable[:B]):
            for degree in degrees[: 3 if rank < 2 else 2]:
                penalty = (1.0, 0.03)[(rank + degree) % 2]
                gates.append(next(regimes.classify(degree, penalty)).gate)
        joint = _race(
            (
                _Run(refine(samples, gate, self.min_size), self.min_size, 5)
                for gate in gates
            ),
            ROUNDS,
        )
        if joint and (apart is None or _JOINT_HANDICAP * joint[0].error < apart.error):
            return joint[0]
        return apart

    def refit(self, samples: Samples, candidate: Candidate) -> Candidate | None:
        """Fit a mixture again on other samples, if its regimes stay large enough."""
        if candidate.n_experts == 1:
            return Candidate.fit_one_expert(samples)
        runs = []
        memberships = candidate.relabel(samples)
        if count_smallest_regime(memberships) >= self.min_size:
            regimes = Regimes(samples, memberships)
            runs.append(_Run(regimes.classify(candidate.gate.degree), self.min_size, 1))
            runs.append(_Run(regimes.tie(), self.min_size, 2))
        if self.joint:
            runs.append(
                _Run(refine(samples, candidate.gate, self.min_size), self.min_size, 3)
            )
        return next(iter(_race(runs, [(3, 8)])), None)

    def _classify(self, usable: list[Regimes], degrees: range) -> list[Candidate]:
        """Find the best classifier, for the most promising regimes."""
        samples = usable[0].blend.samples
        best = []
        for regimes in usable[:2]:
            found = []
            for degree in degrees:
                run = _Run(regimes.classify(degree), self.min_size, 1).advance(6)
                if run.best is not None:
                    found.append(replace(run.best, error=run.error * 1.05**degree))
                if len(found) > 2 and min(found, key=by_error) is found[-3]:
                    break
            best += found
        best.sort(key=by_error)
        for _ in range(2 if best else 0):
            memberships = best[0].relabel(samples)
            if count_smallest_regime(memberships) < self.min_size:
                break
            degree = best[0].gate.degree
            run = _Run(
                Regimes(samples, memberships).classify(degree), self.min_size, 1
            ).advance(6)
            if run.error * 1.05**degree >= best[0].error:
                break
            best.insert(0, replace(run.best, error=run.error * 1.05**degree))
        return [replace(b, error=b.error / 1.05**b.gate.degree) for b in best[:1]]


A = 6
B = 4
ROUNDS = [(20, 4), (5, 8), (2, 40)]


def _drop_twins(starts: Iterable[Array]) -> Iterator[Array]:
    """Skip the memberships that nearly repeat earlier ones, in whatever order."""
    seen: list[Array] = []
    for start in starts:
        labels, n_regimes = start.argmax(axis=1), start.shape[1]
        overlaps = (
            np.bincount(labels * n_regimes + other, minlength=n_regimes**2)
            .reshape(n_regimes, -1)
            .max(axis=1)
            .sum()
            for other in seen
        )
        if all(overlap < 0.99 * len(labels) for overlap in overlaps):
            seen.append(labels)
            yield start


def _list_gate_degrees(samples: Samples, n_experts: int) -> range:
    """List the degrees that leave three samples for each coefficient of the gate."""
    degree = 1
    while degree < _MAX_GATE_DEGREE:
        size = (n_experts - 1) * count_terms(samples.dimension, degree + 1)
        if size > min(len(samples) / 3, 200):
            break
        degree += 1
    return range(1, degree + 1)

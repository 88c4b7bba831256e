"""The search for the best polynomial mixture with a given number of experts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil
from operator import attrgetter

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import harden
from gemseo_clustering.surrogate.polynomials import Polynomials, count_terms
from gemseo_clustering.surrogate.training.blend import count_smallest_regime
from gemseo_clustering.surrogate.training.candidates import Candidate, Regimes
from gemseo_clustering.surrogate.training.refinement import refine, regrow
from gemseo_clustering.surrogate.training.samples import Samples

EXACT = 1e-12
"""The validation error below which there is nothing left to gain."""

_MAX_GATE_DEGREE = 5
_MAX_GATE_SIZE = 200

_FULL_EFFORT_SIZE = 80
"""With more coefficients than this in the experts, fewer starts are followed."""

by_error = attrgetter("error")


class _Run:
    """A sequence of candidates, followed for as long as it gains."""

    leader: Candidate | None = None
    """The candidate of lowest error."""

    best: Candidate | None = None
    """The same, among those whose regimes are large enough."""

    def __init__(
        self, steps: Iterator[Candidate], min_size: int, patience: int
    ) -> None:
        self.steps, self.min_size, self.patience = steps, min_size, patience
        self.stalls = 0

    @property
    def error(self) -> float:
        return np.inf if self.leader is None else self.leader.error

    def advance(self, n_steps: int) -> _Run:
        for step in islice(self.steps, n_steps):
            candidate = step.charge_overshoot() if step.error < self.error else step
            self.stalls = 0 if candidate.error < 0.97 * self.error else self.stalls + 1
            self.leader = pick(self.leader, candidate)
            if count_smallest_regime(candidate.weights) >= self.min_size:
                self.best = pick(self.best, candidate)
            if self.stalls == self.patience or self.error < EXACT:
                self.steps = iter(())
                break
        return self


def _race(
    runs: list[_Run], n_steps: Sequence[int]
) -> tuple[Candidate | None, Candidate | None]:
    """Advance runs round by round, keeping the best third after each.

    Returns:
        The best candidate whose regimes are large enough, and the best of all.
    """
    best = None
    for count in n_steps:
        runs = sorted((run.advance(count) for run in runs), key=by_error)
        best = pick(best, *(run.best for run in runs))
        del runs[ceil(len(runs) / 3) :]
    return best, runs[0].leader if runs else None


def pick(*candidates: Candidate | None) -> Candidate | None:
    """Return the candidate of lowest error, if there is any."""
    return min(filter(None, candidates), key=by_error, default=None)


def scale_effort(count: int, samples: Samples, n_experts: int) -> int:
    """Lower a number of starts where each is costly."""
    size = n_experts * count_terms(samples.dimension, samples.degree)
    return ceil(count * min(_FULL_EFFORT_SIZE / size, 1))


@dataclass(frozen=True)
class Search:
    """A search among the mixtures that meet some conditions."""

    min_size: int
    """The number of samples on which each expert must lead."""

    joint: bool
    """Whether the experts may be fitted together, rather than each on its regime."""

    def find(
        self,
        samples: Samples,
        starts: Iterable[Array],
        smaller: Candidate | None = None,
    ) -> Candidate | None:
        """Return the best mixture, unless each has a regime that is too small.

        Args:
            samples: The samples.
            starts: Guesses of the memberships, shaped (samples, experts).
            smaller: A mixture with fewer experts, to grow from.
        """
        guesses = [
            Regimes(samples, start)
            for start in _drop_twins(starts)
            if count_smallest_regime(start) >= self.min_size
        ]
        if not guesses:
            return None
        n_experts = guesses[0].memberships.shape[1]
        degrees = _list_gate_degrees(samples, n_experts)
        usual = min(2, degrees[-1])
        guesses.sort(key=lambda guess: next(guess.classify(usual, 0.01)).error)

        promising = guesses[: scale_effort(8, samples, n_experts)]
        tied, tied_leader = _race([self._tie(guess) for guess in promising], (3, 5))
        classified = pick(*(self._classify(guess, degrees) for guess in guesses[:2]))
        if classified is not None:
            # The gate settles the samples that two experts fit alike.
            classified = pick(classified, self._reclassify(samples, classified))
        best = pick(classified, tied)
        if not self.joint or (best is not None and best.error < EXACT):
            return best

        # Sharp gates keep the regimes found; soft ones are the freest to move.
        gates = [found.gate for found in (tied_leader, classified) if found]
        if smaller is not None and smaller.n_experts > 1:
            gates.append(regrow(samples, smaller.gate, n_experts, self.min_size))
        soft_gates = (
            next(guess.classify(degree, (1.0, 0.03)[(rank + degree) % 2])).gate
            for rank, guess in enumerate(guesses[:4])
            for degree in degrees[: 3 if rank < 2 else 2]
        )
        gates += islice(soft_gates, max(scale_effort(12, samples, n_experts) - 2, 1))
        joint = self._fit_jointly(samples, gates, n_experts)
        if joint is None or pick(best, joint) is best:
            return best
        # The joint fit may have come upon the modes of a maximum that no start found.
        return pick(joint, self._tie(Regimes(samples, joint.weights)).advance(8).best)

    def refit(self, samples: Samples, candidate: Candidate) -> Candidate | None:
        """Fit a mixture again on other samples, if its regimes stay large enough."""
        if candidate.n_experts == 1:
            return Candidate.fit_one_expert(samples)
        same_gate = Candidate.fit_experts(samples, candidate.gate)
        if candidate.is_separate:
            same_gate = same_gate.separate()
            moved = self._reclassify(samples, candidate)
        else:
            moved = self._refine(samples, candidate.gate).advance(6).best
        is_valid = count_smallest_regime(same_gate.weights) >= self.min_size
        return pick(same_gate if is_valid else None, moved)

    def _fit_jointly(
        self, samples: Samples, gates: list[Polynomials], n_experts: int
    ) -> Candidate | None:
        """Race joint fits from some gates."""
        # A regime may shrink on the way to a good fit; it is mended afterwards.
        runs = [self._refine(samples, gate, guarded=False) for gate in gates]
        best, leader = _race(runs, (3, 6, scale_effort(40, samples, n_experts)))
        if leader is not None and pick(best, leader) is not best:
            gate = regrow(samples, leader.gate, n_experts, self.min_size)
            best = pick(best, self._refine(samples, gate).advance(20).best)
        return best

    def _classify(self, regimes: Regimes, degrees: range) -> Candidate | None:
        """Raise the degree of the classifier, until two in a row do no better."""
        best = None
        for degree in degrees:
            best = pick(best, self._sharpen(regimes, degree).advance(6).best)
            if best is not None and best.gate.degree == degree - 2:
                break
        return best

    def _reclassify(self, samples: Samples, candidate: Candidate) -> Candidate | None:
        memberships = candidate.relabel(samples)
        if count_smallest_regime(memberships) < self.min_size:
            return None
        regimes = Regimes(samples, memberships)
        return self._sharpen(regimes, candidate.gate.degree).advance(6).best

    def _sharpen(self, regimes: Regimes, degree: int) -> _Run:
        return _Run(regimes.classify(degree), self.min_size, patience=1)

    def _tie(self, regimes: Regimes) -> _Run:
        steps = regimes.tie() if self.joint else map(Candidate.separate, regimes.tie())
        return _Run(steps, self.min_size, patience=2)

    def _refine(
        self, samples: Samples, gate: Polynomials, guarded: bool = True
    ) -> _Run:
        steps = refine(samples, gate, self.min_size if guarded else 0)
        return _Run(steps, self.min_size, patience=5)


def _drop_twins(starts: Iterable[Array]) -> Iterator[Array]:
    """Skip the memberships that nearly repeat earlier ones, in whatever order."""
    seen: list[Array] = []
    for start in starts:
        members = harden(start)
        overlaps = [(members.T @ other).max(axis=1).sum() for other in seen]
        if max(overlaps, default=0) < 0.99 * len(start):
            seen.append(members)
            yield start


def _list_gate_degrees(samples: Samples, n_experts: int) -> range:
    """List the degrees that leave three samples for each coefficient of the gate."""
    room = min(len(samples) / 3, _MAX_GATE_SIZE) / (n_experts - 1)
    higher = range(2, _MAX_GATE_DEGREE + 1)
    return range(1, 2 + sum(count_terms(samples.dimension, d) <= room for d in higher))

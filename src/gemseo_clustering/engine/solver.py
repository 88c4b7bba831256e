"""The fixed-point loop that every algorithm runs."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.checks import check_above, check_not_negative

Step = Callable[[Array], tuple[Array, float]]
"""From a state to the next state, and the objective at the given one."""

_MEMORY = 8
"""The number of past moves from which L-BFGS estimates the curvature."""

_MIN_CURVATURE = 1e-4
"""The curvature under which a move tells nothing; the plain step assumes 1."""


@dataclass(frozen=True)
class Stopping:
    """When the loop ends, and what it keeps."""

    max_iter: int = 500

    epsilon: float = 1e-5
    """Converged once a step moves no component of the state further than this."""

    patience: int | None = None
    """Give up after this many iterations without a lower objective."""

    restore_best: bool = False
    """Whether to keep the iterate of lowest objective, rather than the last."""

    rounding: float = 1e-14
    """The relative error of a step, below which changes mean nothing."""

    def __post_init__(self) -> None:
        check_above(0, max_iter=self.max_iter, patience=self.patience)
        check_not_negative(epsilon=self.epsilon)


class Solution(NamedTuple):
    """The outcome of the loop."""

    state: Array
    objective: float
    converged: bool
    history: list[float]
    """The objective after each iteration."""


class _Iterate(NamedTuple):
    state: Array
    successor: Array
    objective: float


def solve(
    step: Step,
    start: Array,
    stopping: Stopping,
    project: Callable[[Array], Array] = lambda state: state,
    on_iteration: Callable[[int, Array, float], object] = lambda *_: None,
) -> Solution:
    """Iterate a step to its fixed point, with quasi-Newton acceleration.

    An extrapolation that raises the objective is replaced by the plain step, so the
    objective falls whenever the step makes it fall.

    Args:
        step: The map to iterate.
        start: The first state, of any shape.
        stopping: When to stop.
        project: What brings an extrapolated state back among the feasible ones.
        on_iteration: What to tell of each iteration's number, state and objective,
            the start being number 0.
    """

    def evaluate(state: Array) -> _Iterate:
        return _Iterate(state, *step(state))

    def improves(trial: _Iterate) -> bool:
        noise = stopping.rounding * abs(current.objective)
        return trial.objective <= current.objective + noise

    def advance() -> _Iterate:
        if len(recent) > 1:
            leap = _extrapolate(recent) - current.successor
            for length in (1, 0.25):
                trial = evaluate(project(current.successor + length * leap))
                if improves(trial):
                    return trial
            recent.clear()
            recent.append(current)
        trial = evaluate(current.successor)
        if not improves(trial):
            # The step does not descend here, so the objective could not judge a leap.
            recent.clear()
        return trial

    current = evaluate(start)
    on_iteration(0, current.state, current.objective)
    best = None
    recent = deque([current], maxlen=_MEMORY + 1)
    history: list[float] = []
    converged, stalled = False, 0
    while not (
        converged or len(history) >= stopping.max_iter or stalled == stopping.patience
    ):
        current = advance()
        recent.append(current)
        history.append(current.objective)
        if best is None or current.objective < best.objective:
            best, stalled = current, 0
        else:
            stalled += 1
        tolerance = stopping.epsilon + stopping.rounding * np.abs(current.state)
        converged = bool((np.abs(current.successor - current.state) <= tolerance).all())
        on_iteration(len(history), current.state, current.objective)
    kept = best if stopping.restore_best and best is not None else current
    return Solution(kept.state, kept.objective, converged, history)


def _extrapolate(recent: deque[_Iterate]) -> Array:
    """Return the L-BFGS iterate, the plain step standing for the negative gradient.

    This is the two-loop recursion of Nocedal (Mathematics of Computation 35:773, 1980).
    Anderson's method would be drawn to the saddles that abound in uniform data.
    """
    last = recent[-1]
    states = np.array([iterate.state.ravel() for iterate in recent])
    slopes = states - np.array([iterate.successor.ravel() for iterate in recent])
    moves, changes = states[1:] - states[:-1], slopes[1:] - slopes[:-1]
    curvatures = np.einsum("ij,ij->i", moves, changes)
    lengths = np.einsum("ij,ij->i", moves, moves)
    convex = np.flatnonzero(curvatures > _MIN_CURVATURE * lengths)
    if len(moves) - 1 not in convex:
        # On the way down from a saddle: speed up.
        return last.successor + 2 * moves[-1].reshape(last.state.shape)
    direction, shares = -slopes[-1], {}
    for i in convex[::-1]:
        shares[i] = moves[i] @ direction / curvatures[i]
        direction -= shares[i] * changes[i]
    direction *= curvatures[-1] / (changes[-1] @ changes[-1])
    for i in convex:
        direction += (shares[i] - changes[i] @ direction / curvatures[i]) * moves[i]
    return last.state + direction.reshape(last.state.shape)

"""The fixed-point loop that every algorithm runs."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array

Step = Callable[[Array], tuple[Array, float]]
"""From a state to the next state, and the objective at the given one."""

_MEMORY = 8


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
    """Iterate a step to its fixed point, with Anderson's acceleration.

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

    current = evaluate(start)
    on_iteration(0, current.state, current.objective)
    best = None
    recent = deque([current], maxlen=_MEMORY + 1)
    history: list[float] = []
    converged, stalled = False, 0
    while not (
        converged or len(history) >= stopping.max_iter or stalled == stopping.patience
    ):
        noise = stopping.rounding * abs(current.objective)
        trial = evaluate(project(_extrapolate(recent))) if len(recent) > 1 else None
        if trial is None or not trial.objective <= current.objective + noise:
            recent = deque([current], maxlen=_MEMORY + 1)
            trial = evaluate(current.successor)
        current = trial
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
    """Return the mix of recent steps that would leave the smallest residual."""
    successors = np.array([iterate.successor.ravel() for iterate in recent])
    residuals = successors - np.array([iterate.state.ravel() for iterate in recent])
    changes = np.diff(residuals, axis=0)
    mix = np.linalg.lstsq(changes.T, residuals[-1], rcond=1e-8)[0]
    state = successors[-1] - mix @ np.diff(successors, axis=0)
    return state.reshape(recent[-1].state.shape)

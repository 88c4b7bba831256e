"""Deciding, by simulating a few points again, whether stored results still hold.

No tracker sees all that a solver reads. Repeating a simulation finds a change from
any source, unless that change leaves the repeated points as they were.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from gemseo_clustering.study.simulation.journal import Point, Simulation

_NEGLIGIBLE = 1e-6
"""A difference that is ignored, as a share of the range of the stored output."""

_ROUND_OFF = 1e-12
"""A difference that is ignored, as a share of the value."""

_MAX_REPEATS = 5
"""The number of simulations of a point that measure a solver's scatter."""

_USUAL_DEVIATIONS = 3
"""The difference, in standard deviations, that needs no further repeat."""

_FALSE_ALARM_RATE = 1e-3
"""The probability of rejecting the samples of an unchanged solver with normal noise."""

_VARIABLE_TEXT = re.compile(r"\S*[/\\]\S*|(?<!status )(?<![\w.+-])[\w.+-]*\d[\w.+-]*")
"""The paths and the numbers in a message, except an exit status."""


def choose_check_points(stored: Sequence[Simulation]) -> list[Point]:
    """Return the first and the last points that were simulated.

    They enclose any change made during a run. Points with zeros among their inputs or
    outputs are passed over, since a zero hides a change of any factor.
    """

    def count_zeros(simulation: Simulation) -> int:
        parts = simulation.point, *simulation.outputs.values()
        return sum(part.count(0) for part in parts)

    half = len(stored) // 2
    halves = stored[:half], stored[half:][::-1]
    return [min(part, key=count_zeros).point for part in halves if part]


def find_difference(
    stored: dict[Point, Simulation],
    first: Sequence[Simulation],
    repeat: Callable[[], Sequence[Simulation]],
    output_names: Sequence[str],
) -> str:
    """Say how new simulations differ from stored ones, if beyond the solver's scatter.

    Equal values need no further simulation. Otherwise the points are repeated, and
    Student's t-test, with Bonferroni's correction, compares each stored value with
    the new ones. Their variance is pooled over the points.

    Args:
        stored: The stored successes.
        first: New simulations at a few of their points.
        repeat: What simulates these few points once more.
        output_names: The outputs to compare.
    """
    old = [stored[simulation.point] for simulation in first]
    sizes = [len(old[0].outputs[name]) for name in output_names]
    names = np.repeat(output_names, sizes)

    def has_usual_sizes(simulation: Simulation) -> bool:
        return [len(simulation.outputs[name]) for name in output_names] == sizes

    def stack(simulations: Sequence[Simulation]) -> np.ndarray:
        """Return the outputs, shaped (simulations, components)."""
        return np.array(
            [[v for n in output_names for v in s.outputs[n]] for s in simulations]
        )

    rounds: list[np.ndarray] = []
    for n_repeats in range(1, _MAX_REPEATS + 1):
        new = repeat() if rounds else first
        if failures := [simulation.error for simulation in new if simulation.error]:
            return f"a stored point now fails ({failures[0]})"
        if [s.outputs for s in new] == [s.outputs for s in old]:
            return ""
        if not all(map(has_usual_sizes, [*old, *new])):
            return "the size of an output changed"
        if not rounds:
            expected = stack(old)
            ranges = np.ptp(stack([*filter(has_usual_sizes, stored.values())]), axis=0)
            negligible = _NEGLIGIBLE * ranges + _ROUND_OFF * abs(expected)

        rounds.append(stack(new))
        means = np.mean(rounds, axis=0)
        excess = abs(means - expected) - negligible
        if n_repeats > 1:
            scatter = np.sqrt(np.var(rounds, axis=0, ddof=1).mean(axis=0))
            excess -= _count_deviations(n_repeats, *expected.shape) * scatter
        if (excess <= 0).all():
            return ""
        is_repeatable = np.ptp(rounds, axis=0).max(axis=0) == 0
        if n_repeats > 1 and (is_repeatable & (excess > 0)).any():
            break

    row, column = np.argwhere(excess > 0)[0]
    return (
        f"{names[column]} is now {means[row, column]:.8g} at a point where it was "
        f"{expected[row, column]:.8g}, so something that the disciplines use changed"
    )


def classify_failure(simulation: Simulation) -> str:
    """Return a text that is the same for simulations that failed in the same way."""
    last_line = simulation.log.rpartition("\n")[2]
    return _VARIABLE_TEXT.sub("#", f"{simulation.error} {last_line}")


def _count_deviations(n_repeats: int, n_points: int, n_components: int) -> float:
    """Return the standard deviations allowed between a value and a mean of repeats."""
    if n_repeats < _MAX_REPEATS:
        return _USUAL_DEVIATIONS
    tail = _FALSE_ALARM_RATE / (2 * n_points * n_components)
    return -stdtrit(n_points * (n_repeats - 1), tail) * np.sqrt(1 + 1 / n_repeats)

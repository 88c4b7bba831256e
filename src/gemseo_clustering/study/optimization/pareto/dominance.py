"""Comparisons between designs that have several costs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.goal import Evaluation, Goal

CONSISTENCY = 1e-6
"""The violation that is allowed of the constraints that are not the user's."""


def dominates(first: Array, second: Array, margin: float = 0) -> Any:
    """Tell which costs are no worse than others, and better in one by some margin.

    Args:
        first: Costs shaped (m, objectives).
        second: Costs shaped (n, objectives).
        margin: The gain that counts.

    Returns:
        A mask shaped (m, n).
    """
    gains = second - first[:, None]
    return (gains >= 0).all(axis=2) & (gains > margin).any(axis=2)


def find_nondominated(costs: Array) -> Array:
    """Return the rows that no other dominates or repeats, in order of the costs."""
    rows, kept = np.lexsort(costs.T[::-1]), []
    while rows.size:
        kept.append(rows[0])
        rows = rows[(costs[rows] < costs[rows[0]]).any(axis=1)]
    return np.array(kept, int)


def stack_costs(goal: Goal, evaluations: Sequence[Evaluation]) -> Array:
    """Return the costs of some successes, shaped (evaluations, objectives)."""
    return np.array([goal.compute_costs(e.values) for e in evaluations])


def is_valid(goal: Goal, evaluation: Evaluation) -> bool:
    """Tell whether an evaluation has succeeded and meets all the constraints."""
    is_sound = not evaluation.error and evaluation.inconsistency <= CONSISTENCY
    return is_sound and goal.is_feasible(evaluation.values)


def keep_front(goal: Goal, evaluations: Iterable[Evaluation]) -> list[Evaluation]:
    """Keep the valid evaluations that no other dominates, in order of the costs."""
    if not (valid := [e for e in evaluations if is_valid(goal, e)]):
        return []
    return [valid[row] for row in find_nondominated(stack_costs(goal, valid))]


def find_gaps(points: Array, width: float) -> Array:
    """Return the pairs of neighbours that are over some width apart, widest first.

    Two points are neighbours if no other is nearer to their middle (Gabriel's graph).
    """
    pairs = np.transpose(np.triu_indices(len(points), 1))
    first, second = points[pairs.T]
    lengths = np.linalg.norm(second - first, axis=1)
    is_empty = np.isclose(KDTree(points).query((first + second) / 2)[0], lengths / 2)
    rows = np.flatnonzero(is_empty & (lengths > width))
    return pairs[rows[np.argsort(-lengths[rows])]]


def pick_apart(points: Array, known: Array, count: int) -> list[int]:
    """Pick up to some rows, each the farthest from those known or already picked."""
    distances = cdist(points, known).min(axis=1, initial=np.inf)
    rows: list[int] = []
    while len(rows) < count and distances.max(initial=0) > 0:
        rows.append(row := int(distances.argmax()))
        distances = np.minimum(distances, cdist(points, points[[row]])[:, 0])
    return rows

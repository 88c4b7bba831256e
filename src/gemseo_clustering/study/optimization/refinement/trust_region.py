"""How far from the best design the local steps may go."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.refinement.proposals import Proposal

LARGEST_RADIUS = 0.5

LEAST_RADIUS = 0.01
RESTART_RADIUS = 0.1
"""Under the first, a trust region is stuck on a crease, and opens to the second."""

_SHRINKAGE = 0.5
_FAILURE_SHRINKAGE = 0.85
"""Its factor after a step that gains nothing, and after one that fails."""


class TrustRegion:
    """A box around the best design (Alexandrov, Dennis, Lewis and Torczon, 1998)."""

    radius = LARGEST_RADIUS / 2
    """Its half-width, as a share of the ranges."""

    n_lost = 0
    """The number of times that it has shrunk."""

    def __init__(self, box: Box) -> None:
        self.box = box

    def widen(self, old: Evaluation, new: Evaluation) -> None:
        """Make room for twice the move of the centre."""
        move = self.box.measure_distances(old.design, new.design)
        self.radius = min(max(self.radius, 2 * move), LARGEST_RADIUS)

    def shrink(
        self, centre: Evaluation, batch: Sequence[tuple[Proposal, Evaluation]]
    ) -> None:
        """Shrink after a batch that has gained nothing, if it had a local step."""
        lengths = [
            min(p.radius, self.box.measure_distances(p.design, centre.design))
            for p, _ in batch
            if p.radius
        ]
        if not lengths:
            return
        self.n_lost += 1
        self.radius = max(min(lengths), self.radius / 2)
        has_failed = all(evaluation.error for _, evaluation in batch)
        self.radius *= _FAILURE_SHRINKAGE if has_failed else _SHRINKAGE
        if self.radius < LEAST_RADIUS:
            self.radius = RESTART_RADIUS

"""Choosing the number of clusters.

Seeding and scoring each number would be slow. So all the scores are estimated from one
mixture, whose Gaussians are merged one by one, and only the numbers that could win are
seeded and scored.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.merging import shrink
from gemseo_clustering.engine.initialization.scoring import MIN_SIZE, Scorer
from gemseo_clustering.engine.initialization.seeds import Seeds

_SAFETY_FACTOR = 3
"""How many times the worst error seen so far another estimate may be off by."""

_MIN_ERROR = 0.007
"""The error, for each point, that an estimate is taken to have at least."""

_CLEAR_LOSS = 0.15
"""The excess over the best score, for each point, that rules out larger numbers."""


@dataclass(frozen=True)
class Count:
    """The comparison of several numbers of clusters."""

    scores: dict[int, float] = field(default_factory=dict)
    """The score of each number; smaller is better, and a uniform density has 0."""

    has_structure: bool = True
    """Whether the clusters have gaps, and fit better than one cluster or none."""

    @property
    def best(self) -> int:
        """The number of lowest score."""
        return min(self.scores, key=self.scores.__getitem__)


def compare_counts(
    k_means: KMeans, find_seeds: Callable[[int], Seeds], counts: list[int]
) -> Count:
    """Score some numbers of clusters, given the search for the seeds of each."""
    most = find_seeds(max(counts))
    scorer = Scorer(k_means, most.centroids)
    estimates = dict.fromkeys([1, *counts], -np.inf)
    # Round Gaussians say nothing of the clusters that another distance finds.
    if k_means.is_euclidean and most.distance is None and scorer.allows_round:
        mixture = scorer.fit_round(most.centroids)
        min_share = (MIN_SIZE - 0.5) / k_means.subsample.n_rows
        for count in sorted(estimates, reverse=True):
            mixture = shrink(mixture, count, min_share)
            estimates[count] = scorer.estimate(mixture, count)

    size, scores = k_means.subsample.effective_size, dict[int, float]()
    while chosen := _choose_next(estimates, scores, counts, size):
        scores[chosen] = scorer.score(find_seeds(chosen))
    scores = estimates | scores
    lowest = min(scores[count] for count in counts)
    return Count({count: scores[count] for count in counts}, lowest < min(scores[1], 0))


def _choose_next(
    estimates: dict[int, float],
    scores: dict[int, float],
    counts: list[int],
    size: float,
) -> int | None:
    """Return the number to score next: the best, then the nearest that could win."""
    best = min(counts, key=(estimates | scores).__getitem__)
    if best not in scores:
        return best
    error = max(_MIN_ERROR * size, *(abs(scores[n] - estimates[n]) for n in scores))
    # Where even the best is no better than noise, little hangs on the choice.
    limit = scores[best] + (_SAFETY_FACTOR * error if scores[best] < 0 else 0)
    # A loser says nothing of smaller numbers: a long cluster can score worse in a few
    # pieces than either whole or in many.
    losers = (n for n in scores if scores[n] > scores[best] + _CLEAR_LOSS * size)
    end = min((n for n in losers if n > best), default=np.inf)
    rivals = [n for n in estimates.keys() - scores if n < end and estimates[n] <= limit]
    return min(rivals, key=lambda n: (abs(n - best), estimates[n]), default=None)

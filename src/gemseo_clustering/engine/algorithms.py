"""The algorithms: each chooses its parameters, and descends from the seeds."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import ClassVar

import numpy as np

from gemseo_clustering.engine import rules
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.checks import check_above, check_not_negative
from gemseo_clustering.engine.descent import Run
from gemseo_clustering.engine.distances import Mahalanobis
from gemseo_clustering.engine.fuzzifier import (
    choose_fuzzifier,
    choose_sharp_fuzzifier,
)
from gemseo_clustering.engine.initialization.ellipsoids import seed_ellipsoids
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.seeds import Seeds, seed_robustly
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.outliers import find_outlier_limit
from gemseo_clustering.engine.partition import DriftBound, Partition
from gemseo_clustering.engine.problem import Problem
from gemseo_clustering.engine.statistics import TINY

MAX_DRIFT = 0.1
"""How far a bounded centroid may move by default, over the gap to the next start."""

_N_FUZZIFIERS = 5
"""The most fuzzifiers that are tried, m - 1 being halved each time."""


@dataclass(frozen=True)
class Algorithm(ABC):
    """A member of the c-means family; a parameter left to ``None`` is chosen."""

    IS_ROBUST: ClassVar[bool] = False
    """Whether a sample that is far from every centroid cannot pull one away."""

    fuzzifier: float | None = None

    def __post_init__(self) -> None:
        check_above(1, fuzzifier=self.fuzzifier)

    def seed(self, k_means: KMeans, n_clusters: int) -> Seeds:
        """Return the seeds for ``init_method="robust"``."""
        return seed_robustly(k_means, n_clusters)

    @abstractmethod
    def fit(self, problem: Problem, starts: list[Seeds]) -> Run:
        """Return the best run from some starts."""

    def finish(self, partition: Partition, subsample: Subsample) -> Partition:
        """Return a fitted partition, ready for predictions."""
        return partition


@dataclass(frozen=True)
class FuzzyCMeans(Algorithm):
    """Bezdek's fuzzy c-means."""

    def fit(self, problem: Problem, starts: list[Seeds], quiet: bool = False) -> Run:
        runs = [self._fit_first(problem, starts[0], quiet)]
        for seeds in starts[1:]:
            start = self._start(problem, seeds, runs[0].partition.fuzzifier)
            runs.append(problem.run(problem.rehearse(start), quiet))
        return min(runs, key=lambda run: run.objective)

    def _fit_first(self, problem: Problem, seeds: Seeds, quiet: bool) -> Run:
        """Descend under the given fuzzifier, or the largest that is not too fuzzy."""
        subsample = problem.subsample
        # Clean clusters that the descent gives up were too fuzzy to hold a centroid.
        is_trusted = seeds.is_clean and problem.options.initial_centroids is None

        fuzzifier = self.fuzzifier or self._choose_fuzzifier(subsample)
        start = self._start(problem, seeds, fuzzifier)
        get_first_labels = cache(partial(start.labels, subsample.points))

        def is_too_fuzzy(partition: Partition) -> bool:
            survey = problem.survey(partition)
            return survey.has_collapsed or (
                is_trusted and survey.has_strayed(get_first_labels())
            )

        # The automatic value rules out a total collapse, but not a partial one.
        for _ in range(0 if self.fuzzifier else _N_FUZZIFIERS - 1):
            rough = problem.rehearse(start)
            if rough is start or not is_too_fuzzy(rough):
                run = problem.run(rough, quiet)
                if not is_too_fuzzy(run.partition):
                    return run
            fuzzifier = (1 + fuzzifier) / 2
            start = self._start(problem, seeds, fuzzifier)
        return problem.run(problem.rehearse(start), quiet)

    def _choose_fuzzifier(self, subsample: Subsample) -> float:
        return choose_fuzzifier(subsample)

    def _start(self, problem: Problem, seeds: Seeds, fuzzifier: float) -> Partition:
        rule = rules.Fuzzy(fuzzifier)
        return Partition(
            seeds.centroids, problem.origin, rule, problem.options.distance
        )


@dataclass(frozen=True)
class NoiseCMeans(FuzzyCMeans):
    """Davé's fuzzy c-means with a noise cluster."""

    IS_ROBUST: ClassVar[bool] = True

    noise_distance: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_above(0, noise_distance=self.noise_distance)

    def fit(self, problem: Problem, starts: list[Seeds], quiet: bool = False) -> Run:
        # One distance for all the starts, so that their objectives compare.
        distance = self.noise_distance or self._choose_noise_distance(
            problem, Seeds.best(starts)
        )
        resolved = replace(self, noise_distance=distance)
        return FuzzyCMeans.fit(resolved, problem, starts, quiet)

    @staticmethod
    def _choose_noise_distance(problem: Problem, seeds: Seeds) -> float:
        """Return the distance at which the widest cluster's outliers begin."""
        subsample = problem.subsample
        squared = subsample.squared_distances(problem.options.distance, seeds.centroids)
        remoteness = rules.find_remoteness(squared, seeds.widths)
        limit = find_outlier_limit(remoteness, subsample)
        return limit * float(np.sqrt(seeds.widths.max()))

    def _start(self, problem: Problem, seeds: Seeds, fuzzifier: float) -> Partition:
        distance = self.noise_distance or np.inf
        return replace(
            super()._start(problem, seeds, fuzzifier),
            rule=rules.Noise(fuzzifier, distance),
            outlier_limit=distance,
        )


@dataclass(frozen=True)
class GustafsonKesselCMeans(FuzzyCMeans):
    """Gustafson and Kessel's fuzzy c-means, where each cluster has its own shape."""

    def seed(self, k_means: KMeans, n_clusters: int) -> Seeds:
        return seed_ellipsoids(k_means, n_clusters)

    def _choose_fuzzifier(self, subsample: Subsample) -> float:
        # A fuzzier cluster stretches towards its neighbors, and is slow to settle.
        return min(choose_fuzzifier(subsample), choose_sharp_fuzzifier(subsample))

    def _start(self, problem: Problem, seeds: Seeds, fuzzifier: float) -> Partition:
        start = super()._start(problem, seeds, fuzzifier)
        distance = seeds.distance or Mahalanobis.round(
            problem.subsample.scales, len(seeds.centroids)
        )
        return replace(start, distance=distance)


@dataclass(frozen=True)
class PossibilisticCMeans(Algorithm):
    """Krishnapuram and Keller's possibilistic c-means, with a bounded drift."""

    IS_ROBUST: ClassVar[bool] = True

    k: float = 1.0
    max_drift: float | None = MAX_DRIFT
    update_gamma: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_above(0, k=self.k)
        check_not_negative(max_drift=self.max_drift)

    def fit(self, problem: Problem, starts: list[Seeds]) -> Run:
        # Objectives with different gammas do not compare, so the seeds are ranked.
        seeds = Seeds.best(starts)
        centroids, widths, drift = seeds.centroids, seeds.widths, self.max_drift
        is_flat = not seeds.log_likelihood
        if drift and is_flat and problem.options.initial_centroids is None:
            # With no density peak to climb, centroids only flee the edges of the data.
            drift /= 2
        if problem.options.init_method == "fcm":
            fuzzy = FuzzyCMeans(self.fuzzifier).fit(problem, starts, quiet=True)
            centroids, rule = fuzzy.partition.centered, fuzzy.partition.rule
            sums = problem.sweep(centroids, rule, fuzzy.partition.distance)
            widths = np.abs(sums.inertia) / np.maximum(sums.mass, TINY)
        # Memberships could drag a centroid out of a cluster far narrower than its gaps.
        is_found = problem.options.initial_centroids is None
        is_metric = is_found and problem.k_means.is_euclidean
        max_radii = np.sqrt(widths) / 2 if is_metric else np.inf
        start = Partition(
            centroids,
            problem.origin,
            self._rule(problem.subsample, self.k * widths),
            problem.options.distance,
            DriftBound.around(centroids, drift, max_radii),
        )
        return problem.run(problem.rehearse(start))

    def finish(self, partition: Partition, subsample: Subsample) -> Partition:
        limit = find_outlier_limit(
            partition.remoteness(subsample.points), subsample, self.k
        )
        return replace(partition, outlier_limit=limit)

    def _rule(self, subsample: Subsample, gamma: Array) -> rules.Rule:
        # Under a smaller fuzzifier, an updated gamma shrinks to nothing.
        automatic = 2.0 if self.update_gamma else choose_sharp_fuzzifier(subsample)
        fuzzifier = self.fuzzifier or automatic
        return rules.Possibilistic(fuzzifier, gamma, self.k, self.update_gamma)


@dataclass(frozen=True)
class PossibilisticFuzzyCMeans(PossibilisticCMeans):
    """The possibilistic fuzzy c-means of Pal, Pal, Keller and Bezdek."""

    typicality_fuzzifier: float | None = None
    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_above(1, typicality_fuzzifier=self.typicality_fuzzifier)
        check_above(0, b=self.b)
        check_not_negative(a=self.a)

    def _rule(self, subsample: Subsample, gamma: Array) -> rules.Rule:
        return rules.PossibilisticFuzzy(
            self.fuzzifier or choose_fuzzifier(subsample),
            gamma,
            self.k,
            self.update_gamma,
            self.typicality_fuzzifier or choose_sharp_fuzzifier(subsample),
            self.a,
            self.b,
        )

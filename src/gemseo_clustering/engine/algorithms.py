"""The algorithms: each turns seeds into a first partition, and makes its choices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from gemseo_clustering.engine import rules
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Mahalanobis
from gemseo_clustering.engine.partition import Leash, Partition
from gemseo_clustering.engine.problem import Problem, Run
from gemseo_clustering.engine.sample import Sample, median_and_deviation
from gemseo_clustering.engine.seeding import Seeder
from gemseo_clustering.engine.shapes import seed_shapes
from gemseo_clustering.engine.starts import Seeds, seed_robustly


def choose_fuzzifier(sample: Sample) -> float:
    """Return a fuzzifier well below the one at which fuzzy c-means collapses."""
    offsets = sample.points - sample.median
    lengths = np.linalg.norm(offsets, axis=1)
    apart = lengths > 0
    if not apart.any():
        return 2.0
    shares = sample.weights[apart] / sample.weights[apart].sum()
    directions = offsets[apart] * (np.sqrt(shares) / lengths[apart])[:, None]
    wide = min(directions, directions.T, key=len)
    largest = float(np.linalg.eigvalsh(wide @ wide.T)[-1])
    # The collapse is stable from m = 1 / (1 - 2 largest) upward.
    return 2.0 if largest > 0.499 else 1 / (1 - largest)


def choose_typicality_fuzzifier(sample: Sample) -> float:
    """Return a fuzzifier that sharpens as distances concentrate, with the dimension."""
    # About 1 + 1 / √(2p), rounded to where powers are squares and square roots.
    return 1 + 0.5 ** min(int(np.log2(2 * sample.n_variables) / 2 + 0.5), 4)


def has_collapsed(partition: Partition, sample: Sample) -> bool:
    """Return whether two clusters hold nearly the same samples."""
    squared = partition.squared_distances(sample.points).T
    weights = partition.rule.weigh(np, squared)[0]
    overlaps = (weights * sample.weights) @ weights.T
    sizes = np.sqrt(overlaps.diagonal())
    return bool((np.triu(overlaps, 1) > 0.8 * np.outer(sizes, sizes)).any())


def has_strayed(partition: Partition, start: Partition, sample: Sample) -> bool:
    """Return whether a quarter of the sample has changed cluster since the start."""
    changed = partition.labels(sample.points) != start.labels(sample.points)
    return bool(np.average(changed, weights=sample.weights) > 0.25)


def find_outlier_limit(remoteness: Array, sample: Sample, k: float = 1.0) -> float:
    """Return the median remoteness plus 3.5 robust standard deviations.

    It is no less than for Gaussians, whatever many equal values do to the deviation.
    """
    median, deviation = median_and_deviation(remoteness, sample.tempered)
    gaussian = (1 + 3 / np.sqrt(2 * sample.n_variables)) / np.sqrt(k)
    return float(max(median + 3.5 * 1.4826 * deviation, gaussian))


@dataclass(frozen=True)
class Algorithm(ABC):
    """A member of the c-means family; a parameter left to ``None`` is chosen."""

    fuzzifier: float | None = None

    def seed(self, seeder: Seeder, n_clusters: int) -> Seeds:
        """Return the default start."""
        return seed_robustly(seeder, n_clusters)

    @abstractmethod
    def fit(self, problem: Problem, starts: list[Seeds]) -> Run:
        """Return the best run from some starts."""

    def finish(self, partition: Partition, sample: Sample) -> Partition:
        """Return a fitted partition, ready for predictions."""
        return partition


@dataclass(frozen=True)
class FuzzyCMeans(Algorithm):
    """Bezdek's fuzzy c-means."""

    def fit(self, problem: Problem, starts: list[Seeds], quiet: bool = False) -> Run:
        sample, first = problem.sample, starts[0]
        # Clear clusters that the descent gives up were too fuzzy to hold a centroid.
        is_trusted = first.is_clear and problem.options.initial_centroids is None

        def is_too_fuzzy(partition: Partition) -> bool:
            return has_collapsed(partition, sample) or (
                is_trusted and has_strayed(partition, start, sample)
            )

        fuzzifier = self.fuzzifier or choose_fuzzifier(sample)
        # The automatic value rules out a total collapse, but not a partial one.
        for n_tries_left in reversed(range(1 if self.fuzzifier else 5)):
            start = self._start(problem, first, fuzzifier)
            rough = problem.rehearse(start)
            if not (n_tries_left and rough is not start and is_too_fuzzy(rough)):
                runs = [problem.run(rough, quiet)]
                if not (n_tries_left and is_too_fuzzy(runs[0].partition)):
                    break
            fuzzifier = (1 + fuzzifier) / 2
        for seeds in starts[1:]:
            start = self._start(problem, seeds, fuzzifier)
            runs.append(problem.run(problem.rehearse(start), quiet))
        return min(runs, key=lambda run: run.objective)

    def _start(self, problem: Problem, seeds: Seeds, fuzzifier: float) -> Partition:
        rule = rules.Fuzzy(fuzzifier)
        return Partition(
            seeds.centroids, problem.origin, rule, problem.options.distance
        )


@dataclass(frozen=True)
class NoiseCMeans(FuzzyCMeans):
    """Davé's fuzzy c-means with a noise cluster."""

    noise_distance: float | None = None

    def fit(self, problem: Problem, starts: list[Seeds], quiet: bool = False) -> Run:
        # One distance for all the starts, so that their objectives compare.
        distance = self.noise_distance or self._reach(problem, Seeds.best(starts))
        resolved = replace(self, noise_distance=distance)
        return FuzzyCMeans.fit(resolved, problem, starts, quiet)

    @staticmethod
    def _reach(problem: Problem, seeds: Seeds) -> float:
        """Return the distance at which the widest cluster's outliers begin."""
        sample = problem.sample
        squared = sample.squared_distances(problem.options.distance, seeds.centroids)
        remoteness = (np.sqrt(squared) / np.sqrt(seeds.widths)[:, None]).min(axis=0)
        limit = find_outlier_limit(remoteness, sample)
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

    def seed(self, seeder: Seeder, n_clusters: int) -> Seeds:
        return seed_shapes(seeder, n_clusters)

    def _start(self, problem: Problem, seeds: Seeds, fuzzifier: float) -> Partition:
        start = super()._start(problem, seeds, fuzzifier)
        distance = seeds.distance or Mahalanobis.round(
            problem.sample.scales, len(seeds.centroids)
        )
        return replace(start, distance=distance)


@dataclass(frozen=True)
class PossibilisticCMeans(Algorithm):
    """Krishnapuram and Keller's possibilistic c-means, with a bounded drift."""

    k: float = 1.0
    max_drift: float | None = 0.1
    update_gamma: bool = False

    def fit(self, problem: Problem, starts: list[Seeds]) -> Run:
        # Objectives with different gammas do not compare, so the seeds are ranked.
        seeds = Seeds.best(starts)
        centroids, widths, drift = seeds.centroids, seeds.widths, self.max_drift
        if drift and seeds.is_flat and problem.options.initial_centroids is None:
            # With no density peak to climb, centroids only flee the edges of the data.
            drift /= 2
        if problem.options.init_method == "fcm":
            fuzzy = FuzzyCMeans(self.fuzzifier).fit(problem, starts, quiet=True)
            sums, centroids = problem.sums(fuzzy.partition), fuzzy.partition.centered
            widths = np.abs(sums.inertia) / np.maximum(sums.mass, 1e-300)
        start = Partition(
            centroids,
            problem.origin,
            self._rule(problem.sample, self.k * widths),
            problem.options.distance,
            Leash.around(centroids, drift),
        )
        return problem.run(problem.rehearse(start))

    def finish(self, partition: Partition, sample: Sample) -> Partition:
        limit = find_outlier_limit(partition.remoteness(sample.points), sample, self.k)
        return replace(partition, outlier_limit=limit)

    def _rule(self, sample: Sample, gamma: Array) -> rules.Rule:
        # Under a smaller fuzzifier, an updated gamma shrinks to nothing.
        automatic = 2.0 if self.update_gamma else choose_typicality_fuzzifier(sample)
        fuzzifier = self.fuzzifier or automatic
        return rules.Possibilistic(fuzzifier, gamma, self.k, self.update_gamma)


@dataclass(frozen=True)
class PossibilisticFuzzyCMeans(PossibilisticCMeans):
    """The possibilistic fuzzy c-means of Pal, Pal, Keller and Bezdek."""

    typicality_fuzzifier: float | None = None
    a: float = 1.0
    b: float = 1.0

    def _rule(self, sample: Sample, gamma: Array) -> rules.Rule:
        return rules.PossibilisticFuzzy(
            self.fuzzifier or choose_fuzzifier(sample),
            gamma,
            self.k,
            self.update_gamma,
            self.typicality_fuzzifier or choose_typicality_fuzzifier(sample),
            self.a,
            self.b,
        )

"""The algorithm of Gath and Geva: its prior, its starts, and the choice among them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np

from gemseo_clustering.engine.algorithms import MAX_DRIFT, Algorithm
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.descent import Run, descend
from gemseo_clustering.engine.distances import Mahalanobis
from gemseo_clustering.engine.gaps import has_gaps
from gemseo_clustering.engine.gaussians import Gaussian, ShrunkMahalanobis
from gemseo_clustering.engine.initialization.ellipsoids import (
    DISCRETE_BLUR,
    compute_inner_scales,
    seed_ellipsoids,
)
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.mixture import MIN_NOISE, Background
from gemseo_clustering.engine.initialization.seeds import Seeds, seed_at
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.outliers import compute_gaussian_limit, find_outlier_limit
from gemseo_clustering.engine.partition import DriftBound, Partition
from gemseo_clustering.engine.problem import Problem
from gemseo_clustering.engine.solver import Stopping
from gemseo_clustering.engine.survey import Survey

_FUZZIFIER = 1.5
"""The default m. It charges overlap as the score of a number of clusters does."""

_PSEUDO_SAMPLES = 0.3
"""The pseudo-samples that each cluster is given, for each variable."""

_MAX_RESIDUAL = 1e-3
"""The error of a linear relation that holds, over the spread within a cluster."""

_RELATION_BLUR = 0.05
"""The thickness of the clusters across such a relation, in the same unit."""

_N_K_MEANS_STARTS = 3

_UNEVEN, _STARVED = 0.55, 0.05
"""The mass of a cluster, over the mean, under which it is small, and nearly gone."""


@dataclass(frozen=True)
class GathGevaCMeans(Algorithm):
    """Gaussian clusters of any shape, size and density, over a uniform background."""

    IS_ROBUST: ClassVar[bool] = True

    def seed(self, k_means: KMeans, n_clusters: int) -> Seeds:
        return seed_ellipsoids(k_means, n_clusters)

    def fit(self, problem: Problem, starts: list[Seeds]) -> Run:
        options, subsample = problem.options, problem.subsample
        k_means, n_clusters = problem.k_means, len(starts[0].centroids)
        searched, plain = starts[:1], starts[0].round_seeds
        if plain and not starts[0].is_distinct:
            searched = [plain, *searched]
            starts = [plain, *starts, *_seed_by_k_means(k_means, n_clusters)]
        # One prior for all the starts, so that their objectives compare: the tighter.
        fuzzifier = self.fuzzifier or _FUZZIFIER
        rule, distance = min(
            (_create_model(k_means, seeds, fuzzifier) for seeds in searched),
            key=lambda model: model[0].min_variance,
        )
        stopping = Stopping(max_iter=20, epsilon=1e-3 * subsample.spread)
        partitions = [_start(k_means, seeds, rule, distance) for seeds in starts]
        runs = [
            descend(partition, subsample.sweep, stopping) for partition in partitions
        ]
        best = min(runs, key=lambda run: run.objective)
        is_dense = _beats_noise(best, subsample)
        if is_dense and not _is_uneven_cloud(best, subsample, stopping):
            is_given = options.initial_centroids is not None
            run = problem.run(partitions[0] if is_given else best.partition)
            if not _has_merged(problem.survey(run.partition)):
                return run
        # Free Gaussians find no clusters here, so the data is cut evenly.
        centroids, widths = starts[0].centroids, starts[0].widths
        even = rule.freeze(np.full(n_clusters, widths.mean() / rule.n_variables))
        bound = DriftBound.around(centroids, MAX_DRIFT)
        start = Partition(centroids, problem.origin, even, options.distance, bound)
        return problem.run(problem.rehearse(start))

    def finish(self, partition: Partition, subsample: Subsample) -> Partition:
        limit = find_outlier_limit(partition.remoteness(subsample.points), subsample)
        return replace(partition, outlier_limit=limit)


def _seed_by_k_means(k_means: KMeans, n_clusters: int) -> Iterator[Seeds]:
    """Yield the seeds of some runs of plain k-means."""
    for _ in range(_N_K_MEANS_STARTS):
        picked = k_means.pick_apart(n_clusters, is_robust=False)
        yield seed_at(k_means, k_means.run_lloyd(picked))


def _find_cores(k_means: KMeans, seeds: Seeds) -> tuple[Array, Array]:
    """Return the means of some clusters and their members' weights, noise excluded."""
    k_means = k_means.with_distance(seeds.distance)
    assignment = k_means.assign(seeds.centroids)
    limits = compute_gaussian_limit(k_means.subsample) ** 2 * seeds.widths
    is_core = assignment.nearest <= limits[assignment.labels]
    weights = assignment.spread_by_cluster(
        k_means.subsample.weights * (is_core | ~is_core.any())
    )
    return k_means.compute_means(weights, seeds.centroids), weights


def _blur_relations(subsample: Subsample, scales: Array, is_core: Array) -> Array:
    """Return a covariance across the linear relations that hold among the variables.

    If pseudo-samples alone spread the clusters there, merging would make them thinner.
    """
    varies = scales > 0
    points = subsample.scale_columns(scales, varies).T[is_core]
    # A few points always lie in a plane.
    if len(points) <= 2 * varies.sum():
        return np.zeros((len(scales), len(scales)))
    points = (points - points.mean(axis=0)) / np.sqrt(len(points))
    _, deviations, axes = np.linalg.svd(np.linalg.qr(points, mode="r"))
    normals = axes[deviations < _MAX_RESIDUAL] @ np.diag(scales)[varies]
    return _RELATION_BLUR**2 * normals.T @ normals


def _create_model(
    k_means: KMeans, seeds: Seeds, fuzzifier: float
) -> tuple[Gaussian, ShrunkMahalanobis]:
    """Return round Gaussians, whose prior is the pooled covariance of some clusters."""
    subsample, n_clusters = k_means.subsample, len(seeds.centroids)
    n_variables, varies = subsample.n_variables, subsample.varies
    means, members = _find_cores(k_means, seeds)
    scales = compute_inner_scales(subsample, means, members)
    blur = _blur_relations(subsample, scales, members.sum(axis=0) > 0)
    offsets = subsample.columns - means[members.argmax(axis=0)].T
    pooled = (offsets * members.sum(axis=0)) @ offsets.T / members.sum()
    # With few points for the variables, the pooled covariance is itself singular.
    # Once they are plenty, the remedy must fade fast, or it blurs thin clusters.
    scarcity = n_variables / len(subsample.points)
    pooled += min(10 * scarcity**2, scarcity, 1) * (np.diag(scales**2) - pooled)
    share = _PSEUDO_SAMPLES * scarcity
    scatter = share * pooled * np.outer(varies, varies)

    _, log_volume = np.linalg.slogdet(scatter[np.ix_(varies, varies)])
    min_variance = np.exp(log_volume / n_variables) / (1 + share)
    box = Background.around(k_means, k_means.assign(means), is_round=False)
    log_sides = np.log(np.maximum(box.sides, scales)[varies]).sum()
    noise_cost = 2 * log_sides - n_variables * np.log(2 * np.pi * min_variance)
    rule = Gaussian(
        fuzzifier,
        variances=np.full(n_clusters, min_variance),
        priors=np.full(n_clusters, (1 - MIN_NOISE) / n_clusters),
        n_variables=n_variables,
        min_variance=float(min_variance),
        noise_cost=max(float(noise_cost), 0.0),
        prior_share=share,
        length=subsample.spread,
    )
    return rule, ShrunkMahalanobis(
        **vars(Mahalanobis.round(scales, n_clusters)),
        prior_scatter=np.tile(scatter, (n_clusters, 1, 1)),
        blur=np.tile(blur, (n_clusters, 1, 1)),
    )


def _start(
    k_means: KMeans, seeds: Seeds, rule: Gaussian, distance: ShrunkMahalanobis
) -> Partition:
    """Return the Gaussians that fit the cores of some clusters."""
    subsample = k_means.subsample
    means, members = _find_cores(k_means, seeds)
    shares = members.sum(axis=1) / subsample.weights.sum()
    blur = np.diag((DISCRETE_BLUR * subsample.level_gaps * subsample.varies) ** 2)
    scatter = distance.prior_scatter + shares[:, None, None] * blur
    distance = replace(distance, prior_scatter=scatter)
    # The background starts with a share of every point, so that it can grow.
    members *= 1 - MIN_NOISE
    sums = subsample.sum_up(distance, means, members)
    distance = distance.with_state(distance.next_state(sums))
    rule = rule.with_state(rule.next_state(subsample.sum_up(distance, means, members)))
    return Partition(means, subsample.origin, rule, distance)


def _measure_gain(run: Run, subsample: Subsample) -> float:
    """Return by how much a run on the subsample fits better than noise alone."""
    rule = cast("Gaussian", run.partition.rule)
    gain = rule.noise_objective - run.objective / subsample.weights.sum()
    return gain * len(subsample.points)


def _beats_noise(run: Run, subsample: Subsample) -> bool:
    """Return whether Gaussians fit better than noise alone, and than chance would.

    They owe a quarter of Akaike's charge. The prior keeps them from overfitting, and
    they already lose along each variable in which a regime is uniform.
    """
    size = subsample.n_variables
    n_parameters = len(run.partition.centered) * (size + 1) * (size + 2) / 2
    return _measure_gain(run, subsample) > n_parameters / 2


def _is_uneven_cloud(run: Run, subsample: Subsample, stopping: Stopping) -> bool:
    """Return whether Gaussians are uneven, and fit no better than a single one."""
    priors = cast("Gaussian", run.partition.rule).priors
    if priors.min() > _UNEVEN * priors.mean():
        return False
    largest = run.partition.take(np.array([priors.argmax()]))
    single = descend(largest, subsample.sweep, stopping)
    return _measure_gain(run, subsample) < _measure_gain(single, subsample)


def _has_merged(survey: Survey) -> bool:
    """Return whether the Gaussians of a single cloud have starved one of them."""
    n_clusters = len(survey.partition.centered)
    masses = np.bincount(survey.labels, survey.subsample.weights, n_clusters)
    return masses.min() < _STARVED * masses.mean() and not has_gaps(survey)

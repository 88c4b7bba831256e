"""Whether clusters are modes of the density, or only pieces of one cloud."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import betainc

from gemseo_clustering.engine.initialization.counting import Count
from gemseo_clustering.engine.statistics import TINY, quantile
from gemseo_clustering.engine.survey import Survey

_FALSE_ALARM_RATE = 0.01

_MIN_ROWS = 30
"""The number of rows under which even an empty gap could be chance."""

_MAX_TESTED = 20
"""The number of clusters, the largest, that share this rate."""

_PATH = np.linspace(0, 1, 9)[:, None]
"""Where the density is measured, from one centroid to another."""

_BALL_LEVELS = (0.9, 0.5)
"""The shares of a cluster in the balls: for few points, then for a narrow gap."""


def confirm_structure(count: Count, survey: Survey) -> Count:
    """Return a count that has structure only if the clusters have gaps too."""
    is_testable = (
        len(survey.partition.centered) > 1 and survey.subsample.n_rows >= _MIN_ROWS
    )
    if count.has_structure and is_testable:
        return replace(count, has_structure=has_gaps(survey))
    return count


def has_gaps(survey: Survey) -> bool:
    """Return whether the density dips between the densest cluster and another.

    In one cloud, however skewed, it only rises on the way to the mode. So a ball is
    moved from each centroid to the densest, and a binomial test tells whether it holds
    fewer points on the way than at either end.
    """
    partition, subsample, labels = survey.partition, survey.subsample, survey.labels
    centroids = partition.centroids - subsample.origin
    n_clusters = len(centroids)
    weights = subsample.weights * (subsample.n_rows / subsample.weights.sum())
    masses = np.bincount(labels, weights, n_clusters) + TINY
    inertia = np.bincount(labels, weights * survey.squared_distances, n_clusters)
    variances = inertia / masses + TINY
    log_densities = np.log(masses) - subsample.n_variables / 2 * np.log(variances)
    tested = np.argsort(-masses)[: min(len(np.unique(labels)), _MAX_TESTED)]
    large = tested[masses[tested] >= np.median(masses[tested])]
    densest = large[log_densities[large].argmax()]
    for cluster in tested[tested != densest]:
        path = (1 - _PATH) * centroids[cluster] + _PATH * centroids[densest]
        distance = partition.distance.take(np.full(len(path), cluster))
        from_path, members = (
            subsample.squared_distances(distance, path),
            labels == cluster,
        )
        for level in _BALL_LEVELS:
            radius = quantile(from_path[0, members], weights[members], level)
            counts = (from_path <= radius) @ weights
            ends, dip = counts[[0, -1]].min(), counts.min()
            p_value = betainc(ends + TINY, dip + 1, 0.5)
            if p_value * (len(tested) - 1) < _FALSE_ALARM_RATE:
                return True
    return False

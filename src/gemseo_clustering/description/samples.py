"""From labelled samples to the description of their clusters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gemseo_clustering.data.blocks import split_rows
from gemseo_clustering.data.jitter import find_jitter, remove_jitter
from gemseo_clustering.description.records import Cluster, Condition, DecisionRule
from gemseo_clustering.description.rules import RuleSearch
from gemseo_clustering.engine.arrays import Array

_SUBSAMPLE_SIZE = 6000
"""The number of samples on which rules are sought and variables are ranked."""

_MIN_QUOTA = 20
"""The least that a cluster gives to the subsample, if it has so many samples."""


@dataclass(frozen=True)
class LabelledSamples:
    """Samples and their clusters."""

    values: Array
    """The samples, shaped ``(samples, variables)``; a missing value is NaN."""

    names: list[str]
    labels: Array
    weights: Array | None = None

    outliers: Array | None = None
    """The mask of the outliers, if the model flags any."""

    def describe(self, representatives: Array, positions: Array) -> tuple[Cluster, ...]:
        """Describe each cluster.

        Args:
            representatives: The row of each cluster's most typical sample.
            positions: The position of each row in the user's dataset.
        """
        values, labels, weights = self._subsample
        search = RuleSearch(values, weights, self.names)
        clusters = []
        for row in representatives:
            label = int(self.labels[row])
            is_member = self.labels == label
            clusters.append(
                Cluster(
                    label,
                    int(is_member.sum()),
                    float(self._weights[is_member].sum() / self._weights.sum()),
                    None
                    if self.outliers is None
                    else int(self.outliers[is_member].sum()),
                    int(positions[row]),
                    dict(zip(self.names, self.values[row].tolist(), strict=True)),
                    self._measure_ranges(is_member & self.is_core),
                    self._judge(search.find(labels == label), is_member),
                )
            )
        return tuple(clusters)

    def rank_variables(self) -> dict[str, float]:
        """Return how well each variable separates the clusters, the best first.

        This is the variance of the clusters' mean ranks, as in the test of Kruskal and
        Wallis (JASA 47:583, 1952), over its value for clusters that do not overlap.
        """
        values, labels, weights = self._subsample
        weights = weights / weights.sum()
        _, labels = np.unique(labels, return_inverse=True)
        shares = np.bincount(labels, weights)
        if len(shares) == 1:
            return dict.fromkeys(self.names, 0.0)

        def measure(column: Array) -> float:
            _, levels = np.unique(column, return_inverse=True)
            masses = np.bincount(levels, weights)
            ranks = (masses.cumsum() - masses / 2)[levels]
            means = np.bincount(labels, weights * ranks) / shares
            return float(shares @ (means - 0.5) ** 2)

        largest = measure(labels)
        separations = np.array([measure(column) / largest for column in values.T])
        separations = separations.round(12)
        order = np.argsort(-separations, kind="stable")
        return {self.names[i]: float(separations[i]) for i in order}

    @cached_property
    def _weights(self) -> Array:
        ones = np.broadcast_to(1.0, len(self.labels))
        return ones if self.weights is None else self.weights

    @cached_property
    def is_core(self) -> Array:
        """The mask of the samples that count: neither outliers nor of weight 0."""
        is_core = self._weights > 0
        if self.outliers is not None and (is_core & ~self.outliers).any():
            return is_core & ~self.outliers
        return is_core

    @cached_property
    def _subsample(self) -> tuple[Array, Array, Array]:
        """The values, labels and weights of some core samples of every cluster."""
        rng = np.random.default_rng(0)
        n_clusters = self.labels.max() + 1
        quota = max(_SUBSAMPLE_SIZE // n_clusters, _MIN_QUOTA)
        is_large = self.is_core.sum() > _SUBSAMPLE_SIZE
        parts, weights = [], []
        for label in range(n_clusters):
            rows = np.flatnonzero(self.is_core & (self.labels == label))
            masses = self._weights[rows]
            if is_large and len(rows) > quota:
                rows = rng.choice(rows, quota, p=masses / masses.sum())
                masses = np.full(quota, masses.sum() / quota)
            parts.append(rows)
            weights.append(masses)
        rows = np.concatenate(parts)
        values = self.values[rows]
        values = remove_jitter(values, find_jitter(values))
        return values, self.labels[rows], np.concatenate(weights)

    def _measure_ranges(self, mask: Array) -> dict[str, tuple[float, float]]:
        ranges = np.full((2, len(self.names)), np.nan)
        for rows in split_rows(np.flatnonzero(mask)):
            # NumPy is much faster along contiguous values.
            columns = np.ascontiguousarray(np.vstack([ranges, self.values[rows]]).T)
            ranges = np.array([np.fmin.reduce(columns, 1), np.fmax.reduce(columns, 1)])
        return dict(zip(self.names, zip(*ranges.tolist(), strict=True), strict=True))

    def _judge(
        self, conditions: tuple[Condition, ...], is_member: Array
    ) -> DecisionRule:
        """Return a rule with its precision and recall on all the samples."""
        is_inside = np.ones(len(is_member), dtype=bool)
        for condition in conditions:
            column = self.values[:, self.names.index(condition.variable)]
            is_inside &= (condition.lower < column) & (column <= condition.upper)
        hits, inside, members = (
            float(self._weights[mask].sum())
            for mask in (is_inside & is_member, is_inside, is_member)
        )
        return DecisionRule(conditions, hits and hits / inside, hits and hits / members)

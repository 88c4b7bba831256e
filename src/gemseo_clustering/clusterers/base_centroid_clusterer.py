"""What every clusterer says of the clusters that it has found."""

from __future__ import annotations

import logging
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from gemseo_clustering.clusterers.base_centroid_clusterer_settings import (
    BaseCentroidClusterer_Settings,
)
from gemseo_clustering.clusterers.base_tabular_clusterer import BaseTabularClusterer
from gemseo_clustering.data.columns import name_row
from gemseo_clustering.description import clusters
from gemseo_clustering.description.formatting import count
from gemseo_clustering.description.printing import Findings, PrintedModel
from gemseo_clustering.description.records import Description
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.fit import FIT_RECORDS
from gemseo_clustering.engine.initialization.counting import Count
from gemseo_clustering.engine.partition import Partition

LOGGER = logging.getLogger(__name__)


class BaseCentroidClusterer(PrintedModel, BaseTabularClusterer):
    """A clusterer whose clusters have centroids."""

    Settings: ClassVar[type[BaseCentroidClusterer_Settings]] = (
        BaseCentroidClusterer_Settings
    )

    degree_names: ClassVar[tuple[str, ...]] = ("membership",)
    """The degrees to which the model says that a point belongs to a cluster."""

    _RECORDS = (*BaseTabularClusterer._RECORDS, *FIT_RECORDS)

    def _post_init(self) -> None:
        super()._post_init()
        self._partition: Partition | None = None
        self._count = Count()

    def _learn(self, indices: Sequence[int], fit_transformers: bool) -> None:
        super()._learn(indices, fit_transformers)
        self.n_clusters = len(self.partition.centered)

    @abstractmethod
    def _fit(self, data: Array) -> None:
        """Set the partition, the labels and the count, from transformed samples."""

    def _report(self, n_dropped: int, markers: Array) -> None:
        """Log what the user should know about the samples and the clusters."""
        name, choice = type(self).__name__, self._count
        if len(markers):
            first = markers[0] if self._rows is None else self._rows[markers[0]]
            LOGGER.warning(
                "%s did not learn from %s with a huge value, such as marks a failed "
                "run; the first is row %s.",
                name,
                count(len(markers), "sample"),
                name_row(self.learning_set, int(first)),
            )
        if n_dropped:
            LOGGER.warning(
                "%s dropped %d centroid(s) that owned no sample.", name, n_dropped
            )
        if self._settings.n_clusters != "auto":
            return
        if not choice.has_structure:
            LOGGER.warning(
                "%s found no cluster structure in the data: "
                "the clusters are only a partition of it.",
                name,
            )
        elif choice.best == self._settings.n_clusters_range[1] > min(choice.scores):
            LOGGER.warning(
                "%s chose %d clusters, the most that n_clusters_range allows; "
                "the data may have more.",
                name,
                choice.best,
            )

    @property
    def partition(self) -> Partition:
        """The engine's result, which works on the output of :meth:`transform`."""
        return self._once_trained(self._partition)

    @property
    def centroids(self) -> Array:
        """The centroids, one row each, in the units of the data."""
        centroids = self.partition.centroids
        return self._once_trained(self._transformation).invert(centroids)

    @property
    def representatives(self) -> Array:
        """For each cluster, the position in the dataset of its most typical sample.

        This is the learning sample of the cluster that is nearest to its centroid.
        """
        self._once_trained(self._partition)
        rows = clusters.find_representatives(self)
        return rows if self._rows is None else self._rows[rows]

    def describe(self, variables: str | Sequence[str] = ()) -> Description:
        """Return each cluster's size, ranges, most typical sample and rule.

        Args:
            variables: The variables or groups to describe the clusters by, such as
                ``"inputs"``. They may be any of the dataset; by default, those that
                were clustered.
        """
        self._once_trained(self._partition)
        return clusters.describe_clusters(self, variables)

    def find_outliers(self) -> Array | None:
        """Return the mask of the outliers, or ``None`` if the model flags none."""
        return None

    @property
    def title(self) -> str:
        """The algorithm and the number of clusters, such as ``"PCM, 3 clusters"``."""
        n_clusters = len(self.partition.centered)
        return f"{type(self).__name__}, {count(n_clusters, 'cluster')}"

    @property
    def notes(self) -> tuple[str, ...]:
        """What else to know about the result, in sentences."""
        notes = self._list_scaling_notes()
        if not self._count.has_structure:
            notes.append(
                "The data shows no cluster structure: "
                "the clusters are only a partition of it."
            )
        if self.converged is False:
            notes.append("The fit did not converge.")
        return tuple(notes)

    @property
    def converged(self) -> bool | None:
        """Whether the centroids stopped moving, or ``None`` if that is not known."""
        return None

    @property
    def objective_history(self) -> Array:
        """The objective after each iteration, if the algorithm records it."""
        return np.empty(0)

    @property
    def scores(self) -> dict[int, float]:
        """The score of each number of clusters that was tried; smaller is better."""
        return dict(self._count.scores)

    def _list_findings(self) -> Findings:
        return Findings(self.title, clusters.tabulate_centroids(self), self.notes)

    def _predict(self, data: Array) -> Array:
        return self.partition.labels(data)

    def _predict_proba_hard(self, data: Array) -> Array:
        return np.eye(self.n_clusters)[self._predict(data)]

    def _predict_proba_soft(self, data: Array) -> Array:
        return self.partition.memberships(data)

"""GEMSEO's own clusterers, read the way those of this package are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from gemseo.mlearning.clustering.algos.base_predictive_clusterer import (
    BasePredictiveClusterer,
)

from gemseo_clustering.clusterers.base_centroid_clusterer import BaseCentroidClusterer
from gemseo_clustering.data.columns import Columns, Data
from gemseo_clustering.description.formatting import count
from gemseo_clustering.engine.distances import Euclidean
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.rules import Fuzzy
from gemseo_clustering.gemseo_internals import predict_soft_probabilities

if TYPE_CHECKING:
    from collections.abc import Callable

    from gemseo.mlearning.clustering.algos.base_clusterer import BaseClusterer

    from gemseo_clustering.protocols import Clustering


def adapt(model: BaseClusterer) -> Clustering:
    """Return a clusterer of this package as it is, and any other in an adapter.

    Raises:
        RuntimeError: When the model is not trained.
    """
    if not model.is_trained:
        msg = f"The {type(model).__name__} is not trained: call learn() first."
        raise RuntimeError(msg)
    if isinstance(model, BaseCentroidClusterer):
        return model
    return ClustererAdapter(model)


@dataclass(frozen=True, kw_only=True)
class _Partition(Partition):
    """A partition whose memberships are the probabilities that a model predicts."""

    predict: Callable[[np.ndarray], np.ndarray]

    def memberships(self, points: np.ndarray) -> np.ndarray:
        return self.predict(points)

    def labels(self, points: np.ndarray) -> np.ndarray:
        return self.memberships(points).argmax(axis=1)


class ClustererAdapter:
    """A trained GEMSEO clusterer, made to follow the protocol :class:`.Clustering`.

    GEMSEO's ``predict`` skips most transformers, and may order the columns differently
    from ``learn``. The adapter transforms all data in the way that ``learn`` does.
    """

    learning_weights = weight_name = converged = None
    notes = ()

    def __init__(self, model: BaseClusterer) -> None:
        self._model = model
        self.learning_set = dataset = model.learning_set
        if set(model.var_names) == set(dataset.variable_names):
            names, level = dataset.group_names, "group_names"
        else:
            names, level = model.var_names, "variable_names"
        self._parts = {n: dataset.get_view(**{level: n}).columns for n in names}
        self._columns = Columns(tuple(chain.from_iterable(self._parts.values())))
        self.column_names = self._columns.names

        # GEMSEO keeps index labels after learning from all rows, else positions.
        rows = list(model.learning_samples_indices)
        learnt_all = rows == dataset.index.to_list()
        self.learning_samples_indices = list(range(len(rows))) if learnt_all else rows
        self.learning_rows = np.array(self.learning_samples_indices)
        self.learning_data = self.read(dataset if learnt_all else dataset.iloc[rows])
        self._used_labels, self.labels = np.unique(model.labels, return_inverse=True)
        self.centroids = self._average(self.learning_data)
        self.n_clusters = len(self.centroids)
        self.title = f"{type(model).__name__}, {count(self.n_clusters, 'cluster')}"
        self.scores: dict[int, float] = {}
        self.objective_history = np.empty(0)
        is_predictive = isinstance(model, BasePredictiveClusterer)
        self.degree_names = ("membership",) if is_predictive else ()

    @cached_property
    def partition(self) -> Partition:
        """The clusters, in the space that the model clusters in."""
        # The degrees of k-means are inverse distances, as FCM's are with m = 3.
        fuzzifier = 3 if self._model.SHORT_ALGO_NAME == "KMeans" else 2
        centroids = self._average(self.transform(self.learning_data))
        origin = centroids.mean(axis=0)
        return _Partition(
            centroids - origin,
            origin,
            Fuzzy(fuzzifier),
            Euclidean(),
            predict=self._predict_memberships,
        )

    def read(self, data: Data) -> np.ndarray:
        """Return the clustered columns of some data, in the user's units."""
        return np.atleast_2d(self._columns.read(data))

    def read_weights(self, data: Data) -> None:
        """Return no weights, as GEMSEO's clusterers take none."""

    def find_outliers(self) -> None:
        """Return no mask, as GEMSEO's clusterers flag no outliers."""

    def transform(self, data: np.ndarray) -> np.ndarray:
        """Send samples in the user's units to the space that the model clusters in."""
        ends = np.cumsum([len(part) for part in self._parts.values()])
        blocks = zip(self._parts, np.hsplit(data, ends[:-1]), strict=True)
        transformers = self._model.transformer
        return np.hstack(
            [
                transformers[name].transform(block) if name in transformers else block
                for name, block in blocks
            ]
        )

    def _average(self, data: np.ndarray) -> np.ndarray:
        """Return the mean of the learning samples of each cluster."""
        sums = [np.bincount(self.labels, column) for column in data.T]
        return np.column_stack(sums) / np.bincount(self.labels)[:, None]

    def _predict_memberships(self, points: np.ndarray) -> np.ndarray:
        """Return the probabilities of the clusters that own a learning sample."""
        if not isinstance(self._model, BasePredictiveClusterer):
            msg = f"{type(self._model).__name__} cannot predict memberships."
            raise TypeError(msg)
        degrees = predict_soft_probabilities(self._model, points)[:, self._used_labels]
        degrees = np.maximum(degrees, np.finfo(float).tiny)
        return degrees / degrees.sum(axis=1, keepdims=True)

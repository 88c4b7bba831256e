"""What plots, measures, descriptions and studies may ask of a clusterer."""

from __future__ import annotations

from typing import Protocol

from gemseo.datasets.dataset import Dataset

from gemseo_clustering.data.columns import Data
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.partition import Partition


class Clustering(Protocol):
    """A trained clusterer of this package, or one of GEMSEO's in an adapter.

    The members mean what they do in :class:`.BaseCentroidClusterer`.
    """

    labels: Array
    n_clusters: int

    @property
    def title(self) -> str: ...

    @property
    def notes(self) -> tuple[str, ...]: ...

    @property
    def learning_set(self) -> Dataset: ...

    @property
    def learning_samples_indices(self) -> list[int]: ...

    @property
    def learning_rows(self) -> Array: ...

    @property
    def learning_data(self) -> Array: ...

    @property
    def learning_weights(self) -> Array | None: ...

    @property
    def weight_name(self) -> str | None: ...

    @property
    def column_names(self) -> list[str]: ...

    @property
    def centroids(self) -> Array: ...

    @property
    def partition(self) -> Partition: ...

    @property
    def scores(self) -> dict[int, float]: ...

    @property
    def converged(self) -> bool | None: ...

    @property
    def objective_history(self) -> Array: ...

    @property
    def degree_names(self) -> tuple[str, ...]: ...

    def find_outliers(self) -> Array | None: ...

    def read(self, data: Data) -> Array: ...

    def read_weights(self, data: Data) -> Array | None: ...

    def transform(self, data: Array) -> Array: ...

"""K-means, by scikit-learn."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any, ClassVar

from threadpoolctl import threadpool_limits

from gemseo_clustering.clusterers.base_centroid_clusterer import BaseCentroidClusterer
from gemseo_clustering.clusterers.sklearn_kmeans_settings import SklearnKMeans_Settings
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.backends import fork
from gemseo_clustering.engine.fit import label
from gemseo_clustering.engine.gaps import confirm_structure
from gemseo_clustering.engine.initialization.counting import Count
from gemseo_clustering.engine.initialization.seeds import seed_robustly
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.preparation import prepare
from gemseo_clustering.engine.problem import Observer, Options
from gemseo_clustering.engine.rules import Fuzzy
from gemseo_clustering.engine.starts import find_starts
from gemseo_clustering.engine.survey import Survey


class SklearnKMeans(BaseCentroidClusterer):
    """K-means, by scikit-learn, which receives the setting ``parameters``."""

    SHORT_ALGO_NAME: ClassVar[str] = "KMeans"

    LIBRARY: ClassVar[str] = "scikit-learn"

    Settings: ClassVar[type[SklearnKMeans_Settings]] = SklearnKMeans_Settings

    def _post_init(self) -> None:
        super()._post_init()
        counts = self._settings.counts
        self.algo = self._create_estimator(
            counts if isinstance(counts, int) else counts[0]
        )

    def _create_estimator(self, n_clusters: int) -> Any:
        # Importing scikit-learn with the plugin would slow down "import gemseo".
        from sklearn.cluster import KMeans

        settings = self._settings
        return KMeans(
            n_clusters, random_state=settings.random_state, **settings.parameters
        )

    def _fit(self, data: Array) -> None:
        settings, weights = self._settings, self.learning_weights
        options = Options(settings.counts, random_state=settings.random_state)
        prepared = prepare(data, weights, options, is_robust=False)
        subsample, count = prepared.k_means.subsample, Count()
        if isinstance(settings.counts, range):
            starts = find_starts(prepared, seed_robustly, options, Observer())
            subsample, count = starts.k_means.subsample, starts.count
            start = starts.seeds[0].centroids + subsample.origin
            self.algo = self._create_estimator(len(start))
            if not {"init", "n_init"} & set(settings.parameters):
                self.algo.set_params(init=start)
        else:
            self.algo = self._create_estimator(settings.counts)
        # OpenMP's threads do not survive a fork, and it waits for them for ever.
        with threadpool_limits(1, "openmp") if fork.is_child else nullcontext():
            self.algo.fit(prepared.shard.points, sample_weight=prepared.shard.weights)
        # With m = 3, memberships are the normalized inverse distances.
        centered = self.algo.cluster_centers_ - subsample.origin
        partition = Partition(centered, subsample.origin, Fuzzy(3.0), options.distance)
        self._partition, self.labels = label(partition, prepared)
        self._count = confirm_structure(count, Survey.take(self._partition, subsample))
        self._report(len(centered) - len(self._partition.centered), prepared.markers)

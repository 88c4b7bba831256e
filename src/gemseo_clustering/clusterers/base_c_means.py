"""What the c-means clusterers share: running the engine, and showing its result."""

from __future__ import annotations

import logging
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import copy
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from gemseo_clustering.clusterers.base_c_means_settings import BaseCMeans_Settings
from gemseo_clustering.clusterers.base_centroid_clusterer import BaseCentroidClusterer
from gemseo_clustering.clusterers.callbacks import FitState
from gemseo_clustering.clusterers.progress import Reporter
from gemseo_clustering.data.columns import Data, to_positions
from gemseo_clustering.engine.algorithms import Algorithm
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import create_distance
from gemseo_clustering.engine.fit import Fit, fit, resume
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.problem import Options
from gemseo_clustering.engine.solver import Stopping

LOGGER = logging.getLogger(__name__)


class BaseCMeans(BaseCentroidClusterer):
    """A clusterer of the c-means family."""

    LIBRARY: ClassVar[str] = "gemseo-clustering"

    Settings: ClassVar[type[BaseCMeans_Settings]] = BaseCMeans_Settings

    _ATTR_NOT_TO_SERIALIZE: ClassVar[set[str]] = {"algo"}

    _settings: BaseCMeans_Settings

    def _post_init(self) -> None:
        super()._post_init()
        self.algo = self._create_algorithm()
        self._result: Fit | None = None

    @abstractmethod
    def _create_algorithm(self) -> Algorithm:
        """Return the engine's algorithm for the settings."""

    def learn(
        self,
        samples: Sequence[int] | Array = (),
        fit_transformers: bool = True,
        resume: bool = False,
    ) -> None:
        """Find the clusters; if that fails, the model stays as it was.

        Args:
            samples: The positions of the samples to learn from; by default all of
                them or, to resume, the same as before.
            fit_transformers: Whether to fit the transformers to these samples.
            resume: Whether to go on from the fitted state, with the same transformers.
        """
        model = copy(self)
        model._result = self._once_trained(self._result) if resume else None
        if resume and to_positions(samples, len(self.learning_set)) is None:
            samples = () if self._rows is None else self._rows
        self._learn_on_copy(model, samples, fit_transformers and not resume)

    def _fit(self, data: Array) -> None:
        settings, previous = self._settings, self._result
        name = type(self).__name__
        reporter = Reporter(name, settings.callbacks, self._create_describer())
        run = fit if previous is None else partial(resume, previous)
        with closing(reporter):
            result = run(
                data, self.algo, self._options(), self.learning_weights, reporter
            )
            reporter.on_end(len(result.history), result.partition, result.objective)
        self._result, self._partition = result, result.partition
        self.labels, self._count = result.labels, result.count
        self._report(result.n_dropped, result.markers)
        n_iter = len(result.history) - (len(previous.history) if previous else 0)
        if result.has_collapsed:
            LOGGER.warning(
                "%s has clusters that nearly coincide; lower the fuzzifier or "
                "n_clusters, or go back to the default settings.",
                name,
            )
        if not result.converged:
            LOGGER.warning(
                "%s did not converge in %d iterations; "
                "raise %s, or call learn(resume=True).",
                name,
                n_iter,
                "max_iter" if n_iter == settings.max_iter else "patience",
            )

    def _options(self) -> Options:
        settings = self._settings
        centroids = settings.initial_centroids
        if centroids is not None and len(centroids[0]) != len(self.column_names):
            msg = (
                f"initial_centroids must have the columns {self.column_names}; "
                f"got {len(centroids[0])} column(s)."
            )
            raise ValueError(msg)
        return Options(
            n_clusters=settings.counts,
            distance=create_distance(settings.distance),
            init_method=settings.init_method,
            initial_centroids=None if centroids is None else self.transform(centroids),
            n_init=settings.n_init,
            stopping=Stopping(
                settings.max_iter,
                settings.epsilon,
                settings.patience,
                settings.restore_best,
            ),
            backend=settings.backend,
            dtype=settings.dtype,
            random_state=settings.random_state,
        )

    def _create_describer(self) -> Callable[[int, Partition, float], FitState]:
        """Return the function that turns an iterate into what callbacks receive."""
        transformation = self._once_trained(self._transformation)
        read_once = cache(lambda: self.learning_data)

        def describe(number: int, partition: Partition, objective: float) -> FitState:
            return FitState(
                number,
                objective,
                transformation.invert(partition.centroids),
                read_once(),
                self.column_names,
                partial(self._evaluate, partition.labels),
                self.transform,
            )

        return describe

    @property
    def memberships(self) -> Array:
        """The fuzzy memberships of the learning samples, computed when asked for."""
        return self.predict_proba(self.learning_data, hard=False)

    @property
    def fuzzifier(self) -> float:
        """The exponent m that was used."""
        return self.partition.fuzzifier

    @property
    def n_iter(self) -> int:
        """The number of iterations on all the learning samples."""
        return len(self.objective_history)

    @property
    def converged(self) -> bool:
        """Whether the centroids stopped moving, to within ``epsilon``."""
        return self._once_trained(self._result).converged

    @property
    def objective(self) -> float:
        """The objective at the centroids, in the space that the model clusters in."""
        return self._once_trained(self._result).objective

    @property
    def objective_history(self) -> Array:
        """The objective after each iteration."""
        return np.array(self._once_trained(self._result).history)

    @property
    def backend(self) -> str:
        """What ran the iterations: ``"jax"`` or ``"numpy"``."""
        return self._once_trained(self._result).backend


class BaseRobustCMeans(BaseCMeans):
    """A c-means clusterer for which a sample may belong to no cluster."""

    @property
    def outliers(self) -> Array:
        """Whether each learning sample is far from every cluster."""
        return self.predict_outliers(self.learning_data)

    def find_outliers(self) -> Array:
        return self.outliers

    def predict_outliers(self, data: Data) -> Any:
        """Return whether points, given as for :meth:`predict`, are outliers."""
        return self._evaluate(self.partition.outliers, data)

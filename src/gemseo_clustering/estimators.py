"""The clusterers as scikit-learn estimators.

An estimator's parameters are its clusterer's settings, with the same defaults, and the
clusterer checks them in ``fit``.
"""

from __future__ import annotations

from inspect import Parameter, Signature
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pandas import DataFrame
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gemseo_clustering.clusterers import (
    fcm,
    gath_geva,
    gustafson_kessel,
    noise_fcm,
    pcm,
    pfcm,
    sklearn_kmeans,
)
from gemseo_clustering.clusterers.base_centroid_clusterer import BaseCentroidClusterer
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.validity import fuzzy_silhouette
from gemseo_clustering.quality.indices import read_samples

__all__ = [
    "FCM",
    "PCM",
    "PFCM",
    "GathGeva",
    "GustafsonKessel",
    "NoiseFCM",
    "SklearnKMeans",
]

_COLUMN_SETTINGS = ("var_names", "weight_name")
"""The settings that choose columns, which in scikit-learn is the job of a pipeline."""

_WEIGHT_NAME = "(weight)"


class BaseCentroidEstimator(ClusterMixin, BaseEstimator):
    """A clusterer behind scikit-learn's interface."""

    model_: Any
    """The trained clusterer, for ``describe()``, the plots and all the rest."""

    labels_: Array
    """The cluster of each sample."""

    cluster_centers_: Array
    """The centroids, shaped ``(clusters, features)``, in the units of the data."""

    n_iter_: int
    """The number of iterations."""

    _clusterer: ClassVar[type[BaseCentroidClusterer]]

    def __init_subclass__(
        cls, clusterer: type[BaseCentroidClusterer] | None = None, **kwargs: Any
    ) -> None:
        """Give a subclass a constructor that takes a clusterer's settings."""
        super().__init_subclass__(**kwargs)
        if clusterer is not None:
            cls._clusterer = clusterer
            cls.__init__ = _create_constructor(clusterer)  # type: ignore[method-assign]

    def fit(
        self, X: ArrayLike, y: None = None, weights: ArrayLike | None = None
    ) -> Self:
        """Find the clusters.

        Args:
            X: The samples, shaped ``(samples, features)``.
            y: Ignored.
            weights: The weight of each sample, if any.
        """
        points = self._read(X, reset=True)
        default_names = [f"x_{index}" for index in range(points.shape[1])]
        names = getattr(self, "feature_names_in_", default_names)
        data = DataFrame(points, columns=names, copy=False)
        fields = self._clusterer.Settings.model_fields
        settings = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name in fields and not _is_default(value, fields[name])
        }
        if weights is not None:
            data[_WEIGHT_NAME] = np.asanyarray(weights)
            settings["weight_name"] = _WEIGHT_NAME
        model = self._clusterer(data, **settings)
        model.learn()
        self.model_, self.labels_ = model, model.labels
        self.cluster_centers_ = model.centroids
        self.n_iter_ = len(model.objective_history) or model.algo.n_iter_
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the cluster of each sample."""
        points = self._read(X)
        return self.model_.predict(points)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the memberships, shaped ``(samples, clusters)``."""
        points = self._read(X)
        return self.model_.predict_proba(points, hard=False)

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Return the fuzzy silhouette of samples, from -1 to 1; larger is better."""
        points = self._read(X)
        samples = read_samples(self.model_, points)
        return fuzzy_silhouette(self.model_.partition, *samples).mean()

    def _read(self, X: ArrayLike, reset: bool = False) -> Array:
        """Return samples as a matrix, after scikit-learn's checks of their features."""
        if not reset:
            check_is_fitted(self, "model_")
        if isinstance(X, np.ma.MaskedArray):  # scikit-learn would drop the mask.
            X = np.ma.filled(X.astype(float), np.nan)
        return validate_data(self, X, reset=reset, dtype=float)


def _get_default(field: Any) -> Any:
    """Return a setting's default, or ``None`` for a mutable one such as ``{}``."""
    return None if field.default_factory else field.default


def _is_default(value: Any, field: Any) -> bool:
    default = _get_default(field)
    return type(value) is type(default) and value == default


def _create_constructor(clusterer: type[BaseCentroidClusterer]) -> Any:
    """Return an ``__init__`` that stores the settings and has them as signature."""
    defaults = {
        name: _get_default(field)
        for name, field in clusterer.Settings.model_fields.items()
        if name not in _COLUMN_SETTINGS
    }
    positional = Parameter.POSITIONAL_OR_KEYWORD
    signature = Signature(
        [
            Parameter("self", positional),
            Parameter("n_clusters", positional, default=defaults.pop("n_clusters")),
            *(
                Parameter(name, Parameter.KEYWORD_ONLY, default=default)
                for name, default in defaults.items()
            ),
        ]
    )

    def __init__(self: BaseEstimator, *args: Any, **kwargs: Any) -> None:
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        del bound.arguments["self"]
        vars(self).update(bound.arguments)

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__


class BaseRobustEstimator(BaseCentroidEstimator):
    """An estimator for which a sample may belong to no cluster."""

    def predict_outliers(self, X: ArrayLike) -> Array:
        """Return whether each sample is far from every cluster."""
        points = self._read(X)
        return self.model_.predict_outliers(points)


class FCM(BaseCentroidEstimator, clusterer=fcm.FCM):
    """Fuzzy c-means."""


class GathGeva(BaseRobustEstimator, clusterer=gath_geva.GathGeva):
    """Ellipsoids of any size and density, amid noise."""


class GustafsonKessel(
    BaseCentroidEstimator, clusterer=gustafson_kessel.GustafsonKessel
):
    """Fuzzy c-means for elongated clusters."""


class NoiseFCM(BaseRobustEstimator, clusterer=noise_fcm.NoiseFCM):
    """Fuzzy c-means with a noise cluster."""


class PCM(BaseRobustEstimator, clusterer=pcm.PCM):
    """Possibilistic c-means."""


class PFCM(BaseRobustEstimator, clusterer=pfcm.PFCM):
    """Possibilistic fuzzy c-means."""


class SklearnKMeans(BaseCentroidEstimator, clusterer=sklearn_kmeans.SklearnKMeans):
    """K-means, with this package's scaling and choice of the number of clusters."""

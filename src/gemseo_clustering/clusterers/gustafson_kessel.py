"""Gustafson-Kessel: fuzzy c-means for elongated clusters."""

from __future__ import annotations

from typing import ClassVar

from gemseo_clustering.clusterers.base_c_means import BaseCMeans
from gemseo_clustering.clusterers.base_c_means_settings import none_if_auto
from gemseo_clustering.clusterers.gustafson_kessel_settings import (
    GustafsonKessel_Settings,
)
from gemseo_clustering.engine.algorithms import Algorithm, GustafsonKesselCMeans
from gemseo_clustering.engine.arrays import Array

MAX_VARIABLES = 500


class GustafsonKessel(BaseCMeans):
    """Gustafson-Kessel: fuzzy c-means for elongated clusters."""

    SHORT_ALGO_NAME: ClassVar[str] = "GustafsonKessel"

    Settings: ClassVar[type[GustafsonKessel_Settings]] = GustafsonKessel_Settings

    _settings: GustafsonKessel_Settings

    def _create_algorithm(self) -> Algorithm:
        return GustafsonKesselCMeans(none_if_auto(self._settings.fuzzifier))

    def _fit(self, data: Array) -> None:
        if data.shape[1] > MAX_VARIABLES:
            msg = (
                f"{type(self).__name__} learns a covariance by cluster, for "
                f"{MAX_VARIABLES} variables at most; reduce them with var_names or a "
                "PCA transformer."
            )
            raise ValueError(msg)
        super()._fit(data)

"""Gath-Geva: ellipsoids of any size and density, amid noise."""

from __future__ import annotations

from typing import ClassVar, cast

from gemseo_clustering.clusterers.base_c_means import BaseRobustCMeans
from gemseo_clustering.clusterers.base_c_means_settings import none_if_auto
from gemseo_clustering.clusterers.gath_geva_settings import GathGeva_Settings
from gemseo_clustering.clusterers.gustafson_kessel import GustafsonKessel
from gemseo_clustering.engine.algorithms import Algorithm
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.gath_geva import GathGevaCMeans
from gemseo_clustering.engine.gaussians import Gaussian


class GathGeva(GustafsonKessel, BaseRobustCMeans):
    """Gath-Geva: ellipsoids of any size and density, amid noise.

    A point goes to its likeliest cluster, which may not have the nearest centroid.
    """

    SHORT_ALGO_NAME: ClassVar[str] = "GathGeva"

    Settings: ClassVar[type[GathGeva_Settings]] = GathGeva_Settings

    _settings: GathGeva_Settings

    def _create_algorithm(self) -> Algorithm:
        return GathGevaCMeans(none_if_auto(self._settings.fuzzifier))

    @property
    def priors(self) -> Array:
        """The share of the samples in each cluster; the rest is noise."""
        return cast(Gaussian, self.partition.rule).priors.copy()

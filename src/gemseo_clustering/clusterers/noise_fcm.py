"""Fuzzy c-means with a noise cluster, which takes the outliers."""

from __future__ import annotations

from typing import ClassVar

from gemseo_clustering.clusterers.base_c_means import BaseRobustCMeans
from gemseo_clustering.clusterers.base_c_means_settings import none_if_auto
from gemseo_clustering.clusterers.noise_fcm_settings import NoiseFCM_Settings
from gemseo_clustering.engine.algorithms import Algorithm, NoiseCMeans


class NoiseFCM(BaseRobustCMeans):
    """Fuzzy c-means with a noise cluster, which takes the outliers.

    See Davé, Pattern Recognition Letters 12:657, 1991.
    """

    SHORT_ALGO_NAME: ClassVar[str] = "NoiseFCM"

    Settings: ClassVar[type[NoiseFCM_Settings]] = NoiseFCM_Settings

    _settings: NoiseFCM_Settings

    def _create_algorithm(self) -> Algorithm:
        settings = self._settings
        return NoiseCMeans(
            none_if_auto(settings.fuzzifier), none_if_auto(settings.noise_distance)
        )

    @property
    def noise_distance(self) -> float:
        """The distance from the centroids at which outliers begin."""
        return self.partition.outlier_limit

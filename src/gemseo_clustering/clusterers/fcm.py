"""Fuzzy c-means."""

from __future__ import annotations

from typing import ClassVar

from gemseo_clustering.clusterers.base_c_means import BaseCMeans
from gemseo_clustering.clusterers.base_c_means_settings import none_if_auto
from gemseo_clustering.clusterers.fcm_settings import FCM_Settings
from gemseo_clustering.engine.algorithms import Algorithm, FuzzyCMeans


class FCM(BaseCMeans):
    """Fuzzy c-means: each sample has a membership in each cluster, and they sum to 1.

    See Bezdek, Pattern Recognition with Fuzzy Objective Function Algorithms, 1981.
    """

    SHORT_ALGO_NAME: ClassVar[str] = "FCM"

    Settings: ClassVar[type[FCM_Settings]] = FCM_Settings

    _settings: FCM_Settings

    def _create_algorithm(self) -> Algorithm:
        return FuzzyCMeans(none_if_auto(self._settings.fuzzifier))

"""The settings of FCM."""

from __future__ import annotations

from gemseo_clustering.clusterers.base_c_means_settings import BaseCMeans_Settings


class FCM_Settings(BaseCMeans_Settings):
    """The settings of :class:`.FCM`."""

    _TARGET_CLASS_NAME = "FCM"

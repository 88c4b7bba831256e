"""Possibilistic fuzzy c-means: memberships and typicalities both move centroids."""

from __future__ import annotations

from typing import ClassVar

from gemseo_clustering.clusterers.base_c_means_settings import none_if_auto
from gemseo_clustering.clusterers.pcm import PCM
from gemseo_clustering.clusterers.pfcm_settings import PFCM_Settings
from gemseo_clustering.engine.algorithms import Algorithm, PossibilisticFuzzyCMeans


class PFCM(PCM):
    """Possibilistic fuzzy c-means: memberships and typicalities both move centroids.

    See Pal, Pal, Keller and Bezdek, IEEE Transactions on Fuzzy Systems 13:517, 2005.
    """

    SHORT_ALGO_NAME: ClassVar[str] = "PFCM"

    Settings: ClassVar[type[PFCM_Settings]] = PFCM_Settings

    _settings: PFCM_Settings

    def _create_algorithm(self) -> Algorithm:
        settings = self._settings
        return PossibilisticFuzzyCMeans(
            none_if_auto(settings.fuzzifier),
            settings.k,
            settings.max_drift,
            settings.update_gamma,
            none_if_auto(settings.typicality_fuzzifier),
            settings.a,
            settings.b,
        )

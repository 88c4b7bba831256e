"""Possibilistic c-means: each cluster says how typical a sample is of it."""

from __future__ import annotations

from typing import ClassVar, cast

from gemseo_clustering.clusterers.base_c_means import BaseRobustCMeans
from gemseo_clustering.clusterers.base_c_means_settings import none_if_auto
from gemseo_clustering.clusterers.pcm_settings import PCM_Settings
from gemseo_clustering.data.columns import Data
from gemseo_clustering.engine.algorithms import Algorithm, PossibilisticCMeans
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.rules import Possibilistic


class PCM(BaseRobustCMeans):
    """Possibilistic c-means: each cluster says how typical a sample is of it.

    See Krishnapuram and Keller, IEEE Transactions on Fuzzy Systems 1:98, 1993.
    """

    SHORT_ALGO_NAME: ClassVar[str] = "PCM"

    Settings: ClassVar[type[PCM_Settings]] = PCM_Settings

    degree_names: ClassVar[tuple[str, ...]] = ("membership", "typicality")

    _settings: PCM_Settings

    def _create_algorithm(self) -> Algorithm:
        settings = self._settings
        return PossibilisticCMeans(
            none_if_auto(settings.fuzzifier),
            settings.k,
            settings.max_drift,
            settings.update_gamma,
        )

    @property
    def gamma(self) -> Array:
        """The squared width of each cluster, in the space the model clusters in."""
        return cast(Possibilistic, self.partition.rule).gamma.copy()

    @property
    def typicalities(self) -> Array:
        """The typicalities of the learning samples, computed when asked for."""
        return self.predict_typicality(self.learning_data)

    def predict_typicality(self, data: Data) -> Array:
        """Return how typical points are of each cluster, from 0 to 1.

        Args:
            data: One point or several, as for :meth:`predict`.
        """
        return self._evaluate(self.partition.typicalities, data)

"""The validity indices as GEMSEO quality measures. Smaller is better for each."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gemseo_clustering.engine import validity
from gemseo_clustering.quality.base_validity_measure import BaseValidityMeasure

if TYPE_CHECKING:
    import numpy as np

    from gemseo_clustering.engine.partition import Partition


class XieBeniMeasure(BaseValidityMeasure):
    """The mean fuzzy scatter over the squared distance of the closest centroids."""

    _compute_terms = staticmethod(validity.xie_beni)


class FukuyamaSugenoMeasure(BaseValidityMeasure):
    """The fuzzy scatter within the clusters minus the scatter between them."""

    _compute_terms = staticmethod(validity.fukuyama_sugeno)


class PartitionEntropyMeasure(BaseValidityMeasure):
    """The mean entropy of the memberships: 0 for a crisp partition."""

    _compute_terms = staticmethod(validity.partition_entropy)


class PartitionCoefficientLoss(BaseValidityMeasure):
    """One minus the partition coefficient: 0 for a crisp partition."""

    @staticmethod
    def _compute_terms(
        partition: Partition, points: np.ndarray, weights: np.ndarray
    ) -> validity.IndexTerms:
        return validity.partition_coefficient(partition, points, weights).complement()


class FuzzySilhouetteLoss(BaseValidityMeasure):
    """One minus the fuzzy silhouette: near 0 for tight clusters that are far apart."""

    @staticmethod
    def _compute_terms(
        partition: Partition, points: np.ndarray, weights: np.ndarray
    ) -> validity.IndexTerms:
        return validity.fuzzy_silhouette(partition, points, weights).complement()

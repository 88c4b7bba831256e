"""All the validity indices of a model, at their textbook values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pandas import DataFrame

from gemseo_clustering.data.columns import Columns, Data
from gemseo_clustering.engine import validity
from gemseo_clustering.quality.adapter import adapt

if TYPE_CHECKING:
    from gemseo.mlearning.clustering.algos.base_predictive_clusterer import (
        BasePredictiveClusterer,
    )

    from gemseo_clustering.protocols import Clustering


class ValidityIndices(NamedTuple):
    """How well the clusters of a model fit some samples."""

    fuzzy_silhouette: float
    """From -1 to 1; larger is better."""

    xie_beni: float
    """From 0 to infinity, which one cluster gets; smaller is better."""

    partition_coefficient: float
    """From 1/c to 1 with c clusters; larger is better."""

    partition_entropy: float
    """From 0 to log c; smaller is better."""

    fukuyama_sugeno: float
    """Of any sign, and in proportion to the sample count; smaller is better."""


def compute_validity(
    model: BasePredictiveClusterer, data: Data | None = None
) -> ValidityIndices:
    """Compute the validity indices of a model, in the space that it clusters in.

    Args:
        model: A trained clusterer, of this package or of GEMSEO.
        data: The samples, in the user's units. If ``None``, the learning samples.

    Returns:
        The indices.
    """
    view = adapt(model)
    arguments = view.partition, *read_samples(view, data)
    return ValidityIndices(
        fuzzy_silhouette=validity.fuzzy_silhouette(*arguments).mean(),
        xie_beni=validity.xie_beni(*arguments).mean(),
        partition_coefficient=validity.partition_coefficient(*arguments).mean(),
        partition_entropy=validity.partition_entropy(*arguments).mean(),
        fukuyama_sugeno=validity.fukuyama_sugeno(*arguments).mean(),
    )


def read_samples(view: Clustering, data: Data | None) -> tuple[np.ndarray, np.ndarray]:
    """Return samples in the space that an adapted model clusters in, and weights."""
    if data is None:
        matrix, weights = view.learning_data, view.learning_weights
    else:
        matrix, weights = view.read(data), _read_weights(view, data)
    if weights is None:
        weights = np.ones(len(matrix))
    if not weights.any() or weights.min() < 0:
        msg = "An index needs samples, and weights that are 0 or more but not all 0."
        raise ValueError(msg)
    return view.transform(matrix), weights


def _read_weights(view: Clustering, data: Data) -> np.ndarray | None:
    """Return the weights of some data, if it has the model's weight variable."""
    names = Columns.select(data).positions if isinstance(data, DataFrame) else data
    if isinstance(names, Mapping) and view.weight_name in names:
        return view.read_weights(data)
    return None

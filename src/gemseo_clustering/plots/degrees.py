"""How much a sample belongs to a cluster, if to any."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from gemseo_clustering.protocols import Clustering

Degree = Literal["auto", "membership", "typicality"]


def choose_degree(model: Clustering, degree: Degree) -> str:
    """Name the degree to draw: by default the typicality, if the model has one.

    Raises:
        ValueError: When the model does not have the degree.
    """
    degrees = list(model.degree_names or ["membership"])
    if degree == "auto":
        return degrees[-1]
    if degree not in degrees:
        msg = f"degree must be 'auto' or one of {degrees} here; got {degree!r}."
        raise ValueError(msg)
    return degree


def split_outliers(model: Clustering) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of the outliers, and that of the samples to keep in view."""
    outliers = model.find_outliers()
    if outliers is None:
        outliers = np.zeros(len(model.labels), dtype=bool)
    return outliers, outliers if outliers.all() else ~outliers


def predict_degrees(model: Clustering, data: np.ndarray, degree: str) -> np.ndarray:
    """Compute the degrees of samples in the user's units, one column by cluster."""
    partition, points = model.partition, model.transform(data)
    if degree == "typicality":
        return partition.typicalities(points)
    return partition.memberships(points)

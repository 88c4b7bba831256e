"""How much a sample belongs to a cluster, if to any."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

Degree = Literal["auto", "membership", "typicality"]


def choose_degree(model: Any, degree: Degree) -> str:
    """Name the degree to draw: by default the typicality, if the model has one.

    Raises:
        ValueError: When the model does not have the degree.
    """
    degrees = ["membership"]
    if hasattr(model, "predict_typicality"):
        degrees.append("typicality")
    if degree == "auto":
        return degrees[-1]
    if degree not in degrees:
        msg = f"degree must be 'auto' or one of {degrees} here; got {degree!r}."
        raise ValueError(msg)
    return degree


def find_outliers(model: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of the outliers, and of the samples to fit the view to."""
    outliers = getattr(model, "outliers", np.zeros(len(model.labels), dtype=bool))
    return outliers, outliers if outliers.all() else ~outliers


def predict_degrees(model: Any, data: np.ndarray, degree: str) -> np.ndarray:
    """Compute the degrees of samples in the user's units, one column a cluster."""
    if degree == "typicality":
        return model.predict_typicality(data)
    return model.partition.memberships(model.transform(data))

"""The plane in which samples are drawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence


@dataclass(frozen=True)
class Plane:
    """One or two named coordinates of the samples."""

    names: list[str]
    """The names of the coordinates."""

    project: Callable[[np.ndarray], np.ndarray]
    """The function from samples in the user's units to their coordinates."""


def choose_plane(
    data: np.ndarray,
    column_names: Sequence[str],
    variables: str | Sequence[str] = (),
    transform: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Plane:
    """Choose the plane of some variables, else the one that shows the data best.

    Args:
        data: The samples to show, in the user's units.
        column_names: The names of their columns.
        variables: One or two of these names. If empty, take all the columns,
            or the first two principal components where there are more than two.
        transform: The function into the space of the principal components.

    Returns:
        The plane.

    Raises:
        ValueError: When the variables are not one or two of the column names.
    """
    if not variables and len(column_names) > 2:
        return _find_principal_plane(data, transform)

    names = list(variables or column_names)
    if isinstance(variables, str) and variables:
        names = [variables]
    if len(names) > 2 or not set(names) <= set(column_names):
        msg = f"variables must be one or two of {list(column_names)}; got {names}."
        raise ValueError(msg)

    columns = [column_names.index(name) for name in names]
    return Plane(names, lambda samples: samples[:, columns])


def _find_principal_plane(
    data: np.ndarray, transform: Callable[[np.ndarray], np.ndarray]
) -> Plane:
    """Find the first two principal components of the transformed data."""
    points = transform(data)
    mean = points.mean(axis=0)
    centred = points - mean
    variances, directions = np.linalg.eigh(centred.T @ centred)
    shares = np.maximum(variances[::-1][:2], 0) / (variances.sum() or 1)
    directions = directions[:, ::-1][:, :2]
    # An eigenvector has no sign of its own: fix one, so that pictures do not flip.
    directions *= np.sign(directions.max(axis=0) + directions.min(axis=0) + 1e-9)
    names = [
        f"Principal component {number} ({share:.1%} of the variance)"
        for number, share in enumerate(shares, start=1)
    ]
    return Plane(names, lambda samples: (transform(samples) - mean) @ directions)

"""The plane in which samples are drawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.plots.marks import sample_rows

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_N_MAIN_VARIABLES = 2
"""The most variables that are named on a principal axis."""

_N_DIRECTIONS = 32
_N_ITERATIONS = 6
"""The size of the subspace in which the principal axes are sought, and its updates."""

_MAX_SAMPLES = 10_000
"""The number of samples on which their correlations are measured."""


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
        variables: One or two of these names; ``x`` stands for ``x[0]`` and ``x[1]``.
            If empty, take all the columns or, where there are more than two,
            the first two principal components.
        transform: The function into the space of the principal components.

    Returns:
        The plane.

    Raises:
        ValueError: When the variables are not one or two of the column names.
    """
    if not len(variables) and len(column_names) > 2:
        return _find_principal_plane(data, column_names, transform)

    if not len(variables):
        variables = column_names
    names = []
    for name in [variables] if isinstance(variables, str) else variables:
        components = [other for other in column_names if other.startswith(f"{name}[")]
        names += components if components and name not in column_names else [name]
    if len(names) > 2 or not set(names) <= set(column_names):
        msg = f"variables must be one or two of {list(column_names)}; got {names}."
        raise ValueError(msg)

    columns = [column_names.index(name) for name in names]
    return Plane(names, lambda samples: samples[:, columns])


def _find_principal_plane(
    data: np.ndarray,
    column_names: Sequence[str],
    transform: Callable[[np.ndarray], np.ndarray],
) -> Plane:
    """Find the first two principal components of the transformed data."""
    points = transform(data)
    mean = points.mean(axis=0)
    axes, shares = _find_principal_axes(points - mean)

    def project(samples: np.ndarray) -> np.ndarray:
        return (transform(samples) - mean) @ axes

    samples = data[sample_rows(len(data), _MAX_SAMPLES)]
    names = [
        f"Principal component {index + 1} ({shares[index]:.1%} of the variance)"
        + _name_main_variables(coordinate, samples, column_names)
        for index, coordinate in enumerate(project(samples).T)
    ]
    return Plane(names, project)


def _find_principal_axes(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first two axes, shaped (variables, 2), and their shares of variance.

    This is subspace iteration (Halko et al., SIAM Review 53:217, 2011), which is exact
    for few variables. Importing scikit-learn's takes longer than a whole picture.
    """
    basis = np.eye(offsets.shape[1], _N_DIRECTIONS)[:, : offsets.shape[1]]
    if len(basis) > _N_DIRECTIONS:
        basis = np.random.default_rng(0).normal(size=basis.shape)
        for _ in range(_N_ITERATIONS):
            basis = np.linalg.qr(offsets.T @ (offsets @ basis)).Q
    reduced = offsets @ basis
    variances, rotation = np.linalg.eigh(reduced.T @ reduced)
    order = variances.argsort()[::-1][: min(2, len(offsets))]
    axes = basis @ rotation[:, order]
    axes *= np.sign(axes[abs(axes).argmax(axis=0), range(len(order))])
    return axes, variances[order].clip(0) / (np.linalg.norm(offsets) ** 2 or 1)


def _name_main_variables(
    coordinate: np.ndarray, samples: np.ndarray, names: Sequence[str]
) -> str:
    """Return a line that names the variables most correlated with a coordinate."""
    offsets = np.column_stack([coordinate, samples])
    offsets -= offsets[0]  # So that a constant is exactly 0, as its mean may not be.
    offsets -= offsets.mean(axis=0)
    norms = np.linalg.norm(offsets, axis=0)
    offsets /= np.where(norms > 0, norms, np.inf)
    correlations = offsets[:, 0] @ offsets[:, 1:]
    strengths = abs(correlations)
    main: dict[str, list[str]] = {}
    for column in np.argsort(-strengths)[:_N_MAIN_VARIABLES]:
        if strengths[column] > strengths.max() / 2:
            trend = "rises" if correlations[column] > 0 else "falls"
            main.setdefault(trend, []).append(names[column])
    line = ", ".join(f"{trend} with {' and '.join(main[trend])}" for trend in main)
    return line and f"\n{line}"

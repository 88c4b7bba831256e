"""The array types, and the layout in which the engine holds samples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A NumPy array or, in a formula that takes a namespace, an array of that namespace."""

Namespace = Any
"""``numpy`` or ``jax.numpy``."""

MANY = 256
"""The number of points from which the methods made for large arrays are faster."""


def lift(points: Array, origin: Array, out: Array | None = None) -> Array:
    """Lay points out in columns, above a row of ones and a row of squared norms.

    One matrix product with this layout gives all the Euclidean distances, and another
    gives all the sums that move the centroids.

    Args:
        points: The points, shaped ``(..., samples, variables)``.
        origin: The point to subtract.
        out: Where to write the result.

    Returns:
        The lifted points, shaped ``(..., variables + 2, samples)``.
    """
    if out is None:
        out = np.empty((*points.shape[:-2], len(origin) + 2, points.shape[-2]))
    centered = out[..., :-2, :]
    np.subtract(points.swapaxes(-1, -2), origin[:, None], out=centered)
    out[..., -2, :] = 1
    np.einsum("...ij,...ij->...j", centered, centered, out=out[..., -1, :])
    return out


def overwrite(function: Callable[..., Array], array: Array, *operands: Any) -> Array:
    """Apply a function to a temporary array, in its own memory if it is NumPy's."""
    if isinstance(array, np.ndarray):
        return function(array, *operands, out=array)
    return function(array, *operands)


def find_lowest(costs: Array) -> tuple[Array, Array]:
    """Return the row and the value of each column's minimum."""
    lowest = costs.min(axis=0)
    if costs.shape[1] < MANY:
        return costs.argmin(axis=0), lowest
    return find_first(costs == lowest).astype(np.intp), lowest


def find_first(mask: Array) -> Array:
    """Return the first true row of each column, as small unsigned integers.

    ``argmax`` is slow at this. A column with none gets the number of rows.
    """
    countdown = np.arange(len(mask), 0, -1, dtype=np.min_scalar_type(len(mask)))
    last = (mask.view(np.uint8) * countdown[:, None]).max(axis=0)
    return len(mask) - last


class Sums(NamedTuple):
    """The sufficient statistics of a pass over the data; w are the rule's weights."""

    points: Array
    """Σ w x, by cluster."""

    mass: Array
    """Σ w, by cluster."""

    inertia: Array
    """Σ w d², by cluster."""

    scatter: Array
    """Σ w (x - v)(x - v)ᵀ by cluster, or 0 if the distance has no use for it."""

    penalty: Array
    """The part of the objective that is not inertia."""

    total: Array
    """The sum of the samples' own weights."""


class Component:
    """A frozen part of a partition, such as its rule or its distance.

    Its array fields have one row by cluster. If it learns parameters, it gives them as
    its state: a vector in the units of the data, which the solver moves together with
    the centroids and tests for convergence in the same way.
    """

    @property
    def state(self) -> Array:
        """What the component has learnt."""
        return np.empty(0)

    def next_state(self, sums: Sums) -> Array:
        """Return the state that the sums of a sweep call for."""
        return self.state

    def with_state(self, state: Array) -> Self:
        """Return the component in another state."""
        return self

    def take(self, clusters: Array) -> Self:
        """Return the component for some clusters only."""
        rows = {
            name: value[clusters]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, **rows)  # type: ignore[type-var]

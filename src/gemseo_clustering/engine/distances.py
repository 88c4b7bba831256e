"""The distances from samples to centroids.

Samples come as :func:`.lift` lays them out, centroids are shaped
``(clusters, variables)``, and squared distances ``(clusters, samples)``.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.arrays import Array, Component, Namespace, Sums, overwrite
from gemseo_clustering.engine.checks import check_choice
from gemseo_clustering.engine.precision import double_precision
from gemseo_clustering.engine.statistics import MIN_VARIANCE_RATIO, ROUNDING

_NEAR_CENTROID = 1e-5
"""The ratio d² / |x|² under which a matrix product leaves d² too few digits."""

_NEGATIVE_ZERO = 1e-6
"""How far below 0, relative to |x|², a user's function may round a squared distance."""


def _offsets(lifted: Array, centroids: Array) -> Array:
    return lifted[None, :-2] - centroids[:, :, None]


def _measure(lifted: Array, centroids: Array, metric: str) -> Array:
    points = np.ascontiguousarray(lifted[:-2].T)
    return cdist(centroids, points, metric).astype(lifted.dtype, copy=False)


def _sum_squares(xp: Namespace, offsets: Array) -> Array:
    """Sum over the variables, in the one pass that suits each namespace."""
    if xp is np:
        return np.einsum("ijk,ijk->ik", offsets, offsets)
    return (offsets**2).sum(axis=1)


@dataclass(frozen=True)
class Distance(Component, ABC):
    """A measure of how far samples are from centroids."""

    SHIFT_INVARIANT: ClassVar[bool] = True
    """Whether the data may be centered first."""

    @abstractmethod
    def squared(self, xp: Namespace, lifted: Array, centroids: Array) -> Array:
        """Return the squared distances."""

    def precise(self, lifted: Array, centroids: Array) -> Array:
        """Return the squared distances on NumPy, accurately enough to label by."""
        return self.squared(np, lifted, centroids)

    def count_temporaries(self, n_variables: int, n_clusters: int) -> int:
        """Return about how many numbers a sweep holds at once for each sample."""
        return 2 * n_clusters + n_variables

    def moments(
        self,
        xp: Namespace,
        lifted: Array,
        centroids: Array,
        squared_distances: Array,
        weights: Array,
    ) -> tuple[Array, Array, Array, Array]:
        """Return the points, mass, inertia and scatter of :class:`.Sums`."""
        sums = lifted @ weights.T
        inertia = self._inertia(xp, sums, centroids, squared_distances, weights)
        scatter = self._scatter(xp, lifted, centroids, weights)
        return sums[:-2].T, sums[-2], inertia, scatter

    def add_prior(self, sums: Sums) -> Sums:
        """Return the sums over the data, plus those over pseudo-samples if any."""
        return sums

    def _inertia(
        self,
        xp: Namespace,
        sums: Array,
        centroids: Array,
        squared_distances: Array,
        weights: Array,
    ) -> Array:
        return (weights * squared_distances).sum(axis=1)

    def _scatter(
        self, xp: Namespace, lifted: Array, centroids: Array, weights: Array
    ) -> Array:
        return xp.zeros((), lifted.dtype)


@dataclass(frozen=True)
class ExactEuclidean(Distance):
    """The Euclidean distance, from differences."""

    def squared(self, xp: Namespace, lifted: Array, centroids: Array) -> Array:
        if xp is np:
            return _measure(lifted, centroids, "sqeuclidean")
        return _sum_squares(xp, _offsets(lifted, centroids))


@dataclass(frozen=True)
class Euclidean(Distance):
    """The Euclidean distance as a matrix product, accurate to about eps |x|²."""

    @staticmethod
    def _coefficients(xp: Namespace, centroids: Array) -> Array:
        norms = (centroids**2).sum(axis=1, keepdims=True)
        return xp.concatenate([-2 * centroids, norms, xp.ones_like(norms)], axis=1)

    def squared(self, xp: Namespace, lifted: Array, centroids: Array) -> Array:
        return overwrite(xp.abs, self._coefficients(xp, centroids) @ lifted)

    def precise(self, lifted: Array, centroids: Array) -> Array:
        if lifted.shape[1] == 1:
            return ExactEuclidean().squared(np, lifted, centroids)
        squared = self.squared(np, lifted, centroids)
        nearest, norms = squared.min(axis=0), lifted[-1]
        # Redo the samples that are almost on a centroid, or almost between two.
        doubtful = nearest < _NEAR_CENTROID * norms
        rivals = squared <= nearest + ROUNDING * (nearest + norms)
        if np.count_nonzero(rivals) > len(nearest):
            doubtful |= rivals.sum(axis=0) > 1
        redo = np.flatnonzero(doubtful)
        squared[:, redo] = ExactEuclidean().squared(np, lifted[:, redo], centroids)
        return squared

    def _inertia(
        self,
        xp: Namespace,
        sums: Array,
        centroids: Array,
        squared_distances: Array,
        weights: Array,
    ) -> Array:
        return (self._coefficients(xp, centroids).T * sums).sum(axis=0)


@dataclass(frozen=True)
class Manhattan(Distance):
    """The sum of absolute differences."""

    def squared(self, xp: Namespace, lifted: Array, centroids: Array) -> Array:
        if xp is np:
            return overwrite(np.square, _measure(lifted, centroids, "cityblock"))
        return xp.abs(_offsets(lifted, centroids)).sum(axis=1) ** 2


@dataclass(frozen=True)
class Cosine(Distance):
    """The chord between two directions: d² = 2 (1 - cos)."""

    SHIFT_INVARIANT: ClassVar[bool] = False

    def squared(self, xp: Namespace, lifted: Array, centroids: Array) -> Array:
        points, directions = self._normalize(xp, lifted, centroids)
        # A zero vector has no direction, and stays at the center of the sphere.
        norms = (directions**2).sum(axis=1, keepdims=True) + (lifted[-1] > 0)
        return xp.abs(norms - (2 * directions) @ points[:-2])

    def precise(self, lifted: Array, centroids: Array) -> Array:
        return ExactEuclidean().squared(np, *self._normalize(np, lifted, centroids))

    @staticmethod
    def _normalize(
        xp: Namespace, lifted: Array, centroids: Array
    ) -> tuple[Array, Array]:
        tiny = np.finfo(lifted.dtype).tiny
        norms = (centroids**2).sum(axis=1, keepdims=True)
        return (
            lifted * (1 / xp.sqrt(xp.maximum(lifted[-1], tiny))),
            centroids / xp.sqrt(xp.maximum(norms, tiny)),
        )


@dataclass(frozen=True)
class Custom(Distance):
    """A user's function, called on NumPy arrays."""

    function: Callable[[Array, Array], Array]

    SHIFT_INVARIANT: ClassVar[bool] = False

    def squared(self, xp: Namespace, lifted: Array, centroids: Array) -> Array:
        points = lifted[:-2].T.copy()
        # A function written with jax.numpy would otherwise round to float32.
        with double_precision():
            squared = np.asarray(self.function(points, centroids.copy()), lifted.dtype)
        shape = (len(points), len(centroids))
        if squared.shape != shape:
            msg = (
                f"The distance function must return one row by point and one column "
                f"by centroid, {shape}; it returned the shape {squared.shape}."
            )
            raise ValueError(msg)
        least = -_NEGATIVE_ZERO * lifted[-1].max()
        if not np.isfinite(squared).all() or squared.min() < least:
            msg = "The distance function must return finite, non-negative values."
            raise ValueError(msg)
        return np.abs(squared.T, order="C")


@dataclass(frozen=True)
class Mahalanobis(Distance):
    """A distance by cluster, which makes it round and keeps its volume.

    It is that of Gustafson and Kessel (IEEE Conference on Decision and Control, 1978).
    """

    shapes: Array
    """The covariance of each cluster in units of ``scales``, with a trace of 1."""

    scales: Array
    """The spread of each variable, or 0 for a constant one; one row by cluster."""

    whiteners: Array
    """The matrices that make the clusters round."""

    @classmethod
    def round(cls, scales: Array, n_clusters: int) -> Self:
        """Return the Euclidean distance between the scaled variables, as a start."""
        shape = np.diag((scales > 0) / max(int(np.count_nonzero(scales)), 1))
        return cls.from_shapes(
            np.tile(shape, (n_clusters, 1, 1)), np.tile(scales, (n_clusters, 1))
        )

    @classmethod
    def from_shapes(cls, shapes: Array, scales: Array) -> Self:
        """Return the distance under which clusters of these shapes are round."""
        return cls(shapes, scales, _whiten(shapes, scales))

    def squared(self, xp: Namespace, lifted: Array, centroids: Array) -> Array:
        # One product for all the clusters is much faster than one for each.
        shifts = -self.whiteners @ centroids[:, :, None]
        maps = xp.concatenate([self.whiteners, shifts], axis=2)
        whitened = maps.reshape(centroids.size, -1) @ lifted[:-1]
        return _sum_squares(xp, whitened.reshape(*centroids.shape, -1))

    def precise(self, lifted: Array, centroids: Array) -> Array:
        return _sum_squares(np, self.whiteners @ _offsets(lifted, centroids))

    def count_temporaries(self, n_variables: int, n_clusters: int) -> int:
        return 2 * n_clusters * (n_variables + 1)

    def _scatter(
        self, xp: Namespace, lifted: Array, centroids: Array, weights: Array
    ) -> Array:
        weighted = _offsets(lifted, centroids)
        weighted *= weights[:, None]
        sums = weighted.reshape(centroids.size, -1) @ lifted[:-1].T
        sums = sums.reshape(*centroids.shape, -1)
        return sums[:, :, :-1] - sums[:, :, -1:] * centroids[:, None]

    @property
    def _length(self) -> float:
        """What turns the shapes into lengths, as the solver needs a state to be."""
        return float(self.scales.max()) or 1.0

    @property
    def state(self) -> Array:
        return self.shapes.ravel() * self._length

    def next_state(self, sums: Sums) -> Array:
        units = np.where(self.scales > 0, self.scales, np.inf)
        scatter = sums.scatter / units[:, :, None] / units[:, None]
        # For a cluster of one point, rounding may leave a term far above the trace.
        traces = np.maximum(scatter.trace(0, 1, 2), abs(scatter).max(axis=(1, 2)))
        traces = traces[:, None, None]
        shapes = np.divide(scatter, traces, out=self.shapes.copy(), where=traces > 0)
        return shapes.ravel() * self._length

    def with_state(self, state: Array) -> Self:
        shapes = state.reshape(self.shapes.shape) / self._length
        return replace(self, shapes=shapes, whiteners=_whiten(shapes, self.scales))


def _whiten(shapes: Array, scales: Array) -> Array:
    """Return the matrices of determinant 1 that make some shapes round."""
    whiteners = np.zeros_like(shapes)
    varying = np.flatnonzero(scales[0])
    if varying.size:
        variances, axes = np.linalg.eigh(shapes[:, varying][:, :, varying])
        deviations = np.sqrt(np.maximum(variances, MIN_VARIANCE_RATIO))
        units = scales[:, varying]
        mean = np.exp(np.log(deviations * units).mean(axis=1, keepdims=True))
        stretched = axes * (mean / deviations)[:, None] / units[:, :, None]
        whiteners[:, : varying.size, varying] = stretched.swapaxes(1, 2)
    return whiteners


DISTANCES = (Cosine, Custom, Euclidean, ExactEuclidean, Mahalanobis, Manhattan)


def create_distance(distance: str | Callable[[Array, Array], Array]) -> Distance:
    """Return the distance for a name, or for a function of points and centroids."""
    if callable(distance):
        return Custom(distance)
    named = {"euclidean": Euclidean(), "manhattan": Manhattan(), "cosine": Cosine()}
    check_choice("distance", distance, list(named))
    return named[distance]

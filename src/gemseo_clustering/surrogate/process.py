"""Gaussian-process experts, conditioned on their samples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.kernel import (
    JITTER,
    Kernel,
    combine,
    invert_root,
    warp,
)
from gemseo_clustering.surrogate.scaling import REACH, Scaling

_BATCH_SIZE = 256
"""The number of points predicted at once, which bounds the memory."""

_FEW_POINTS = 32
"""The number of points up to which a prediction is summed in extended precision.

Its terms cancel by many digits, and finite differences and MDAs would see the noise.
"""


def in_batches(method: Callable[[Any, Array], Array]) -> Callable[[Any, Array], Array]:
    """Make a method of many points work on a few at a time."""

    @wraps(method)
    def run(self: Any, inputs: Array) -> Array:
        if len(inputs) <= _BATCH_SIZE:
            return method(self, inputs)
        batches = np.array_split(inputs, -(-len(inputs) // _BATCH_SIZE))
        return np.concatenate([method(self, batch) for batch in batches])

    return run


@dataclass(frozen=True)
class Process:
    """Experts that are one Gaussian process over the inputs and the regime.

    The experts share a part of the kernel, so each learns from the others' samples.
    """

    box: Scaling
    kernel: Kernel

    centres: Array
    """The samples that carry the kernel, in [-1, 1], shaped (centres, inputs)."""

    memberships: Array
    """The part of each expert in each centre, shaped (centres, experts)."""

    coefficients: Array
    """The coefficient of each centre, shaped (centres, ...)."""

    mean: Array
    """The prior mean, shaped (...)."""

    @in_batches
    def evaluate(self, inputs: Array) -> Array:
        """Compute the posterior means, shaped (points, experts, ...)."""
        kernel, points = self.kernel, self._scale(inputs)
        warped = warp(points, kernel.bends)[0]
        if len(points) <= _FEW_POINTS:
            warped = warped.astype(np.longdouble)
        terms = kernel.compute_terms(warped, self._warped).values
        common, own, additive = self._coefficients
        values = combine(kernel.shared, terms) @ common
        values += kernel.compute_waves(points) @ additive
        values = values[:, None]
        if self.memberships.shape[1] > 1:
            values = values + (combine(kernel.own, terms) @ own).swapaxes(0, 1)
        values = values.astype(float)
        return values.reshape(*values.shape[:2], *self.mean.shape) + self.mean

    def differentiate(self, inputs: Array) -> Array:
        """Compute the gradients, shaped (points, experts, ..., inputs)."""
        kernel, points = self.kernel, self._scale(inputs)
        warped, stretches = warp(points, kernel.bends)
        terms = kernel.compute_terms(warped, self._warped)
        dimension = points.shape[1]

        def compute_gradients(variances: Array) -> Array:
            by_product, by_distance = kernel.compute_slopes(terms, variances)
            gradients = by_product[:, None] * self._warped.T / dimension
            if kernel.lengths.size:
                offsets = warped[:, :, None] - self._warped.T
                gradients += (
                    2 * by_distance[:, None] * offsets / kernel.lengths[:, None] ** 2
                )
            return (gradients * stretches[:, :, None])[:, None]

        common, own, additive = self._coefficients
        gradients = compute_gradients(kernel.shared) @ common
        if self.memberships.shape[1] > 1:
            gradients = gradients + compute_gradients(kernel.own) @ own
        if additive.size:
            waves = kernel.compute_waves(points, 1).reshape(len(points), dimension, -1)
            additive = additive.reshape(dimension, waves.shape[2], -1)
            gradients += (waves.swapaxes(0, 1) @ additive).swapaxes(0, 1)[:, None]
        gradients *= ((abs(points) < REACH) / self.box.width)[:, None, :, None]
        shape = (*gradients.shape[:2], *self.mean.shape, dimension)
        return gradients.swapaxes(2, 3).reshape(shape)

    def compute_covariance(self, inputs: Array, weights: Array, full: bool) -> Array:
        """Compute the posterior covariance of the blended experts, noise included.

        Args:
            inputs: The points, shaped (points, inputs).
            weights: The weights of the experts, shaped (points, experts).
            full: Whether to compute the whole matrix, rather than its diagonal.

        Returns:
            The covariance, up to the scale of each output.
        """
        kernel, points = self.kernel, self._scale(inputs)
        root, noise = self._factor
        cross = kernel.compute(points, self.centres, weights @ self.memberships.T)
        whitened = cross @ root.T
        prior = kernel.compute_diagonal(points, (weights**2).sum(axis=1))
        variances = (prior - (whitened**2).sum(axis=1)).clip(0) + noise
        if not full:
            return variances
        covariance = kernel.compute(points, points, weights @ weights.T)
        covariance -= whitened @ whitened.T
        np.fill_diagonal(covariance, variances)
        return covariance

    @cached_property
    def has_borders(self) -> bool:
        """Whether each centre belongs to one expert, rather than to their blend."""
        return bool((self.memberships.max(axis=1) == 1).all())

    def select_outputs(self, columns: Array) -> Process:
        """Keep some of the outputs."""
        coefficients, mean = self.coefficients[:, columns], self.mean[columns]
        return replace(self, coefficients=coefficients, mean=mean)

    def _scale(self, inputs: Array) -> Array:
        return self.box.apply(inputs).clip(-REACH, REACH)

    @cached_property
    def _warped(self) -> Array:
        return warp(self.centres, self.kernel.bends)[0]

    @cached_property
    def _coefficients(self) -> tuple[Array, Array, Array]:
        """The coefficients of the shared terms, of each expert's, and of the sines."""
        common = self.coefficients.reshape(len(self.centres), -1)
        additive = self.kernel.compute_waves(self.centres).T @ common
        return common, self.memberships.T[:, :, None] * common, additive

    @cached_property
    def _factor(self) -> tuple[Array, float]:
        """The inverse Cholesky factor, too large to be stored, and the noise in it."""
        overlaps = self.memberships @ self.memberships.T
        prior = self.kernel.compute(self.centres, self.centres, overlaps)
        noise = self.kernel.noise + JITTER * prior.diagonal().mean()
        return invert_root(prior, self.kernel.noise), noise

"""Gaussians with full covariances, as the clusters of a mixture."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.initialization.mixture import Background
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.statistics import MIN_VARIANCE_RATIO, TINY


@dataclass(frozen=True)
class UnitBox:
    """The subsample, in the space where the box of the background is a unit cube."""

    columns: Array
    """The points, shaped ``(variables, points)``."""

    ridge: Array
    """What is added to each covariance."""

    point_weight: float
    """The least weight of a point."""

    @classmethod
    def create(cls, subsample: Subsample, background: Background, blur: float) -> Self:
        """Scale a subsample, given the least deviation along a discrete variable."""
        sides, kept, _ = background
        ridge = (blur * subsample.level_gaps[kept] / sides[kept]) ** 2
        columns = subsample.scale_columns(sides, kept)
        return cls(columns, np.diag(ridge), subsample.clipped_weights.min())

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """The two variables of each row of :attr:`products`."""
        return np.triu_indices(len(self.columns))

    @cached_property
    def products(self) -> Array:
        """The products of two variables, in which any covariance is linear."""
        return self.columns[self.pairs[0]] * self.columns[self.pairs[1]]


@dataclass(frozen=True)
class EllipsoidalGaussians:
    """The Gaussians that are likeliest for some weights of the points in a box."""

    box: UnitBox

    is_tied: bool
    """Whether the Gaussians share one covariance."""

    responsibilities: Array
    """The weights from which the means and the covariances are estimated."""

    def maximize(self, responsibilities: Array) -> Self:
        # The estimates are made when they are needed, which spares the last ones.
        return replace(self, responsibilities=responsibilities)

    def compute_log_densities(self, out: Array) -> None:
        box, (means, covariances) = self.box, self._estimate()
        variances, axes = np.linalg.eigh(covariances)
        variances = np.maximum(variances, MIN_VARIANCE_RATIO)
        precisions = (axes / variances[:, None]) @ axes.swapaxes(1, 2)
        slopes = (precisions @ means[:, :, None])[:, :, 0]
        squared = (-2 * slopes) @ box.columns
        squared += (slopes * means).sum(axis=1, keepdims=True)
        if self.is_tied:
            squared += np.einsum("ij,ij->j", precisions[0] @ box.columns, box.columns)
        else:
            rows, columns = box.pairs
            coefficients = precisions[:, rows, columns] * (1 + (rows != columns))
            squared += coefficients @ box.products
        squared += np.log(2 * np.pi * variances).sum(axis=1, keepdims=True)
        np.multiply(squared, -0.5, out=out)

    def compute_mean_log_densities(self) -> Array:
        """Return about the mean log-density of each Gaussian, under its weights."""
        _, covariances = self._estimate()
        identity = np.eye(len(self.box.columns))
        _, log_volumes = np.linalg.slogdet(covariances + MIN_VARIANCE_RATIO * identity)
        return -(log_volumes + len(identity) * (np.log(2 * np.pi) + 1)) / 2

    def _estimate(self) -> tuple[Array, Array]:
        """Return the means, and one covariance or one for each."""
        box, weights = self.box, self.responsibilities
        masses = weights.sum(axis=1)[:, None, None] + TINY
        means = weights @ box.columns.T / masses[:, 0]
        if self.is_tied:
            total = (box.columns * weights.sum(axis=0)) @ box.columns.T
            pooled = (total - (means * masses[:, 0]).T @ means) / masses.sum()
            return means, pooled[None] + box.ridge
        scatter = np.empty((*means.shape, len(box.columns)))
        rows, columns = box.pairs
        scatter[:, rows, columns] = scatter[:, columns, rows] = weights @ box.products.T
        scatter -= masses * means[:, None] * means[:, :, None]
        # One point of the pooled shape keeps a small cluster from being flat.
        scatter += box.point_weight * scatter.sum(axis=0) / masses.sum()
        return means, scatter / (masses + box.point_weight) + box.ridge

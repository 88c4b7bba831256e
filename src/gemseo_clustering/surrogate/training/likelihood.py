"""The marginal likelihood of a kernel, and its derivatives in the hyperparameters.

See Rasmussen and Williams, Gaussian Processes for Machine Learning (2006), section 5.4.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import blas, lapack

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.kernel import (
    FREQUENCIES,
    JITTER,
    Kernel,
    factorise,
    warp,
)
from gemseo_clustering.surrogate.training.samples import TrainingSet


class Likelihood:
    """The likelihood of a covariance K, at its best overall variance.

    The derivative D of K in a hyperparameter matters through D K⁻¹ y and the trace of
    K⁻¹ D alone. The private methods join them in one row for each hyperparameter.
    """

    def __init__(
        self,
        kernel: Kernel,
        samples: TrainingSet,
        targets: Array,
        overlaps: Array | None,
    ) -> None:
        """Compute minus the log-likelihood; without regimes there are no overlaps."""
        self.kernel, self.samples, self.overlaps = kernel, samples, overlaps
        self.warped = warp(samples.points, kernel.bends)[0]
        self.terms = kernel.compute_terms(self.warped, self.warped)
        self.waves = (
            samples.sines[:, : kernel.amplitudes.size] * kernel.amplitudes.ravel()
        )
        covariance = self.waves @ self.waves.T
        covariance += kernel.sum_terms(self.terms.values, overlaps)
        self.factor = factorise(covariance, kernel.noise / samples.weights)
        self.alpha = lapack.dpotrs(self.factor, targets, lower=True)[0]
        self.deviation = np.sqrt(self.alpha @ targets / len(targets))
        self.loss = np.log(self.deviation * self.factor.diagonal()).sum()

    def differentiate(self) -> tuple[Array, Array]:
        """Compute the gradient of the loss, and the average information as its Hessian.

        See Gilmour, Thompson and Cullis, Average information REML (1995). Both follow
        the order of the kernel's fields, and are in logarithms but for the bends.
        """
        kernel, values, size = self.kernel, self.terms.values, len(self.alpha)
        root = lapack.dtrtri(self.factor, lower=True)[0]
        lower = lapack.dlauum(root, lower=True)[0]
        self.precision, diagonal = lower.T + lower, lower.diagonal()
        # The jitter grows with the trace of the covariance.
        self.precision.flat[:: size + 1] = diagonal + JITTER * diagonal.mean()

        noises = kernel.noise / self.samples.weights
        rows = [kernel.shared[:, None] * self._reduce(values)]
        if self.overlaps is not None:
            rows.append(kernel.own[:, None] * self._reduce(values * self.overlaps))
        rows.append(np.append(noises * self.alpha, noises @ diagonal))
        if kernel.lengths.size:
            rows += self._differentiate_inputs()
        if kernel.additive.size:
            rows += list(self._differentiate_waves(root))
        table = np.vstack(rows)
        products, traces = table[:, :-1] / self.deviation, table[:, -1]
        fits, whitened = products @ self.alpha / self.deviation, products @ root.T
        information = whitened @ whitened.T - np.outer(fits, fits) / size
        return (traces - fits) / 2, information / 2

    def _differentiate_inputs(self) -> list[Array]:
        """Return the rows of the bends, of the lengths and of the roughness."""
        kernel, terms, warped = self.kernel, self.terms, self.warped.T
        by_product, by_distance = kernel.compute_slopes(terms, kernel.shared)
        matern = kernel.shared[-1]
        if self.overlaps is not None:
            own = kernel.compute_slopes(terms, kernel.own)
            by_product += self.overlaps * own[0]
            by_distance += self.overlaps * own[1]
            matern = matern + self.overlaps * kernel.own[-1]
        shifts = (warp(self.samples.points, kernel.bends + 1e-6)[0].T - warped) / 1e-6

        # Both move a squared distance by some (pᵢ - pⱼ)(qᵢ - qⱼ), which is expanded.
        p = np.vstack([warped, warped]) * 2 / np.tile(kernel.lengths, 2)[:, None] ** 2
        q = np.vstack([shifts, -warped])
        rows = self._reduce_products(by_distance, p * q, np.ones((1, q.shape[1])))
        rows -= self._reduce_products(by_distance, p, q)
        rows[: len(warped)] += self._reduce_products(
            by_product, warped, shifts / len(warped)
        )
        return [rows, self._reduce((matern * terms.matern_slope * terms.squares)[None])]

    def _differentiate_waves(self, root: Array) -> Array:
        """Return the rows of the additive term's variances, then of its lengths."""
        variances, lengths = self.kernel.additive[:, :, None]
        decays = 6 / (1 + (lengths * FREQUENCIES) ** 2)
        decays -= (self.kernel.amplitudes**2 / variances * decays).sum(axis=1)[:, None]
        factors = np.stack([np.ones_like(decays), decays], axis=1)
        waves = self.waves.T.reshape(*decays.shape, -1)
        whitened = blas.dtrmm(1, root, self.waves.T, side=1, lower=1, trans_a=1)
        traces = np.einsum("fn,fn->f", whitened, whitened).reshape(*decays.shape, 1)
        products = (factors * (waves @ self.alpha)[:, None]) @ waves
        return np.concatenate([products, factors @ traces], axis=2).swapaxes(0, 1)

    def _reduce(self, matrices: Array) -> Array:
        """Return the row of each of some derivatives."""
        traces = matrices.reshape(len(matrices), -1) @ self.precision.ravel()
        return np.column_stack([matrices @ self.alpha, traces])

    def _reduce_products(self, matrix: Array, p: Array, q: Array) -> Array:
        """Return the row of matrixᵢⱼ (pᵢ qⱼ + qᵢ pⱼ), for each row of p and q."""
        products = p * ((q * self.alpha) @ matrix) + q * ((p * self.alpha) @ matrix)
        traces = 2 * (q @ (matrix * self.precision) * p).sum(axis=1)
        return np.column_stack([products, traces])

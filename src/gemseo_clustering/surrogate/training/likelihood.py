"""The hyperparameters of a kernel, by maximum marginal likelihood under weak priors.

See Rasmussen and Williams, Gaussian Processes for Machine Learning (2006), section 5.4.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.kernel import (
    FREQUENCIES,
    JITTER,
    Kernel,
    combine,
    compute_sines,
    invert_root,
    warp,
)
from gemseo_clustering.surrogate.mixture import to_scale
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.samples import TrainingSet, count_levels

_PRETUNING_SIZE = 150
_MAX_EVALUATIONS = 40

_TOLERANCE = 3e-3
"""The gain in log-likelihood by sample, over three steps, that ends the search."""

_LEAST_NOISE = 3e-5
"""The noise added to exact outputs while tuning, in standard deviations."""

_LEAST_LENGTH = 3.0
"""The least length, in half-steps of a grid: nothing supports a shorter one."""

_PRIORS: dict[str, tuple[Any, ...]] = {
    "shared": (0.0, 3.0, 3.0),
    "own": (-2.0, 4.0, 3.0),
    "noise": (-10.0, 10.0, 3.0),
    "bends": (0.0, 0.2, 0.2),
    "lengths": (0.0, 1.5, 0.7),
    "roughness": (0.0, 1.0, 1.0),
    "additive": ([[-3.0], [-1.0]], [[4.0], [1.5]], [[3.0], [1.0]]),
}
"""The mean and deviation of each hyperparameter's normal prior, and its step size.

All but the bends are logarithms, and the lengths are relative to the box's radius.
"""


def create_kernel(dimension: int, degree: int | None, additive: bool = True) -> Kernel:
    """Create the kernel to start from: a polynomial one if there is a degree."""
    shared = np.ones(degree + 1) if degree else np.array([1, 1, 0.3, 1, 0.1])
    n_lengths = 0 if degree else dimension
    return Kernel(
        degree=degree or 2,
        shared=shared,
        own=0 * shared,
        noise=1e-3,
        bends=np.zeros(dimension),
        lengths=np.full(n_lengths, np.sqrt(dimension)),
        roughness=1.0,
        additive=np.full((2, n_lengths * additive), 0.3),
    )


def pretune(
    kernel: Kernel, samples: TrainingSet, log_sign: int, labels: Array
) -> Kernel:
    """Tune a first kernel on a few samples, if that saves time on all of them."""
    rows = np.flatnonzero(samples.known)[:_PRETUNING_SIZE]
    if samples.known.sum() < 1.5 * len(rows):
        return kernel
    return tune(kernel, samples.select(rows), log_sign, labels[rows])


def tune(kernel: Kernel, samples: TrainingSet, log_sign: int, labels: Array) -> Kernel:
    """Move the hyperparameters of a kernel to their most probable values, by L-BFGS.

    Args:
        kernel: The kernel to start from.
        samples: The samples of one output.
        log_sign: The sign of the output if its logarithm is fitted, and else 0.
        labels: The regime of each sample.
    """
    samples, labels = samples.select(samples.known), labels[samples.known]
    points, values = samples.points, to_scale(samples.values, log_sign)
    targets = Scaling.from_moments(values).apply(values)[:, 0]
    # Without any noise, the likelihood would reward whatever makes the jitter smaller.
    targets += _LEAST_NOISE * np.random.default_rng(0).standard_normal(len(targets))
    sines = compute_sines(points[:, : kernel.additive.shape[1]])
    same = (labels[:, None] == labels).astype(float) if labels.any() else None
    space = _SearchSpace(kernel, count_levels(points), same is not None)
    # Once it has freed a large block, glibc stops handing smaller ones back each step.
    np.empty(2**21)

    def evaluate(position: Array) -> tuple[float, Array]:
        trial = space.to_kernel(position)
        loss, slopes = _compute_loss(trial, samples, sines, targets, same)
        offsets = position * space.steps / space.deviations
        gradient = (space.flatten(slopes) + offsets / space.deviations) * space.steps
        return (loss + offsets @ offsets / 2) / len(points), gradient / len(points)

    losses: list[float] = []

    def stop_on_stall(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        if len(losses) > 3 and losses[-4] - losses[-1] < _TOLERANCE:
            raise StopIteration

    result = minimize(
        evaluate,
        space.start,
        jac=True,
        method="L-BFGS-B",
        bounds=space.bounds,
        callback=stop_on_stall,
        options={"maxfun": _MAX_EVALUATIONS, "maxcor": 30, "maxls": 6},
    )
    return space.to_kernel(result.x)


class _SearchSpace:
    """The free hyperparameters as a vector, in steps from the means of their priors."""

    def __init__(self, kernel: Kernel, n_levels: Array, has_regimes: bool) -> None:
        names = ["shared", "noise"] + ["own"] * has_regimes
        if kernel.lengths.size:
            names += ["bends", "lengths", "roughness", "additive"]
        self.kernel = kernel
        self.shapes = {name: np.shape(getattr(kernel, name)) for name in names}
        self.cuts = np.cumsum([np.size(getattr(kernel, name)) for name in names])[:-1]
        priors = _PRIORS | {
            "lengths": (np.log(len(n_levels)) / 2, *_PRIORS["lengths"][1:])
        }
        self.means, self.deviations, self.steps = (
            self.flatten({name: priors[name][i] for name in names}) for i in range(3)
        )
        self.is_log = self.flatten({name: name != "bends" for name in names})
        start = self.flatten(vars(kernel))
        start[self.is_log] = np.log(start[self.is_log])
        self.start = (start - self.means) / self.steps

        shortest = np.log(_LEAST_LENGTH / (n_levels - 1).clip(1))
        least = dict.fromkeys(names, -np.inf)
        lower = self.flatten(
            least | {"lengths": shortest, "additive": shortest + np.c_[[-np.inf, 0]]}
        )
        reach = 7 * self.deviations.clip(max=3)
        self.bounds = (
            np.c_[np.maximum(lower - self.means, -reach), reach] / self.steps[:, None]
        )

    def flatten(self, parts: Mapping[str, Any]) -> Array:
        """Join one value or array for each hyperparameter."""
        shapes = self.shapes.items()
        return np.concatenate([np.full(s, parts[name]).ravel() for name, s in shapes])

    def to_kernel(self, position: Array) -> Kernel:
        values = self.means + self.steps * position
        parts = np.split(np.where(self.is_log, np.exp(values), values), self.cuts)
        fields: dict[str, Any] = {
            name: part.reshape(shape)[()]
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }
        return replace(self.kernel, **fields)


def _compute_loss(
    kernel: Kernel,
    samples: TrainingSet,
    sines: Array,
    targets: Array,
    same: Array | None,
) -> tuple[float, dict[str, Any]]:
    """Compute minus the log-likelihood, at its best overall variance, and its gradient.

    The gradient is in the logarithms of the hyperparameters, but for the bends.
    """
    points, weights = samples.points, samples.weights
    n_samples, dimension = points.shape
    warped = warp(points, kernel.bends)[0]
    terms = kernel.compute_terms(warped, warped)
    waves = sines * kernel.amplitudes.ravel()
    covariance = combine(kernel.shared, terms.values)
    if waves.size:
        covariance += waves @ waves.T
    if same is not None:
        covariance += same * combine(kernel.own, terms.values)
    root = invert_root(covariance, kernel.noise / weights)
    slopes = root.T @ root
    coefficients = slopes @ targets
    variance = coefficients @ targets / n_samples
    loss = n_samples / 2 * np.log(variance) - np.log(root.diagonal()).sum()

    # Twice the derivative of the loss in each entry of the covariance matrix.
    slopes -= np.outer(coefficients / variance, coefficients)
    gradient: dict[str, Any] = {
        "noise": kernel.noise * slopes.diagonal() @ (1 / weights)
    }
    slopes.flat[:: n_samples + 1] += JITTER * slopes.diagonal().mean()
    parts = (
        {"shared": slopes} if same is None else {"shared": slopes, "own": slopes * same}
    )
    for name, part in parts.items():
        flat_terms = terms.values.reshape(len(terms.values), -1)
        gradient[name] = getattr(kernel, name) * (flat_terms @ part.ravel())
    if kernel.lengths.size:
        scaled = warped / kernel.lengths

        def pull(matrix: Array) -> Array:
            """Differentiate a weighted sum of squared distances in the points."""
            return 4 * (matrix.sum(axis=1)[:, None] * scaled - matrix @ scaled)

        by_warped = by_scaled = roughness = np.zeros_like(points)
        for name, part in parts.items():
            variances = getattr(kernel, name)
            by_product, by_distance = kernel.compute_slopes(terms, variances)
            by_warped = by_warped + (by_product * part) @ warped * (2 / dimension)
            by_scaled = by_scaled + pull(by_distance * part)
            roughness = roughness + variances[-1] * pull(terms.matern_slope * part)
        bending = (warp(points, kernel.bends + 1e-6)[0] - warped) / 1e-6
        energies = ((slopes @ waves) * waves).sum(axis=0).reshape(-1, len(FREQUENCIES))
        decays = 6 / (1 + (kernel.additive[1, :, None] * FREQUENCIES) ** 2)
        spectrum = kernel.amplitudes**2 / kernel.additive[0, :, None]
        decays -= (spectrum * decays).sum(axis=1, keepdims=True)
        gradient |= {
            "bends": ((by_warped + by_scaled / kernel.lengths) * bending).sum(axis=0),
            "lengths": -(by_scaled * scaled).sum(axis=0),
            "roughness": (roughness * scaled).sum() / 2,
            "additive": np.array([energies, energies * decays]).sum(axis=2),
        }
    return loss, {name: value / 2 for name, value in gradient.items()}

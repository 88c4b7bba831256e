"""The hyperparameters of a kernel, by maximum marginal likelihood under weak priors.

See Rasmussen and Williams, Gaussian Processes for Machine Learning (2006), section 5.4.
"""

from __future__ import annotations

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

_MAX_EVALUATIONS = 40

_TOLERANCE = 3e-3
"""The gain in log-likelihood by sample, over three steps, that ends the search."""

_PRIORS = {
    "shared": (0.0, 3.0, 3.0),
    "own": (-2.0, 4.0, 3.0),
    "noise": (-10.0, 10.0, 3.0),
    "bends": (0.0, 0.5, 0.5),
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


def tune(
    kernel: Kernel, points: Array, targets: Array, labels: Array, weights: Array
) -> Kernel:
    """Move the hyperparameters of a kernel to their most probable values, by L-BFGS.

    Args:
        kernel: The kernel to start from.
        points: The inputs, in [-1, 1].
        targets: The standardised outputs, shaped (samples,).
        labels: The regime of each sample.
        weights: The inverse of each sample's share of the noise.
    """
    if not targets.any():
        return kernel
    sines = compute_sines(points[:, : kernel.additive.shape[1]])
    same = (labels[:, None] == labels).astype(float) if labels.any() else None
    names = ["shared", "noise"] + ["own"] * (same is not None)
    if kernel.lengths.size:
        names += ["bends", "lengths", "roughness", "additive"]
    shapes = [np.shape(getattr(kernel, name)) for name in names]
    cuts = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])[:-1]

    def flatten(parts: dict[str, Any]) -> Array:
        pairs = zip(names, shapes, strict=True)
        return np.concatenate([np.broadcast_to(parts[n], s).ravel() for n, s in pairs])

    means, deviations, steps = (
        flatten({name: prior[i] for name, prior in _PRIORS.items()}) for i in range(3)
    )
    means += flatten({n: (n == "lengths") * np.log(points.shape[1]) / 2 for n in names})
    is_log = flatten({name: name != "bends" for name in names})

    def to_kernel(position: Array) -> Kernel:
        values = means + steps * position
        parts = zip(
            names,
            np.split(np.where(is_log, np.exp(values), values), cuts),
            shapes,
            strict=True,
        )
        fields: dict[str, Any] = {
            n: part.reshape(shape)[()] for n, part, shape in parts
        }
        return replace(kernel, **fields)

    def evaluate(position: Array) -> tuple[float, Array]:
        loss, gradient = _compute_loss(
            to_kernel(position), points, sines, targets, same, weights
        )
        offsets = position * steps / deviations
        gradient = (flatten(gradient) + offsets / deviations) * steps
        return (loss + offsets @ offsets / 2) / len(points), gradient / len(points)

    losses: list[float] = []

    def stop_on_stall(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        if len(losses) > 3 and losses[-4] - losses[-1] < _TOLERANCE:
            raise StopIteration

    start = flatten({name: getattr(kernel, name) for name in names})
    start[is_log] = np.log(start[is_log])
    reach = 7 * deviations.clip(max=3) / steps
    result = minimize(
        evaluate,
        (start - means) / steps,
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([-reach, reach]),
        callback=stop_on_stall,
        options={"maxfun": _MAX_EVALUATIONS, "maxcor": 30, "maxls": 6},
    )
    return to_kernel(result.x)


def _compute_loss(
    kernel: Kernel,
    points: Array,
    sines: Array,
    targets: Array,
    same: Array | None,
    weights: Array,
) -> tuple[float, dict[str, Any]]:
    """Compute minus the log-likelihood, at its best overall variance, and its gradient.

    The gradient is in the logarithms of the hyperparameters, but for the bends.
    """
    n_samples, dimension = points.shape
    warped = warp(points, kernel.bends)[0]
    terms, waves = (
        kernel.compute_terms(warped, warped),
        sines * kernel.amplitudes.ravel(),
    )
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
        decays = 6 / (1 + (kernel.additive[1, :, None] * FREQUENCIES) ** 2) - 5
        gradient |= {
            "bends": ((by_warped + by_scaled / kernel.lengths) * bending).sum(axis=0),
            "lengths": -(by_scaled * scaled).sum(axis=0),
            "roughness": (roughness * scaled).sum() / 2,
            "additive": np.array([energies, energies * decays]).sum(axis=2),
        }
    return loss, {name: value / 2 for name, value in gradient.items()}

"""The most probable hyperparameters of a kernel, under weak priors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.kernel import Kernel
from gemseo_clustering.surrogate.mixture import to_scale
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.likelihood import Likelihood
from gemseo_clustering.surrogate.training.samples import TrainingSet, count_levels

_PRETUNING_SIZE = 150
_MAX_STEPS = 20

_TOLERANCE = 0.002
"""The gain in log-likelihood that is not worth another step, over n^1.5 for n samples.

Many samples make a step dear, and leave the predictions little to gain from it.
"""

_FIRST_DAMPING = 0.01
"""The damping of the first step, by sample."""

_MAX_STEP = 2.0
"""The most that a hyperparameter moves at once, in its step size."""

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
        noise=1e-5,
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
    memberships = np.eye(labels.max() + 1)[labels[rows]]
    return tune(kernel, samples.select(rows), log_sign, memberships)


def tune(
    kernel: Kernel, samples: TrainingSet, log_sign: int, memberships: Array
) -> Kernel:
    """Move the hyperparameters to their most probable values, by Levenberg-Marquardt.

    Args:
        kernel: The kernel to start from.
        samples: The samples of one output.
        log_sign: The sign of the output if its logarithm is fitted, and else 0.
        memberships: The part of each expert in each sample, shaped (samples, experts).
    """
    samples, memberships = samples.complete, memberships[samples.known]
    values, size = to_scale(samples.values, log_sign), len(samples)
    targets = Scaling.from_moments(values).apply(values)[:, 0]
    # Without any noise, the likelihood would reward whatever makes the jitter smaller.
    targets += _LEAST_NOISE * np.random.default_rng(0).standard_normal(size)
    overlaps = memberships @ memberships.T if memberships.shape[1] > 1 else None
    space = _SearchSpace(kernel, count_levels(samples.points), overlaps is not None)
    # Once it has freed a large block, glibc stops handing smaller ones back each step.
    np.empty(2**21)

    def evaluate(position: Array) -> tuple[float, Likelihood]:
        fit = Likelihood(space.to_kernel(position), samples, targets, overlaps)
        return fit.loss + space.precisions @ position**2 / 2, fit

    position, damping = space.start.clip(*space.bounds), _FIRST_DAMPING * size
    (loss, fit), gain = evaluate(position), np.inf
    for _ in range(_MAX_STEPS):
        if gain > 0:
            gradient, hessian = fit.differentiate()
            gradient = gradient * space.steps + space.precisions * position
            hessian *= np.outer(space.steps, space.steps)
            hessian += np.diag(space.precisions)
        # What pushes against a bound stays there.
        stiffness = 1e9 * ((position - 1e-6 * gradient).clip(*space.bounds) == position)
        while True:
            step = -np.linalg.solve(hessian + np.diag(damping + stiffness), gradient)
            if not abs(step).max() > _MAX_STEP:
                break
            damping *= 2
        trial = (position + step).clip(*space.bounds)
        new_loss, new_fit = evaluate(trial)
        gain, forecast = loss - new_loss, -step @ (gradient + hessian @ step / 2)
        if gain > 0:
            position, loss, fit = trial, new_loss, new_fit
        if max(gain, forecast) < _TOLERANCE * size**1.5:
            break
        if gain > 0.6 * forecast:
            damping /= 4
        elif gain < 0.25 * forecast:
            damping *= 8 if gain < 0 else 2
    return fit.kernel


class _SearchSpace:
    """The free hyperparameters as a vector, in steps from the means of their priors."""

    def __init__(self, kernel: Kernel, n_levels: Array, has_regimes: bool) -> None:
        names = ["shared", "own", "noise"] if has_regimes else ["shared", "noise"]
        if kernel.lengths.size:
            names += ["bends", "lengths", "roughness"]
        if kernel.additive.size:
            names += ["additive"]
        self.kernel = kernel
        self.shapes = {name: np.shape(getattr(kernel, name)) for name in names}
        self.cuts = np.cumsum([0] + [np.size(getattr(kernel, name)) for name in names])
        priors = _PRIORS | {
            "lengths": (np.log(len(n_levels)) / 2, *_PRIORS["lengths"][1:])
        }
        self.means, deviations, self.steps = (
            self.flatten({name: priors[name][i] for name in names}) for i in range(3)
        )
        self.precisions = (self.steps / deviations) ** 2
        self.is_log = self.flatten({name: name != "bends" for name in names})
        start = self.flatten(vars(kernel))
        start[self.is_log] = np.log(start[self.is_log])
        self.start = (start - self.means) / self.steps

        shortest = np.log(_LEAST_LENGTH / (n_levels - 1).clip(1))
        least = {"lengths": shortest, "additive": shortest + np.c_[[-np.inf, 0]]}
        lower = self.flatten(dict.fromkeys(names, -np.inf) | least)
        reach = 7 * deviations.clip(max=3)
        self.bounds = [np.maximum(lower - self.means, -reach), reach] / self.steps

    def flatten(self, parts: Mapping[str, Any]) -> Array:
        """Join one value or array for each hyperparameter."""
        shapes = self.shapes.items()
        return np.concatenate([np.full(s, parts[name]).ravel() for name, s in shapes])

    def to_kernel(self, position: Array) -> Kernel:
        values = self.means + self.steps * position
        values = np.where(self.is_log, np.exp(values), values)
        fields: dict[str, Any] = {
            name: values[self.cuts[i] : self.cuts[i + 1]].reshape(shape)[()]
            for i, (name, shape) in enumerate(self.shapes.items())
        }
        return replace(self.kernel, **fields)

"""A fitted mixture of experts, and its predictions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import softmax
from gemseo_clustering.surrogate.polynomials import Polynomials
from gemseo_clustering.surrogate.process import Process
from gemseo_clustering.surrogate.scaling import REACH, Scaling

_MAX_LOGARITHM = 250.0
"""The logarithm at which an output levels off, so that its square is finite."""


def to_weights(scores: Array) -> Array:
    """Take the softmax of each row of scores."""
    # Reductions along a short last axis are slow.
    return softmax(np, np.ascontiguousarray(scores.T))[0].T


def mix(weights: Array, predictions: Array) -> Array:
    """Weigh predictions shaped (points, experts, outputs), and sum over the experts."""
    return (weights[:, None] @ predictions)[:, 0]


def harden(weights: Array) -> Array:
    """Give the whole of each sample to the expert with the largest weight."""
    return np.eye(weights.shape[1])[weights.argmax(axis=1)]


def to_scale(values: Array, log_sign: int) -> Array:
    """Take the logarithm of outputs of some sign, or leave them as they are with 0."""
    if not log_sign:
        return values
    return np.log(np.maximum(log_sign * values, np.exp(-_MAX_LOGARITHM)))


def from_scale(values: Array, log_sign: int) -> Array:
    """Undo :func:`to_scale`."""
    return log_sign * np.exp(np.minimum(values, _MAX_LOGARITHM)) if log_sign else values


class Experts(Protocol):
    """Functions of the same inputs."""

    def evaluate(self, inputs: Array) -> Array:
        """Compute the values, shaped (points, experts, ...)."""

    def differentiate(self, inputs: Array) -> Array:
        """Compute the gradients, shaped (points, experts, ..., variables)."""


@dataclass(frozen=True)
class BoxedPolynomials:
    """Polynomials of the scaled inputs, which level off before they overflow."""

    box: Scaling
    polynomials: Polynomials

    def evaluate(self, inputs: Array) -> Array:
        return self.polynomials.evaluate(self.box.apply(inputs).clip(-REACH, REACH))

    def differentiate(self, inputs: Array) -> Array:
        points = self.box.apply(inputs)
        gradients = self.polynomials.differentiate(points.clip(-REACH, REACH))
        slopes = (abs(points) <= REACH) / self.box.width
        return np.einsum("n...v,nv->n...v", gradients, slopes)


@dataclass(frozen=True)
class Mixture:
    """Experts, weighed by the softmax of a gate's scores.

    See Jacobs, Jordan, Nowlan and Hinton, Adaptive mixtures of local experts (1991).
    """

    gate: Experts | None
    """The scores: polynomials for a step, the experts themselves for a crease.

    One expert needs none.
    """

    experts: Experts

    n_experts: int

    hard: bool = False
    """Whether the expert of highest score takes the whole weight."""

    log_sign: int = 0
    """The sign of the outputs if the experts predict their logarithm, and else 0."""

    def weigh(self, inputs: Array, temperature: float = 1.0) -> Array:
        """Compute the weights, shaped (points, experts), softer as it is hotter."""
        if self.gate is None:
            return np.ones((len(inputs), 1))
        scores = self.gate.evaluate(inputs)
        is_hard = self.hard and temperature == 1
        return harden(scores) if is_hard else to_weights(scores / temperature)

    def predict_experts(self, inputs: Array) -> Array:
        """Compute the outputs of each expert, shaped (points, experts, outputs)."""
        return from_scale(self.experts.evaluate(inputs), self.log_sign)

    def predict(self, inputs: Array) -> Array:
        """Compute the outputs, shaped (points, outputs)."""
        if self._joint is None:
            return mix(self.weigh(inputs), self.predict_experts(inputs))
        values = self._joint.evaluate(inputs)
        return mix(
            to_weights(values[..., 0]), from_scale(values[..., 1:], self.log_sign)
        )

    @cached_property
    def _joint(self) -> Process | None:
        """The gate and the experts as one process, if they share their kernel terms."""
        gate, experts = self.gate, self.experts
        if (
            self.hard
            or not isinstance(gate, Process)
            or not isinstance(experts, Process)
        ):
            return None
        if gate.centres is not experts.centres:
            return None
        coefficients = np.column_stack([gate.coefficients, experts.coefficients])
        return replace(experts, coefficients=coefficients, mean=np.r_[0, experts.mean])

    def differentiate(self, inputs: Array) -> Array:
        """Compute the Jacobians, shaped (points, outputs, variables)."""
        weights, values = self.weigh(inputs), self.predict_experts(inputs)
        gradients = self.experts.differentiate(inputs)
        if self.log_sign:
            gradients = gradients * values[..., None]
        slopes = np.einsum("nk,nkov->nov", weights, gradients)
        if self.gate is None:
            return slopes
        pulls = weights[:, :, None] * (values - mix(weights, values)[:, None])
        return slopes + pulls.swapaxes(1, 2) @ self.gate.differentiate(inputs)

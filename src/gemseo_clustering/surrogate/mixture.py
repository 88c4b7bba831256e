"""A fitted mixture of experts, and its predictions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.polynomials import Polynomials
from gemseo_clustering.surrogate.scaling import Scaling

_REACH = 1e6
"""How far the polynomials follow the inputs, in half-widths of the training box."""

_MIN_SCORE = -60.0
"""Lower scores give weights that change nothing but are slow to compute with."""


def softmax(scores: Array) -> Array:
    """Turn rows of scores into weights that sum to 1."""
    # Reductions along a short last axis are slow.
    columns = np.ascontiguousarray(scores.T)
    weights = np.exp(np.maximum(columns - columns.max(axis=0), _MIN_SCORE))
    return (weights / weights.sum(axis=0)).T


def mix(shares: Array, predictions: Array) -> Array:
    """Weigh predictions shaped (points, experts, outputs), and sum over the experts."""
    return (shares[:, None] @ predictions)[:, 0]


def harden(shares: Array) -> Array:
    """Give the whole of each sample to the expert with the largest share."""
    return np.eye(shares.shape[1])[shares.argmax(axis=1)]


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
        return self.polynomials.evaluate(self.box.apply(inputs).clip(-_REACH, _REACH))

    def differentiate(self, inputs: Array) -> Array:
        points = self.box.apply(inputs)
        gradients = self.polynomials.differentiate(points.clip(-_REACH, _REACH))
        slopes = (abs(points) <= _REACH) / self.box.width
        return np.einsum("n...v,nv->n...v", gradients, slopes)


@dataclass(frozen=True)
class Mixture:
    """Experts, weighed by the softmax of a gate's scores."""

    gate: BoxedPolynomials
    experts: Experts

    hard: bool
    """Whether the expert of highest score takes the whole weight."""

    @property
    def n_experts(self) -> int:
        """The number of experts."""
        return self.gate.polynomials.coefficients.shape[1]

    def weigh(self, inputs: Array) -> Array:
        """Compute the weights, shaped (points, experts)."""
        scores = self.gate.evaluate(inputs)
        return harden(scores) if self.hard else softmax(scores)

    def predict(self, inputs: Array) -> Array:
        """Compute the outputs, shaped (points, outputs)."""
        return mix(self.weigh(inputs), self.experts.evaluate(inputs))

    def differentiate(self, inputs: Array) -> Array:
        """Compute the Jacobians, shaped (points, outputs, variables)."""
        weights = self.weigh(inputs)
        slopes = np.einsum("nk,nkov->nov", weights, self.experts.differentiate(inputs))
        values = self.experts.evaluate(inputs)
        pulls = weights[:, :, None] * (values - mix(weights, values)[:, None])
        return slopes + pulls.swapaxes(1, 2) @ self.gate.differentiate(inputs)

"""The fitted surrogate: a mixture for each group of outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import Mixture, mix
from gemseo_clustering.surrogate.process import Process, in_batches

DOUBT = 2.0
"""How many times wider than the gate draws it a border is for the error bars."""

UNTRAINED_PART = (
    "This model was trained by release 0.1.0, which learnt neither error bars "
    "nor failures; call learn() again."
)


@dataclass(frozen=True)
class Member:
    """A mixture, and the outputs that it predicts."""

    mixture: Mixture

    columns: Array
    """The positions of the mixture's outputs among those of the surrogate."""

    variances: Array
    """For each of its outputs, the factor on the covariance of the process."""

    proxy: Mixture | None = None
    """A mixture of processes that gives the error bars if the experts are GEMSEO's."""

    def compute_covariance(self, inputs: Array, full: bool) -> Array:
        """Add the process's covariance and the scatter of the experts that may apply.

        This is the law of total variance. The outputs are on the last axis.
        """
        mixture = self.proxy or self.mixture
        if not isinstance(mixture.experts, Process):
            raise NotImplementedError(UNTRAINED_PART)
        weights, experts = mixture.weigh(inputs), mixture.predict_experts(inputs)
        outputs = mix(weights, experts)
        scales = np.sqrt(self.variances) * np.where(mixture.log_sign, outputs, 1)
        outputs = self.mixture.predict(inputs) if self.proxy else outputs
        doubts = mixture.weigh(inputs, DOUBT) * mixture.experts.has_borders
        gaps = np.sqrt(doubts)[:, :, None] * (experts - outputs[:, None])
        covariance = mixture.experts.compute_covariance(inputs, weights, full)[
            ..., None
        ]
        if full:
            return covariance * scales * scales[:, None] + np.einsum(
                "nko,mko->nmo", gaps, gaps
            )
        return covariance * scales**2 + (gaps**2).sum(axis=1)


@dataclass(frozen=True)
class Ensemble:
    """The mixtures that predict the outputs; each output has one."""

    members: tuple[Member, ...]

    errors: Array
    """The leave-one-out RMSE of each output, over its standard deviation."""

    gains: Array
    """For each output, the error of one process over that of its mixture.

    The regimes are real where this is well above 1, and else only a means of fitting.
    """

    n_searched: int = 0
    """The number of samples when the regimes were last searched for."""

    def find_member(self, column: int | None = None) -> Member:
        """Return the member of an output, by default the first with most experts."""
        if column is None:
            return min(self.members, key=lambda m: (-m.mixture.n_experts, m.columns[0]))
        return next(member for member in self.members if column in member.columns)

    @in_batches
    def predict(self, inputs: Array) -> Array:
        """Compute the outputs, shaped (points, outputs)."""
        return self._gather(lambda member: member.mixture.predict(inputs))

    @in_batches
    def differentiate(self, inputs: Array) -> Array:
        """Compute the Jacobians, shaped (points, outputs, inputs)."""
        return self._gather(
            lambda m: m.mixture.differentiate(inputs).swapaxes(1, 2)
        ).swapaxes(1, 2)

    @in_batches
    def predict_variance(self, inputs: Array) -> Array:
        """Compute the variances of the errors, shaped (points, outputs)."""
        return self._gather(lambda member: member.compute_covariance(inputs, False))

    def predict_covariance(self, inputs: Array) -> Array:
        """Compute the covariances of the errors, shaped (outputs, points, points)."""
        return self._gather(lambda member: member.compute_covariance(inputs, True)).T

    def _gather(self, compute: Callable[[Member], Array]) -> Array:
        """Join what each member computes, along a last axis of outputs."""
        parts = [compute(member) for member in self.members]
        order = np.concatenate([member.columns for member in self.members]).argsort()
        return np.concatenate(parts, axis=-1)[..., order]

"""The fitted surrogate: for each output, a weighted mean of a few mixtures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import Mixture, mix
from gemseo_clustering.surrogate.process import Process, in_batches

DOUBT = 2.5
"""How many times wider than the gate draws it a border is for the error bars."""

UNTRAINED_PART = (
    "This model was trained by release 0.1.0, which learnt neither error bars "
    "nor failures; call learn() again."
)


@dataclass(frozen=True)
class Member:
    """A mixture, and its part in the prediction of some outputs."""

    mixture: Mixture

    columns: Array
    """The positions of the mixture's outputs among those of the surrogate."""

    shares: Array
    """The weight of the mixture in each of its outputs."""

    variances: Array
    """For each of its outputs, the factor on the covariance of the process."""

    proxy: Mixture | None = None
    """A mixture of processes that gives the error bars if the experts are GEMSEO's."""


@dataclass(frozen=True)
class Ensemble:
    """The mixtures that predict the outputs."""

    members: tuple[Member, ...]

    errors: Array
    """The leave-one-out RMSE of each output, over its standard deviation."""

    gains: Array
    """For each output, the error of one process over that of the leading mixture.

    The regimes are real where this is well above 1, and else only a means of fitting.
    """

    n_searched: int = 0
    """The number of samples when the regimes were last searched for."""

    def find_leader(self, column: int | None = None) -> Member:
        """Return the main member of an output, by default the one with most experts."""
        if column is None:
            return max(self._leaders, key=lambda member: member.mixture.n_experts)
        return self._leaders[column]

    @cached_property
    def _leaders(self) -> list[Member]:
        shares = np.zeros((len(self.members), len(self.errors)))
        for row, member in zip(shares, self.members, strict=True):
            row[member.columns] = member.shares
        return [self.members[position] for position in shares.argmax(axis=0)]

    @in_batches
    def predict(self, inputs: Array) -> Array:
        """Compute the outputs, shaped (points, outputs)."""
        outputs = np.zeros((len(inputs), len(self.errors)))
        for member in self.members:
            outputs[:, member.columns] += member.shares * member.mixture.predict(inputs)
        return outputs

    def predict_expert(self, inputs: Array, leader: Member, index: int) -> Array:
        """Compute the outputs as if a member's gate always chose one expert."""
        mixture, outputs = leader.mixture, self.predict(inputs)
        change = mixture.predict_experts(inputs)[:, index] - mixture.predict(inputs)
        outputs[:, leader.columns] += leader.shares * change
        return outputs

    @in_batches
    def differentiate(self, inputs: Array) -> Array:
        """Compute the Jacobians, shaped (points, outputs, inputs)."""
        jacobians = np.zeros((len(inputs), len(self.errors), inputs.shape[1]))
        for member in self.members:
            part = member.mixture.differentiate(inputs)
            jacobians[:, member.columns] += member.shares[:, None] * part
        return jacobians

    @in_batches
    def predict_variance(self, inputs: Array) -> Array:
        """Compute the variances of the errors, shaped (points, outputs)."""
        return self._compute_covariance(inputs, full=False).T

    def predict_covariance(self, inputs: Array) -> Array:
        """Compute the covariances of the errors, shaped (outputs, points, points)."""
        return self._compute_covariance(inputs, full=True)

    def _compute_covariance(self, inputs: Array, full: bool) -> Array:
        """Add each process's covariance and the scatter of the experts that may apply.

        This is the law of total variance, over the members and over their regimes.
        A member passes on its error in proportion to its share, hence the squares.
        """
        product = "nko,mko->onm" if full else "nko,nko->on"
        outputs, norms = self.predict(inputs), np.zeros(len(self.errors))
        for member in self.members:
            norms[member.columns] += member.shares**2
        total = np.zeros((len(self.errors), *[len(inputs)] * (1 + full)))
        for member in self.members:
            mixture = member.proxy or member.mixture
            if not isinstance(mixture.experts, Process):
                raise NotImplementedError(UNTRAINED_PART)
            shares = member.shares**2 / norms[member.columns]
            weights, experts = mixture.weigh(inputs), mixture.predict_experts(inputs)
            scales = np.sqrt(shares * member.variances) * (
                mix(weights, experts) if mixture.log_sign else np.ones((len(inputs), 1))
            )
            doubts = mixture.weigh(inputs, DOUBT)[:, :, None] * shares
            gaps = np.sqrt(doubts) * (experts - outputs[:, None, member.columns])
            covariance = mixture.experts.compute_covariance(inputs, weights, full)
            covariance = covariance * np.einsum(
                product, scales[:, None], scales[:, None]
            )
            total[member.columns] += covariance + np.einsum(product, gaps, gaps)
        return total

"""A candidate mixture for one output: how it is fitted, and its one score."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import ROUNDING, TINY
from gemseo_clustering.surrogate.kernel import Kernel
from gemseo_clustering.surrogate.mixture import (
    BoxedPolynomials,
    Experts,
    Mixture,
    from_scale,
    harden,
    mix,
    to_scale,
    to_weights,
)
from gemseo_clustering.surrogate.polynomials import Polynomials
from gemseo_clustering.surrogate.training.classifier import (
    MAX_SAMPLES,
    select_classifier,
)
from gemseo_clustering.surrogate.training.posterior import Posterior, condition
from gemseo_clustering.surrogate.training.samples import TrainingSet
from gemseo_clustering.surrogate.training.tuning import tune

SEARCH_SIZE = 600
"""The number of samples that choose the regimes and the hyperparameters."""

_SHARPNESSES = 4.0 ** np.arange(1, 5)
"""The last one rounds a crease over a few thousandths of the output's deviation."""

_MAX_TUNINGS = 3
_MAX_RELABELLINGS = 4


@dataclass(frozen=True)
class Candidate:
    """A mixture with its samples, and its predictions when each is left out."""

    samples: TrainingSet
    posterior: Posterior
    log_sign: int

    memberships: Array
    """The part of each expert in each sample, shaped (samples, experts)."""

    gate: Experts | None

    weights: Array
    """The gate's weights at each sample, fitted without it: (samples, experts)."""

    @classmethod
    def create(
        cls, samples: TrainingSet, kernel: Kernel, log_sign: int, memberships: Array
    ) -> Candidate:
        """Condition the experts on some regimes, under a gate that knows them."""
        posterior = condition(kernel, samples, memberships, log_sign)
        return cls(samples, posterior, log_sign, memberships, None, memberships)

    @property
    def labels(self) -> Array:
        return self.memberships.argmax(axis=1)

    @property
    def kernel(self) -> Kernel:
        return self.posterior.process.kernel

    @property
    def n_experts(self) -> int:
        return self.weights.shape[1]

    @property
    def mixture(self) -> Mixture:
        return Mixture(
            self.gate, self.posterior.process, self.n_experts, log_sign=self.log_sign
        )

    @cached_property
    def experts(self) -> Array:
        """The leave-one-out predictions, shaped (samples, experts, outputs)."""
        return from_scale(self.posterior.predictions, self.log_sign)

    @cached_property
    def error(self) -> float:
        """The score of the first output."""
        return float(self.score(self.weights)[0])

    def compute_residuals(self, weights: Array) -> Array:
        """Compute the leave-one-out residuals under a gate, in standard deviations."""
        samples = self.samples
        return (mix(weights, self.experts) - samples.values) / samples.deviations

    def score(self, weights: Array) -> Array:
        """Compute the error of each output under the weights of a gate.

        It is the geometric mean of the RMSE, which is what matters, and of the mean
        absolute error, which a few samples cannot decide.
        """
        sizes, counts = abs(self.compute_residuals(weights)), self.samples.weights
        total = counts @ np.isfinite(sizes) + TINY
        sizes = np.fmax(sizes, 0)
        mean, square = counts @ sizes / total, counts @ sizes**2 / total
        return np.sqrt(mean * np.sqrt(square)) + ROUNDING

    def lend(self, samples: TrainingSet) -> Candidate:
        """Fit other outputs at the same points, with this kernel and these regimes."""
        log_sign = self.log_sign and samples.find_sign()
        samples = replace(samples, weights=self.samples.weights)
        posterior = condition(self.kernel, samples, self.memberships, log_sign)
        return replace(self, samples=samples, posterior=posterior, log_sign=log_sign)


def fit_candidate(
    samples: TrainingSet,
    kernel: Kernel,
    log_sign: int,
    labels: Array,
    min_size: int,
    rival: float = np.inf,
) -> Candidate:
    """Tune the kernel and move samples to the regimes that suit them, in turn.

    Args:
        samples: The samples of one output. If they are many, nothing is tuned or moved.
        kernel: The kernel to start from.
        log_sign: The sign of the output if its logarithm is fitted, and else 0.
        labels: The regimes to start from.
        min_size: The number of samples that each regime must keep.
        rival: The best score so far; a fit that is far behind it is given up.
    """
    memberships, fits = np.eye(labels.max() + 1)[labels], []
    if samples.known.sum() > SEARCH_SIZE:
        fits.append(_fit_gate(Candidate.create(samples, kernel, log_sign, memberships)))
    limit = 2 * rival
    for _ in range(0 if fits else _MAX_TUNINGS):
        kernel = tune(kernel, samples, log_sign, memberships)
        fit = _fit_gate(Candidate.create(samples, kernel, log_sign, memberships))
        fits.append(fit)
        if fit.error > limit:
            break
        memberships, limit = _relabel(fit, min_size), 0.9 * fit.error
        if np.array_equal(memberships, fit.memberships):
            break
    return min(fits, key=lambda fit: fit.error)


def blend(fit: Candidate) -> Iterator[Candidate]:
    """Yield polynomials that are fitted together, under ever softer gates.

    Their weighted sum then follows a smooth response far better than their pieces.
    """
    samples, memberships = fit.samples, fit.memberships[fit.samples.known]
    points, first = samples.complete.points, samples.known.cumsum() <= SEARCH_SIZE
    centres = memberships.T @ points / memberships.sum(axis=0)[:, None]
    # These scores are minus the squared distances to the centres, up to a common term.
    scores = np.vstack([-(centres**2).sum(axis=1), 2 * centres.T])
    for sharpness in np.array([1, 0.3, 0.1]) / (centres.var(axis=0).sum() + ROUNDING):
        gate = BoxedPolynomials(samples.box, Polynomials(1, sharpness * scores))
        weights = to_weights(gate.evaluate(samples.inputs))
        kernel = tune(fit.kernel, samples.select(first), 0, weights[first])
        yield replace(Candidate.create(samples, kernel, 0, weights), gate=gate)


def _relabel(fit: Candidate, min_size: int) -> Array:
    """Move samples between the regimes under the same kernel and gate; return them."""
    samples, latest = fit.samples, fit
    targets = to_scale(samples.values, fit.log_sign)
    for _ in range(_MAX_RELABELLINGS if fit.gate else 0):
        labels = assign(targets, latest.posterior.predictions, fit.weights)
        memberships = np.eye(fit.n_experts)[labels]
        sizes = samples.known @ memberships
        if (labels == latest.labels).all() or sizes.min() < min_size:
            break
        latest = Candidate.create(samples, fit.kernel, fit.log_sign, memberships)
    return latest.memberships


def assign(targets: Array, predictions: Array, weights: Array) -> Array:
    """Return the most probable regime of each sample, given its inputs and its output.

    Args:
        targets: One output, shaped (samples, 1); the gate alone decides on a NaN.
        predictions: The experts' predictions, shaped (samples, experts, 1).
        weights: The gate's weights, shaped (samples, experts).
    """
    errors = (targets - predictions[:, :, 0]) ** 2
    least = errors.min(axis=1)[np.isfinite(errors[:, 0])]
    noise = np.quantile(least, 0.8) + 1e-4 * least.mean() + TINY
    errors = np.nan_to_num(errors)
    # Student's heavy tails and a softer gate let neither overrule the other.
    odds = np.log(weights + ROUNDING**2) / 2 - 2.5 * np.log(4 * noise + errors)
    return odds.argmax(axis=1)


def _find_gate_inputs(points: Array, targets: Array) -> Array:
    """Return the mask of the one input whose thresholds part the regimes, or of all.

    A border that many samples show to be a threshold would only be tilted by the rest.
    """
    known = targets.any(axis=1)
    labels = targets[known].argmax(axis=1)[points[known].argsort(axis=0)]
    ordered = np.sort(points[known], axis=0)
    changes = labels[1:] != labels[:-1]
    is_tied = (changes & (ordered[1:] == ordered[:-1])).any(axis=0)
    parts = (changes.sum(axis=0) < targets.shape[1]) & ~is_tied
    return parts | ~parts.any()


def _fit_gate(candidate: Candidate) -> Candidate:
    """Choose between a smooth maximum or minimum of the experts, and a classifier."""
    if candidate.n_experts == 1:
        return candidate
    samples, (process, predictions, *_) = candidate.samples, candidate.posterior
    deviation = np.nanstd(to_scale(samples.values, candidate.log_sign)) + TINY**0.5
    options: list[tuple[Experts, Array]] = []
    for factor in np.r_[_SHARPNESSES, -_SHARPNESSES] / deviation:
        scores = factor * process.coefficients[:, 0]
        crease = replace(process, coefficients=scores, mean=np.zeros(()))
        options.append((crease, to_weights(factor * predictions[:, :, 0])))

    # Where samples are many, the last ones are those that were left out in turn.
    rows = samples.known[::-1].cumsum()[::-1] <= MAX_SAMPLES
    targets = candidate.weights * (samples.weights * samples.known)[:, None]

    def spread(guesses: Array) -> Array:
        weights = candidate.weights.copy()
        weights[rows] = guesses
        return weights

    step = select_classifier(
        samples.points[rows] * _find_gate_inputs(samples.points[rows], targets[rows]),
        targets[rows],
        lambda guesses: candidate.score(spread(guesses))[0],
    )
    options.append((BoxedPolynomials(samples.box, step.scores), spread(step.guesses)))
    gate, weights = min(options, key=lambda option: candidate.score(option[1])[0])
    weights = np.where(np.isnan(weights), candidate.weights, weights)
    memberships = np.where(
        samples.known[:, None], candidate.memberships, harden(weights)
    )
    return replace(candidate, gate=gate, weights=weights, memberships=memberships)

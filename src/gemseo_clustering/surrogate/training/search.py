"""The list of candidates for one output, and the choice of the best."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.kernel import Kernel
from gemseo_clustering.surrogate.mixture import Mixture, to_scale
from gemseo_clustering.surrogate.polynomials import count_terms
from gemseo_clustering.surrogate.process import Process
from gemseo_clustering.surrogate.training.candidates import (
    Candidate,
    assign,
    blend,
    fit_candidate,
)
from gemseo_clustering.surrogate.training.options import TrainingOptions
from gemseo_clustering.surrogate.training.regimes import RegimeFinder
from gemseo_clustering.surrogate.training.samples import TrainingSet
from gemseo_clustering.surrogate.training.tuning import create_kernel, pretune

EXACT = 1e-3
"""The score below which there is nothing left to gain."""

_MAX_EXPERTS = 8

_MIN_GAIN = 1.3
"""The factor by which one more expert must cut the error to be worth pursuing."""

_FIRST_LAG = 4.0
_MAX_LAG = 15.0
"""How many times worse than the best candidate a guess of the regimes may be.

The first is for two regimes. The second is for more, and holds if the last mixture
gained or if the guess halves the error of the last one; otherwise it is not fitted.
"""

_MIN_GUESSED = 4
"""The count up to which regimes are guessed anyway: two creases show only at four."""


def search(samples: TrainingSet, options: TrainingOptions) -> tuple[Candidate, float]:
    """Return the best candidate, and the error of one expert over its own."""
    singles = _fit_singles(samples, options)
    single = min(singles, key=lambda candidate: candidate.error)
    mixtures = list(_grow(single, options))
    candidates = mixtures if mixtures and options.n_experts else singles + mixtures
    best = min(candidates, key=_penalise)
    return best, single.error / best.error


def _penalise(candidate: Candidate) -> float:
    """Raise the experts' part of the score: their regimes have seen every sample."""
    inside = candidate.score(candidate.memberships)[0]
    return candidate.error + (candidate.n_experts**0.5 - 1) * inside


def refit(
    mixture: Mixture, samples: TrainingSet, options: TrainingOptions
) -> Candidate:
    """Fit a mixture again on other samples of its output, starting from itself."""
    labels, known = label(mixture, samples), samples.known
    if np.bincount(labels[known], minlength=mixture.n_experts).min() < options.min_size:
        labels = 0 * labels
    if options.clusterer is not None and labels.any():
        samples = options.clusterer.cluster(samples, mixture.n_experts)[1]
    kernel = cast("Process", mixture.experts).kernel
    log_sign = mixture.log_sign and samples.find_sign()
    return _fit_mixture(samples, kernel, log_sign, labels, options)


def label(mixture: Mixture, samples: TrainingSet) -> Array:
    """Return the regime of each sample of one output under a mixture."""
    if mixture.gate is None:
        return np.zeros(len(samples), int)
    predictions = mixture.experts.evaluate(samples.inputs)
    weights = replace(mixture, hard=False).weigh(samples.inputs)
    return assign(to_scale(samples.values, mixture.log_sign), predictions, weights)


def _fit_mixture(
    samples: TrainingSet,
    kernel: Kernel,
    log_sign: int,
    labels: Array,
    options: TrainingOptions,
    rival: float = np.inf,
) -> Candidate:
    """Fit experts on some regimes and, if they are our polynomials, blend them too."""
    min_size = _find_min_size(samples, options)
    fit = fit_candidate(samples, kernel, log_sign, labels, min_size, rival)
    if options.degree and not (options.expert or options.hard) and labels.any():
        return min(fit, *blend(fit), key=_penalise)
    return fit


def _find_min_size(samples: TrainingSet, options: TrainingOptions) -> int:
    return max(options.min_size, min(samples.points.shape[1] + 2, 6))


def _fit_singles(samples: TrainingSet, options: TrainingOptions) -> list[Candidate]:
    """Fit one expert to the output, to its logarithm, or to both if they are close."""
    labels, whole = np.zeros(len(samples), int), np.ones((len(samples), 1))
    # On a grid, an additive term would fit each level, and swing between them.
    kernel = create_kernel(samples.points.shape[1], options.degree, not samples.is_grid)
    signs = [*{0, samples.find_sign() * options.is_default_expert}]
    if len(signs) > 1:
        signs.sort(key=lambda s: Candidate.create(samples, kernel, s, whole).error)
    kernel = pretune(kernel, samples, signs[0], labels)
    singles = [best := fit_candidate(samples, kernel, signs[0], labels, 0)]
    for sign in signs[1:]:
        if Candidate.create(samples, best.kernel, sign, whole).error < 2 * best.error:
            singles.append(fit_candidate(samples, best.kernel, sign, labels, 0))
    return singles


def _grow(single: Candidate, options: TrainingOptions) -> Iterator[Candidate]:
    """Yield mixtures of ever more experts, for as long as they may gain."""
    samples, known = single.samples, single.samples.known
    min_size, imposed = _find_min_size(samples, options), options.n_experts
    most = min(imposed or _MAX_EXPERTS, known.sum() // min_size)
    dimension = samples.points.shape[1]
    if not imposed:
        most = min(most, known.sum() // (3 * dimension + 6))
    if most < 2 or (not imposed and single.error < EXACT):
        return
    # Cubics follow curved regimes better, but need many samples and little noise.
    is_dense = known.sum() >= 25 * count_terms(dimension, 3) and single.error < 0.02
    degree = min(options.degree or 2 + is_dense, 3)
    finder = RegimeFinder(single, 0, degree, options.seed)
    if single.log_sign:
        # A logarithm that suits one expert may only curve regimes that are plain.
        other = RegimeFinder(single, single.log_sign, degree, options.seed)
        finder = min(finder, other, key=lambda each: each.guess(2, min_size).error)
    log_sign = finder.log_sign
    # The single expert's kernel is bent to the borders, and would hide what they gain.
    kernel = create_kernel(dimension, options.degree, not samples.is_grid)
    kernel = replace(kernel, own=kernel.shared / 3)
    lowest, last_guess, lag = np.inf if imposed else single.error, 0.0, _FIRST_LAG
    for count in range(most if imposed else 2, most + 1):
        labels = np.zeros(len(samples), int)
        error, labels[known] = finder.guess(count, min_size)
        if options.clusterer is not None:
            clusters, samples = options.clusterer.cluster(samples, count)
            if np.bincount(clusters, minlength=count).min() >= min_size:
                error, labels[known] = 0, clusters
        is_promising = error < lowest * (_MAX_LAG if 2 * error < last_guess else lag)
        lag, last_guess = 0, error
        if is_promising:
            start = pretune(kernel, samples, log_sign, labels)
            fit = _fit_mixture(samples, start, log_sign, labels, options, lowest)
            yield fit
            if imposed and not options.clusterer and fit.error > single.error:
                # The guess does harm; equal slices do little.
                labels[known] = finder.cut_evenly(count)
                yield _fit_mixture(samples, start, log_sign, labels, options)
            lag = _MAX_LAG * (fit.error * _MIN_GAIN < lowest)
            lowest = min(lowest, fit.error)
            # More experts cannot mend an error that lies on the borders.
            if 3 * fit.score(fit.memberships)[0] < fit.error:
                return
        if lowest < EXACT or (count >= _MIN_GUESSED and not lag):
            return

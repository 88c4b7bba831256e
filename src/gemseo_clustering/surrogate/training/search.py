"""The list of candidates for one output, and the share that each gets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import Mixture, to_scale
from gemseo_clustering.surrogate.polynomials import count_terms
from gemseo_clustering.surrogate.process import Process
from gemseo_clustering.surrogate.training.candidates import (
    Candidate,
    assign,
    fit_candidate,
)
from gemseo_clustering.surrogate.training.likelihood import create_kernel, pretune
from gemseo_clustering.surrogate.training.options import TrainingOptions
from gemseo_clustering.surrogate.training.regimes import RegimeFinder
from gemseo_clustering.surrogate.training.samples import TrainingSet

EXACT = 1e-3
"""The score below which there is nothing left to gain."""

_MAX_EXPERTS = 8

_MIN_GAIN = 1.3
"""The factor by which one more expert must cut the error to be worth pursuing."""

_MAX_LAG = 10.0
"""How many times worse than the best candidate a guess of the regimes may be."""

_POWER = 4
"""The share of a candidate is inversely proportional to this power of its score."""

_MIN_SHARE = 0.1


def search(samples: TrainingSet, options: TrainingOptions) -> list[Candidate]:
    """Fit one process in each promising scale, then the best mixture in the better."""
    labels = np.zeros(len(samples), int)
    kernel = create_kernel(samples.points.shape[1], options.degree)
    signs = {0, samples.find_sign()} if options.is_default_expert else {0}
    trials = (Candidate.create(samples, kernel, sign, labels) for sign in signs)
    first, *others = (trial.log_sign for trial in sorted(trials, key=_get_error))
    kernel = pretune(kernel, samples, first, labels)
    candidates = [best := fit_candidate(samples, kernel, first, labels, 0)]
    for sign in others:
        if Candidate.create(samples, best.kernel, sign, labels).error < 2 * best.error:
            candidates.append(fit_candidate(samples, best.kernel, sign, labels, 0))
    # A logarithm would curve regimes that are plain, so it must be clearly better.
    single = min(candidates, key=lambda c: c.error * _MIN_GAIN ** abs(c.log_sign))
    if mixtures := list(_grow(single, options)):
        candidates.append(pick(mixtures, options))
    return candidates


def _get_error(candidate: Candidate) -> float:
    return candidate.error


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
    return fit_candidate(
        samples, kernel, log_sign, labels, _find_min_size(samples, options)
    )


def label(mixture: Mixture, samples: TrainingSet) -> Array:
    """Return the regime of each sample of one output under a mixture."""
    if mixture.gate is None:
        return np.zeros(len(samples), int)
    predictions = mixture.experts.evaluate(samples.inputs)
    weights = replace(mixture, hard=False).weigh(samples.inputs)
    return assign(to_scale(samples.values, mixture.log_sign), predictions, weights)


def compute_shares(candidates: Sequence[Candidate], options: TrainingOptions) -> Array:
    """Weigh the candidates by their scores; shaped (candidates, outputs)."""
    counts = np.array([candidate.n_experts for candidate in candidates])
    scores = np.array([candidate.score(candidate.weights) for candidate in candidates])
    # The regimes have seen every sample, which flatters a mixture of many.
    scores *= np.sqrt(counts)[:, None]
    if options.n_experts is not None:
        scores[counts < counts.max()] = np.inf
    if options.hard or not options.is_default_expert:
        return np.eye(len(candidates))[:, scores.argmin(axis=0)]
    shares = (scores.min(axis=0) / scores) ** _POWER
    shares[shares < _MIN_SHARE] = 0
    return shares / shares.sum(axis=0)


def pick(candidates: Sequence[Candidate], options: TrainingOptions) -> Candidate:
    """Return the candidate with the largest share of one output."""
    return candidates[int(compute_shares(candidates, options).argmax())]


def _find_min_size(samples: TrainingSet, options: TrainingOptions) -> int:
    return max(options.min_size, min(samples.points.shape[1] + 2, 6))


def _grow(single: Candidate, options: TrainingOptions) -> Iterator[Candidate]:
    """Yield mixtures of ever more experts, until two guesses in a row gain nothing."""
    samples, log_sign, known = single.samples, single.log_sign, single.samples.known
    min_size = _find_min_size(samples, options)
    most = min(options.n_experts or _MAX_EXPERTS, known.sum() // min_size)
    if options.n_experts is None:
        most = min(most, known.sum() // (3 * samples.points.shape[1] + 6))
    if most < 2 or (options.n_experts is None and single.error < EXACT):
        return
    # Cubics follow curved regimes better, but need many samples and little noise.
    is_dense = known.sum() >= 25 * count_terms(samples.points.shape[1], 3)
    degree = options.degree or (3 if is_dense and single.error < 0.02 else 2)
    finder = RegimeFinder(single, min(degree, 3), options.seed)
    kernel = create_kernel(samples.points.shape[1], options.degree)
    kernel = replace(kernel, own=kernel.shared / 3)
    lowest, lowest_guess, last_gain, lag = single.error, np.inf, 1, _MAX_LAG
    for count in range(most if options.n_experts else 2, most + 1):
        labels = np.zeros(len(samples), int)
        error, labels[known] = finder.guess(count, min_size)
        if options.clusterer is not None:
            clusters, samples = options.clusterer.cluster(samples, count)
            if np.bincount(clusters, minlength=count).min() >= min_size:
                error, labels[known] = 0, clusters
        if 2 * error < lowest_guess:
            lag = _MAX_LAG
        if error * _MIN_GAIN <= lowest_guess:
            lowest_guess, last_gain = error, count
        if options.n_experts or (last_gain == count and error < lag * lowest):
            start = pretune(kernel, samples, log_sign, labels)
            rival = np.inf if options.n_experts else lowest
            yield (
                fit := fit_candidate(samples, start, log_sign, labels, min_size, rival)
            )
            if options.n_experts and not options.clusterer and fit.error > single.error:
                # The count is imposed and the guess does harm; equal slices do little.
                labels = np.zeros(len(samples), int)
                labels[known] = finder.cut_evenly(count)
                yield fit_candidate(samples, start, log_sign, labels, min_size)
            # After a disappointment, a guess must lead, or halve the last one's error.
            lag = _MAX_LAG if fit.error * _MIN_GAIN < lowest else 1
            lowest = min(lowest, fit.error)
            # More experts cannot mend an error that lies on the borders.
            if 3 * fit.score(np.eye(count)[fit.labels])[0] < fit.error:
                return
        if lowest < EXACT or count >= last_gain + 2:
            return

"""The list of candidates for one output, and the share that each gets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import Mixture, to_scale
from gemseo_clustering.surrogate.process import Process
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.candidates import (
    Candidate,
    assign,
    fit_candidate,
)
from gemseo_clustering.surrogate.training.likelihood import create_kernel
from gemseo_clustering.surrogate.training.options import TrainingOptions
from gemseo_clustering.surrogate.training.regimes import RegimeFinder
from gemseo_clustering.surrogate.training.samples import TrainingSet

EXACT = 1e-4
"""The score below which there is nothing left to gain."""

_MAX_EXPERTS = 8

_HANDICAP = 1.3
"""The factor on the score for each further expert: regimes have seen every sample."""

_POWER = 6
"""The share of a candidate is inversely proportional to this power of its score."""

_MIN_SHARE = 0.1

_HOPELESS = 4
"""How many times worse than the best candidate a guess of the regimes may be."""


def search(samples: TrainingSet, options: TrainingOptions) -> list[Candidate]:
    """Fit one process in each scale, then the best mixture in the better scale."""
    dimension, labels = samples.points.shape[1], np.zeros(len(samples), int)
    kernel = create_kernel(dimension, options.degree)
    signs = {0, samples.find_sign()} if options.is_default_expert else {0}
    candidates = [
        fit_candidate(samples, kernel, sign, labels, 0)
        for sign in sorted(signs, key=abs)
    ]
    best = min(candidates, key=lambda candidate: candidate.error)
    if mixtures := list(_grow(best, options)):
        candidates.append(min(mixtures, key=lambda c: c.error * _HANDICAP**c.n_experts))
    return candidates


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
    batches = np.array_split(samples.inputs, len(samples) // 500 + 1)
    predictions = np.concatenate([mixture.experts.evaluate(batch) for batch in batches])
    weights = np.concatenate(
        [replace(mixture, hard=False).weigh(batch) for batch in batches]
    )
    return assign(to_scale(samples.values, mixture.log_sign), predictions, weights)


def compute_shares(candidates: Sequence[Candidate], options: TrainingOptions) -> Array:
    """Weigh the candidates by their scores; shaped (candidates, outputs)."""
    counts = np.array([candidate.n_experts for candidate in candidates])
    scores = np.array([candidate.score(candidate.weights) for candidate in candidates])
    scores *= _HANDICAP ** counts[:, None]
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
    targets = to_scale(samples.values[known], log_sign)
    scaling = Scaling.from_moments(targets)
    slopes = single.posterior.process.differentiate(samples.inputs[known])[:, 0, 0]
    finder = RegimeFinder(
        samples.points[known],
        scaling.apply(targets)[:, 0],
        slopes * samples.box.width / scaling.width,
        min(options.degree or 2, 2),
        np.random.default_rng(options.seed),
    )
    kernel = create_kernel(samples.points.shape[1], options.degree)
    kernel = replace(kernel, own=kernel.shared / 3)
    lowest, lowest_guess, last_gain = single.error, np.inf, 1
    for count in range(most if options.n_experts else 2, most + 1):
        labels = np.zeros(len(samples), int)
        error, labels[known] = finder.guess(count, min_size)
        if options.clusterer is not None:
            clusters, samples = options.clusterer.cluster(samples, count)
            if np.bincount(clusters, minlength=count).min() >= min_size:
                error, labels[known] = 0, clusters
        is_better = error * _HANDICAP <= lowest_guess
        if options.n_experts or (is_better and error < _HOPELESS * lowest):
            candidate = fit_candidate(samples, kernel, log_sign, labels, min_size)
            lowest = min(lowest, candidate.error)
            yield candidate
        if is_better:
            lowest_guess, last_gain = error, count
        if lowest < EXACT or count >= last_gain + 2:
            break

"""Gate and experts fitted together, by variable projection.

For a given gate the best experts solve a linear problem, so Levenberg-Marquardt
steps need only move the gate.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import harden, mix
from gemseo_clustering.surrogate.polynomials import Polynomials, multiply_rows
from gemseo_clustering.surrogate.training.blend import (
    Blend,
    count_smallest_regime,
    get_contrasts,
)
from gemseo_clustering.surrogate.training.candidates import Candidate, weigh
from gemseo_clustering.surrogate.training.ridge import (
    estimate_penalties,
    invert_root,
    list_families,
    measure_freedom,
    measure_leverages,
)
from gemseo_clustering.surrogate.training.samples import Samples

_MIN_PENALTY = 1e-7
"""Without noise, nothing else would stop a gate from turning into a step."""

_HANDICAP = 1.15
"""Experts fitted together mean little apart, so they must be clearly better."""

_MAX_TRIALS = 5


class _Linearisation(NamedTuple):
    """How the fit changes with the gate, once the experts have adapted to it."""

    jacobian: Array
    """One row for each output of each sample, one column for each coefficient."""

    gram: Array

    descent: Array
    """Minus half the gradient of the experts' objective."""


def refine(samples: Samples, gate: Polynomials, min_size: int) -> Iterator[Candidate]:
    """Yield the steps of the joint fit, until none lowers its objective.

    Args:
        samples: The samples.
        gate: The gate to start from.
        min_size: The number of samples on which each expert must keep the lead.
    """
    terms = samples.get_terms(gate.degree)
    families = list_families(samples.dimension, gate.degree)
    contrasts = get_contrasts(gate.coefficients.shape[1])[1:]
    state = contrasts @ gate.coefficients.T
    blend = Blend.fit(samples, weigh(samples, gate))
    first_penalty = blend.ridge.estimate_noise() / ((state**2).mean() + 1)
    penalties = np.full(state.size, first_penalty + _MIN_PENALTY)
    damping = 1e-2
    while True:
        deviations = blend.predict_experts()
        deviations -= mix(blend.shares, deviations)[:, None]
        jacobian, gram, descent = _linearise(blend, deviations, terms)
        root = invert_root(gram, penalties)
        freedom = measure_freedom(root, penalties).reshape(state.shape)
        leverages = measure_leverages(root, jacobian).reshape(-1, len(samples))
        residuals = blend.compute_left_out_residuals(leverages.mean(axis=0))
        risk = _estimate_border_risk(blend.shares, deviations, freedom.sum())
        yield Candidate(gate, blend, _HANDICAP * (blend.score(residuals) + risk))

        noise = blend.ridge.estimate_noise(freedom.sum())
        expert_penalties = blend.suggest_penalties(noise)
        penalties = estimate_penalties(state**2, freedom, noise, families)
        penalties = np.tile(penalties.clip(max=100 * noise), len(state)) + _MIN_PENALTY
        objective = blend.ridge.compute_objective(expert_penalties)
        objective += penalties @ state.ravel() ** 2
        descent = descent - penalties * state.ravel()
        for _ in range(_MAX_TRIALS):
            root = invert_root(gram, penalties + damping * gram.diagonal().mean())
            trial = state + (root.T @ (root @ descent)).reshape(state.shape)
            gate = Polynomials(gate.degree, trial.T @ contrasts)
            shares = weigh(samples, gate)
            if count_smallest_regime(shares) >= min_size:
                moved = Blend.fit(samples, shares, expert_penalties)
                reached = moved.ridge.compute_objective(expert_penalties)
                if reached + penalties @ trial.ravel() ** 2 < objective:
                    break
            damping *= 8
        else:
            return
        state, blend, damping = trial, moved, damping / 6


def regrow(
    samples: Samples, gate: Polynomials, n_experts: int, min_size: int
) -> Polynomials:
    """Drop a gate's small regimes, then halve its largest ones up to a count."""
    sizes = harden(weigh(samples, gate)).sum(axis=0)
    scores = gate.coefficients[:, sizes >= min(min_size, sizes.max())]
    while scores.shape[1] < n_experts:
        labels = weigh(samples, Polynomials(gate.degree, scores)).argmax(axis=1)
        largest = np.bincount(labels).argmax()
        points = samples.points[labels == largest]
        axis = points.std(axis=0).argmax()
        # Two nearly equal scores share the regime and hardly change the blend.
        tilt = np.zeros(len(scores))
        tilt[[0, 1 + axis]] = -0.3 * np.median(points[:, axis]), 0.3
        halves = scores[:, [largest]] + np.outer(tilt, [1, -1]) - 0.3
        scores = np.hstack([np.delete(scores, largest, axis=1), halves])
    return Polynomials(gate.degree, scores)


def _linearise(blend: Blend, deviations: Array, terms: Array) -> _Linearisation:
    """Differentiate the fit in the gate's coefficients, in Kaufman's approximation."""
    contrasts = get_contrasts(blend.shares.shape[1])[1:]
    shares = blend.shares * np.sqrt(blend.samples.weights)[:, None]
    ridge, n_outputs = blend.ridge, deviations.shape[2]
    pulls = contrasts @ (shares[:, :, None] * deviations)
    # A block of columns for each output.
    direct = multiply_rows(pulls.swapaxes(1, 2).reshape(len(terms), -1), terms)
    absorbed = ridge.root.T @ (ridge.root @ (blend.design.T @ direct))
    jacobian = np.vstack(np.hsplit(direct - (absorbed.T @ blend.design.T).T, n_outputs))
    penalised = np.sqrt(ridge.penalties)[:, None] * absorbed
    penalised = np.vstack(np.hsplit(penalised, n_outputs))
    descents = zip(ridge.residuals.T, np.hsplit(direct, n_outputs), strict=True)
    return _Linearisation(
        jacobian,
        jacobian.T @ jacobian + penalised.T @ penalised,
        np.sum([residual @ block for residual, block in descents], axis=0),
    )


def _estimate_border_risk(shares: Array, deviations: Array, freedom: float) -> float:
    """Estimate the error from borders that slip between the samples.

    Leaving a sample out does not reveal it. A border with q degrees of freedom and no
    sample on it misplaces the room of about q / 2 samples, each by the whole jump.
    """
    n_samples, n_experts = shares.shape
    gaps = ((deviations[:, :, None] - deviations[:, None]) ** 2).mean(axis=3)
    overlaps = shares[:, :, None] * shares[:, None] * (1 - np.eye(n_experts))
    totals = (overlaps * gaps).sum(axis=(0, 2))
    # Weighing by the gaps keeps a gentle border from hiding a steep one.
    weights = overlaps**2 * np.sqrt(gaps) + 1e-200
    squared_jumps = (weights * gaps).sum(axis=(0, 2)) / weights.sum(
        axis=(0, 2)
    ) + 1e-100
    misplaced = np.maximum(freedom / (2 * n_experts) - totals / squared_jumps, 0)
    return squared_jumps @ misplaced / n_samples

"""Gate and experts fitted together, by variable projection.

For a given gate the best experts solve a linear problem, so Levenberg-Marquardt
steps need only move the gate.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.blend import (
    Blend,
    count_smallest_regime,
    get_contrasts,
    mix,
)
from gemseo_clustering.surrogate.candidates import Candidate, weigh
from gemseo_clustering.surrogate.polynomials import Polynomials, multiply_rows
from gemseo_clustering.surrogate.ridge import (
    estimate_penalties,
    invert_root,
    list_families,
    measure_freedom,
    measure_leverages,
)
from gemseo_clustering.surrogate.samples import Samples

_MIN_PENALTY = 1e-7
"""Without noise, nothing else would stop a gate from turning into a step."""

_MAX_TRIALS = 5


class _Linearisation(NamedTuple):
    """How the fit changes with the gate, once the experts have adapted to it."""

    jacobian: Array
    """Shaped (outputs x samples, coefficients)."""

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
        yield Candidate(gate, blend, samples.average_squares(residuals) + risk)

        noise = blend.ridge.estimate_noise(freedom.sum())
        blend = blend.tune(noise)
        penalties = estimate_penalties(state**2, freedom, noise, families)
        penalties = np.tile(penalties.clip(max=100 * noise), len(state)) + _MIN_PENALTY
        objective = blend.ridge.objective + penalties @ state.ravel() ** 2
        descent = descent - penalties * state.ravel()
        for _ in range(_MAX_TRIALS):
            root = invert_root(gram, penalties + damping * gram.diagonal().mean())
            trial = state + (root.T @ (root @ descent)).reshape(state.shape)
            gate = Polynomials(gate.degree, trial.T @ contrasts)
            shares = weigh(samples, gate)
            if count_smallest_regime(shares) >= min_size:
                moved = Blend.fit(samples, shares, blend.ridge.penalties)
                if moved.ridge.objective + penalties @ trial.ravel() ** 2 < objective:
                    break
            damping *= 8
        else:
            return
        state, blend, damping = trial, moved, damping / 6


def _linearise(blend: Blend, deviations: Array, terms: Array) -> _Linearisation:
    """Differentiate the fit in the gate's coefficients, in Kaufman's approximation."""
    contrasts = get_contrasts(blend.shares.shape[1])[1:]
    shares = blend.shares * np.sqrt(blend.samples.weights)[:, None]
    direct = np.stack(
        [
            multiply_rows((shares * deviation) @ contrasts.T, terms)
            for deviation in deviations.transpose(2, 0, 1)
        ]
    )
    ridge, size = blend.ridge, direct.shape[2]
    absorbed = ridge.root.T @ (ridge.root @ (blend.design.T @ direct))
    jacobian = (direct - blend.design @ absorbed).reshape(-1, size)
    penalised = (np.sqrt(ridge.penalties)[:, None] * absorbed).reshape(-1, size)
    return _Linearisation(
        jacobian,
        jacobian.T @ jacobian + penalised.T @ penalised,
        ridge.residuals.T.ravel() @ direct.reshape(-1, size),
    )


def _estimate_border_risk(shares: Array, deviations: Array, freedom: float) -> float:
    """Estimate the error from borders that slip between the samples.

    Leaving a sample out does not reveal it. A border with q degrees of freedom and no
    sample on it misplaces the room of about q / 2 samples, each by the whole jump.
    """
    n_samples, n_experts = shares.shape
    on_border = (shares * (1 - shares)).sum(axis=0) + 1e-12
    squared_jumps = (shares * (deviations**2).mean(axis=2)).sum(axis=0) / on_border
    misplaced = np.maximum(freedom / (2 * n_experts) - on_border, 0)
    return 2 * (squared_jumps @ misplaced) / n_samples * RISK


RISK = 0.5

"""First guesses of the regimes, by fuzzy c-regression.

This is c-means whose distance is the squared residual of each cluster's polynomial,
plus a pull towards the cluster's centre that keeps it in one piece.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.rules import Fuzzy, memberships
from gemseo_clustering.engine.solver import Stopping, solve
from gemseo_clustering.surrogate.training.blend import Blend
from gemseo_clustering.surrogate.training.samples import Samples
from gemseo_clustering.surrogate.training.search import scale_effort

_RULE = Fuzzy(1.5)
_STOPPING = Stopping(max_iter=2)

_PULLS = (3.0, 0.8, 0.2, 0.05)
"""The pull of the centres at each stage, relative to the residuals."""

_N_STARTS = 12


def guess_regimes(
    samples: Samples, n_regimes: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield memberships, shaped (samples, regimes), from starts of several kinds."""
    trend = Blend.fit(samples, np.ones((len(samples), 1)))
    residuals = trend.compute_residuals()
    residuals = residuals / (residuals.std() + 1e-30)
    slopes = trend.experts.differentiate(samples.points[:: len(samples) // 100 + 1])
    bends = (slopes - slopes.mean(axis=0)).reshape(-1, samples.dimension)
    slopes = slopes.reshape(bends.shape)
    # Each start sees the outputs in its own way, or not at all.
    views = (samples.values, residuals, 3 * samples.values, 0 * residuals)
    # A step shows in the slopes of a single polynomial, and a crease in its bends.
    metrics = [np.linalg.norm(part, axis=0) + 1e-30 for part in (slopes, bends)]
    metrics.append(np.ones(samples.dimension))
    for start in range(scale_effort(_N_STARTS, samples, n_regimes)):
        # Later starts stray further from their metric.
        chance = rng.exponential(size=samples.dimension) ** (start // 3 / 2)
        stretch = metrics[start % 3] * chance
        places = samples.points * stretch / np.linalg.norm(stretch) * 3**0.5
        seeds = rng.choice(len(samples), n_regimes, replace=False)
        yield _anneal(samples, residuals, places, views[start % 4], seeds)
    # Equal slices leave no regime too small.
    for part in (slopes, bends):
        direction = np.linalg.eigh(part.T @ part)[1][:, -1]
        order = np.lexsort([*samples.points.T, samples.points @ direction])
        yield np.eye(n_regimes)[order.argsort() * n_regimes // len(samples)]


def _anneal(
    samples: Samples, residuals: Array, places: Array, view: Array, seeds: Array
) -> Array:
    """Go from plain c-means to regimes that the residuals alone nearly decide."""
    terms = samples.get_terms()
    weights = (np.arange(len(samples)) == seeds[:, None]) + 1e-12
    # Constant polynomials make it plain c-means.
    for _ in range(2):
        errors, spreads = _regress(samples, terms[:, :1], view, places, weights, 1, 0)
        distances = errors + spreads
        weights = _weigh(samples, distances)
    noise = 1.0
    for pull in _PULLS:
        pull *= noise / (np.average(spreads, weights=weights) + 1e-30)
        penalty = 0.01 * terms.shape[1] * noise
        errors, spreads = _regress(
            samples, terms, residuals, places, weights, pull, penalty
        )
        distances = errors + pull * spreads
        weights = _weigh(samples, distances)
        noise = float(np.average(errors, weights=weights)) + 1e-12
    return memberships(np, distances, _RULE.fuzzifier).T


def _weigh(samples: Samples, distances: Array) -> Array:
    return _RULE.weigh(np, distances)[0] * samples.weights + 1e-12


def _regress(
    samples: Samples,
    terms: Array,
    values: Array,
    places: Array,
    weights: Array,
    pull: float,
    penalty: float,
) -> tuple[Array, Array]:
    """Run c-regression from some weights, shaped (regimes, samples).

    Returns:
        The squared residuals and the squared distances to the centres, shaped alike.
    """
    n_regimes, dimension = len(weights), places.shape[1]
    ridge = np.diag(np.r_[0, np.full(terms.shape[1] - 1, penalty)] + 1e-9)
    norms = (places**2).sum(axis=1)

    def fit(weights: Array) -> Array:
        weighted = terms.T * weights[:, None]
        coefficients = np.linalg.solve(weighted @ terms + ridge, weighted @ values)
        centres = weights @ places / weights.sum(axis=1, keepdims=True)
        return np.hstack([centres, coefficients.reshape(n_regimes, -1)])

    def measure(state: Array) -> tuple[Array, Array]:
        centres = state[:, :dimension]
        coefficients = state[:, dimension:].reshape(n_regimes, terms.shape[1], -1)
        spreads = norms - 2 * centres @ places.T + (centres**2).sum(axis=1)[:, None]
        return ((values - terms @ coefficients) ** 2).mean(axis=2), abs(spreads)

    def step(state: Array) -> tuple[Array, float]:
        errors, spreads = measure(state)
        distances = errors + pull * spreads
        weights = _weigh(samples, distances)
        return fit(weights), (weights * distances).sum()

    return measure(solve(step, fit(weights), _STOPPING).state)

"""First guesses of the regimes, by fuzzy c-regression from many starts at once.

This is c-means whose distance is the squared residual of each cluster's polynomial
(Hathaway and Bezdek, Switching regression models and fuzzy clustering, 1993), plus a
pull towards the cluster's centre that keeps it in one piece.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import TINY
from gemseo_clustering.surrogate.mixture import to_scale
from gemseo_clustering.surrogate.polynomials import compute_terms, count_terms
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.candidates import Candidate

_N_STARTS = 12
_MAX_CURVED_INPUTS = 6

_PULLS = np.geomspace(3, 0.05, 6)
"""The pull of the centres at each step, relative to the residuals."""


class Guess(NamedTuple):
    """Regimes, and the leave-one-out error of polynomial experts on them."""

    error: float
    labels: Array


class RegimeFinder:
    """A source of guesses for the regimes of one output."""

    def __init__(
        self, single: Candidate, log_sign: int, degree: int, seed: int | None
    ) -> None:
        """Prepare polynomials of a degree, in the inputs that bend one expert."""
        samples, self.log_sign = single.samples.complete, log_sign
        values = to_scale(samples.values, log_sign)
        self.points = points = samples.points
        self.targets = Scaling.from_moments(values).apply(values)[:, 0]
        self.rng = np.random.default_rng(seed)
        slopes = single.posterior.process.differentiate(samples.inputs)[:, 0, 0]
        slopes *= samples.box.width
        slopes /= abs(slopes).max() + TINY
        self.slopes, self.bends = slopes, slopes - slopes.mean(axis=0)
        order = self.bends.std(axis=0).argsort()[::-1]
        size = _MAX_CURVED_INPUTS
        while size > 1 and 4 * count_terms(size, degree) > len(points):
            size -= 1
        self.terms = np.hstack(
            [compute_terms(points[:, order[:size]], degree), points[:, order[size:]]]
        )
        self.products = np.einsum("ns,nt->nst", self.terms, self.terms).reshape(
            len(points), -1
        )

    def guess(self, n_regimes: int, min_size: int) -> Guess:
        """Return the best guess whose regimes are large enough, as equal slices are."""
        weights = self._anneal(n_regimes)
        # A crease is a maximum or a minimum, whose regimes the polynomials give at once
        # (Magnani and Boyd, Convex piecewise-linear fitting, 2009).
        signs = np.repeat([1, -1], _N_STARTS)[:, None, None]
        creases = np.concatenate([weights, weights])
        for _ in range(5):
            creases = _harden(signs * self._regress(creases)[0])
        slices = np.eye(n_regimes)[:, self.cut_evenly(n_regimes)]
        steps = np.concatenate([_harden(weights), [slices]])

        guesses = []
        gates = _harden(signs * (left_out := self._leave_out(creases)))
        for members, error in zip(creases, self._score(gates, left_out), strict=True):
            if members.sum(axis=1).min() >= min_size:
                guesses.append(Guess(error, members.argmax(axis=0)))
        steps = steps[steps.sum(axis=2).min(axis=1) >= min_size]
        left_out = self._leave_out(steps)
        # A step needs a gate, which the score of the regimes themselves leaves out.
        errors = 1.5 * self._score(steps, left_out)
        guesses += map(Guess, errors, steps.argmax(axis=1))
        return min(guesses, key=lambda guess: guess.error)

    def cut_evenly(self, n_regimes: int) -> Array:
        """Return the labels of equal slices across the steepest direction."""
        direction = np.linalg.eigh(self.slopes.T @ self.slopes)[1][:, -1]
        ranks = np.lexsort([*self.points.T, self.points @ direction]).argsort()
        return ranks * n_regimes // len(ranks)

    def _anneal(self, n_regimes: int) -> Array:
        """Go from plain c-means to regimes that the residuals alone nearly decide.

        Returns:
            The weights, shaped (starts, regimes, samples).
        """
        points, targets, rng = self.points, self.targets[:, None], self.rng
        # A step shows in the slopes and in the values, and a crease in the bends.
        metrics = [
            np.linalg.norm(part, axis=0) + 1e-30 for part in (self.slopes, self.bends)
        ]
        starts = np.arange(_N_STARTS)
        stretches = np.array(metrics)[starts % 2]
        stretches *= rng.exponential(size=stretches.shape) ** (starts[:, None] / 8)
        stretches *= 3**0.5 / np.linalg.norm(stretches, axis=1, keepdims=True)
        places = points * stretches[:, None]
        trend = self._regress(np.ones((1, 1, len(points))))[0][0].T
        views = [
            8 * _normalise(self.bends),
            3 * targets,
            _normalise(targets - trend),
            2 * _normalise(self.bends),
        ]
        padded = np.array(
            [np.pad(v, [(0, 0), (0, points.shape[1] - v.shape[1])]) for v in views]
        )
        features = np.concatenate([places, padded[starts // 2 % 4]], axis=2)

        seeds = rng.random((_N_STARTS, len(points))).argsort(axis=1)[:, :n_regimes]
        weights = (np.arange(len(points)) == seeds[:, :, None]) + 1e-12
        for _ in range(6):
            weights = _weigh(_measure_spreads(features, weights))
        for pull in _PULLS:
            errors = (self.targets - self._regress(weights)[0]) ** 2
            spreads = _measure_spreads(places, weights)
            noise, spread = (
                (weights * a).sum(axis=(1, 2), keepdims=True) for a in (errors, spreads)
            )
            weights = _weigh(errors + pull * noise / (spread + 1e-30) * spreads)
        return weights

    def _regress(self, weights: Array) -> tuple[Array, Array]:
        """Fit weighted polynomials; return their values and their Gram matrices."""
        size = self.terms.shape[1]
        flat = weights.reshape(-1, weights.shape[2])
        grams = (flat @ self.products).reshape(-1, size, size) + 1e-4 * np.eye(size)
        moments = (flat * self.targets) @ self.terms
        coefficients = np.linalg.solve(grams, moments[:, :, None])[:, :, 0]
        return (coefficients @ self.terms.T).reshape(weights.shape), grams

    def _leave_out(self, members: Array) -> Array:
        """Predict each sample with each polynomial fitted without it (PRESS)."""
        fitted, grams = self._regress(members)
        leverages = np.linalg.inv(grams).reshape(len(grams), -1) @ self.products.T
        leverages = members * leverages.reshape(members.shape)
        return self.targets - (self.targets - fitted) / (1 - leverages).clip(1e-3)

    def _score(self, gates: Array, predictions: Array) -> Array:
        errors = (gates * predictions).sum(axis=-2) - self.targets
        return np.sqrt((errors**2).mean(axis=-1))


def _normalise(values: Array) -> Array:
    return values / (np.sqrt(values.var(axis=0).sum()) + 1e-30)


def _harden(scores: Array) -> Array:
    return 1.0 * (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])[:, None])


def _weigh(distances: Array) -> Array:
    """Compute the fuzzy memberships for a fuzzifier of 1.5, raised to that power."""
    memberships = 1 / (distances + 1e-30) ** 2
    memberships /= memberships.sum(axis=1, keepdims=True)
    return memberships * np.sqrt(memberships) + 1e-12


def _measure_spreads(places: Array, weights: Array) -> Array:
    """Compute the squared distances from the samples to the regimes' centres."""
    centres = weights @ places / weights.sum(axis=2, keepdims=True)
    norms = np.einsum("snv,snv->sn", places, places)[:, None]
    return abs(
        norms
        - 2 * centres @ places.swapaxes(1, 2)
        + (centres**2).sum(axis=2)[:, :, None]
    )

"""From samples to a mixture: the number of experts, the outliers, the experts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import cast

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.mixture import (
    BoxedPolynomials,
    Experts,
    Mixture,
    harden,
    mix,
)
from gemseo_clustering.surrogate.polynomials import Polynomials
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.candidates import Candidate
from gemseo_clustering.surrogate.training.delegates import Delegate
from gemseo_clustering.surrogate.training.outliers import find_misfits
from gemseo_clustering.surrogate.training.recipe import N_FOLDS, Recipe
from gemseo_clustering.surrogate.training.regimes import guess_regimes
from gemseo_clustering.surrogate.training.samples import Samples
from gemseo_clustering.surrogate.training.search import EXACT, Search, by_error

_MAX_EXPERTS = 8

_SEARCH_SIZE = 1500
"""The search sees this many samples; only its winner is fitted on all of them."""

_N_SIGNALS = 6
"""The search sees this many combinations of the outputs."""


class Training:
    """One training of a mixture, on finite inputs and outputs."""

    def __init__(self, recipe: Recipe, inputs: Array, outputs: Array) -> None:
        self.recipe, self.inputs, self.outputs = recipe, inputs, outputs
        self.box = Scaling.from_range(inputs)
        self.scaling = Scaling.from_moments(outputs)
        points, values = self.box.apply(inputs), self.scaling.apply(outputs)
        self.samples = Samples(points, values, np.ones(len(points)), recipe.degree)
        self.signals = _compress(self.samples)
        self.kept = np.arange(len(points))
        self.rng = np.random.default_rng(recipe.seed)
        self.ranks = self.rng.permutation(len(points))
        self.clusterings: dict[int, tuple[Array, Array]] = {}
        is_joint = recipe.expert is None and not recipe.hard
        self.search = Search(recipe.regime_size, is_joint)

    def run(self) -> tuple[Mixture, Array]:
        """Return the mixture, and the positions of the samples that it is fitted on."""
        recipe = self.recipe
        best = self._select()
        if recipe.reject_outliers:
            cleaned = self._reject_misfits(best)
            # Outliers that weighed on the error may have misled the search.
            misled = cleaned.error < 0.7 * best.error
            best = min(cleaned, self._select(), key=by_error) if misled else cleaned
        if recipe.expert is not None and recipe.n_experts is None:
            # A few corner samples decide this score, so it must be halved.
            best = self._select(self._cross_validate, gain=0.5)
        gate = BoxedPolynomials(self.box, best.gate)
        return Mixture(gate, self._fit_experts(best), recipe.hard), self.kept

    def _select(
        self, score: Callable[[Candidate], float] = by_error, gain: float = 0.93
    ) -> Candidate:
        """Fit the given number of experts, or add experts while the score gains."""
        recipe = self.recipe
        most = max(len(self.kept) // max(recipe.expert_size, recipe.regime_size), 1)
        best: Candidate | None
        if recipe.n_experts is None:
            best = self._grow(min(most, _MAX_EXPERTS), score, gain)
        else:
            most = min(recipe.n_experts, most)
            best = self._find(most)
        # Fewer experts are the fallback, and one always fits.
        fewer = map(self._find, range((best.n_experts if best else most) - 1, 0, -1))
        candidates = filter(None, chain([best], fewer))
        return next(filter(None, map(self._extend, candidates)))

    def _grow(
        self, most: int, score: Callable[[Candidate], float], gain: float
    ) -> Candidate:
        """Add experts, until two in a row do not cut the score by a factor."""
        best = last = cast("Candidate", self._find(1))
        lowest = score(best) if most > 1 else 0
        for count in range(2, most + 1):
            if lowest < EXACT or count > best.n_experts + 2:
                break
            candidate = self._find(count, last)
            if candidate is not None:
                last, error = candidate, score(candidate)
                if error < gain * lowest:
                    best, lowest = candidate, error
        return best

    def _find(
        self, n_experts: int, smaller: Candidate | None = None
    ) -> Candidate | None:
        """Search for a mixture, on some of the samples if they are many."""
        rows = self._draw()
        samples = self._weigh_signals(n_experts).select(rows)
        if n_experts == 1:
            return Candidate.fit_one_expert(samples)
        if self.recipe.clusterer is None:
            starts = guess_regimes(samples, n_experts, self.rng)
            return self.search.find(samples, starts, smaller)
        labels = self.clusterings[n_experts][0][rows]
        return self.search.find(samples, [np.eye(n_experts)[labels]])

    def _extend(self, candidate: Candidate) -> Candidate | None:
        """Fit a candidate on the samples that its search did not see, if any."""
        is_complete = len(candidate.blend.samples) == len(self.kept)
        return candidate if is_complete else self._refit(candidate)

    def _draw(self) -> Array:
        """Return the positions of the samples that a search sees."""
        recipe = self.recipe
        n_unknowns = (recipe.n_experts or _MAX_EXPERTS) * recipe.expert_size
        order = self.ranks[self.kept].argsort()
        return np.sort(self.kept[order[: max(_SEARCH_SIZE, 2 * n_unknowns)]])

    def _weigh_signals(self, n_experts: int) -> Samples:
        """Return the samples of a search, under the clusterer's weights if any."""
        clusterer = self.recipe.clusterer
        if clusterer is None:
            return self.signals
        if n_experts not in self.clusterings:
            inputs = (self.samples.points + 1) / 2
            outputs = (Scaling.from_range(self.outputs).apply(self.outputs) + 1) / 2
            self.clusterings[n_experts] = clusterer.cluster(inputs, outputs, n_experts)
        weights = self.clusterings[n_experts][1] + 1e-12
        return replace(self.signals, weights=weights / weights.mean())

    def _refit(self, candidate: Candidate) -> Candidate | None:
        """Fit a candidate again, on the samples now kept."""
        samples = self._weigh_signals(candidate.n_experts).select(self.kept)
        return self.search.refit(samples, candidate)

    def _reject_misfits(self, candidate: Candidate) -> Candidate:
        """Set aside the outliers that only the experts reveal."""
        points, values = self.signals.points, self.signals.values
        for _ in range(3):
            # Those set aside are judged again, and still vouch for their neighbours.
            residuals = values[:, None] - candidate.blend.experts.evaluate(points)
            residuals[self.kept] = candidate.blend.compute_expert_residuals()
            nearest = (residuals**2).sum(axis=2).argmin(axis=1)
            residuals = residuals[np.arange(len(points)), nearest]
            kept = np.flatnonzero(~find_misfits(points, values, residuals))
            is_settled = len(np.setxor1d(kept, self.kept)) <= len(points) // 2000
            if is_settled or len(kept) < self.recipe.expert_size:
                break
            self.kept = kept
            candidate = self._refit(candidate) or self._select()
        return candidate

    def _cross_validate(self, candidate: Candidate) -> float:
        """Score the regimes of a candidate with the user's own experts."""
        expert = cast("Delegate", self.recipe.expert)
        rows = self._draw()
        inputs, outputs = self.inputs[rows], self.outputs[rows]
        labels = candidate.blend.shares.argmax(axis=1)
        weights = harden(candidate.weights) if self.recipe.hard else candidate.weights
        folds = np.lexsort([self.ranks[rows], labels]).argsort() % N_FOLDS
        predictions = np.empty_like(outputs)
        for fold in range(N_FOLDS):
            out = folds == fold
            experts = expert.fit_experts(inputs[~out], outputs[~out], labels[~out])
            predictions[out] = mix(weights[out], experts.evaluate(inputs[out]))
        return (((predictions - outputs) / self.scaling.width) ** 2).mean()

    def _fit_experts(self, candidate: Candidate) -> Experts:
        """Fit the experts of the winner on every output."""
        blend, rows = candidate.blend, self.kept
        if self.recipe.expert is not None:
            labels = blend.shares.argmax(axis=1)
            inputs, outputs = self.inputs[rows], self.outputs[rows]
            experts = self.recipe.expert.fit_experts(inputs, outputs, labels)
            return experts.check_jacobian(inputs)
        samples = replace(self.samples.select(rows), weights=blend.samples.weights)
        scaled = replace(blend, samples=samples).fit_each_output().coefficients
        coefficients = scaled * self.scaling.width
        coefficients[0] += self.scaling.centre
        return BoxedPolynomials(self.box, Polynomials(samples.degree, coefficients))


def _compress(samples: Samples) -> Samples:
    """Keep the combinations of the outputs that one expert fits worst."""
    if samples.values.shape[1] == 1:
        return samples
    residuals = Candidate.fit_one_expert(samples).blend.compute_residuals()
    _, sizes, directions = np.linalg.svd(residuals, full_matrices=False)
    count = np.clip(np.count_nonzero(sizes > 0.02 * sizes[0]), 1, _N_SIGNALS)
    return replace(samples, values=samples.values @ directions[:count].T)

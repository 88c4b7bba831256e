"""From samples to a mixture: the number of experts, the outliers, the experts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.blend import harden, mix
from gemseo_clustering.surrogate.candidates import Candidate
from gemseo_clustering.surrogate.delegates import Delegate
from gemseo_clustering.surrogate.mixture import BoxedPolynomials, Experts, Mixture
from gemseo_clustering.surrogate.outliers import find_misfits
from gemseo_clustering.surrogate.polynomials import Polynomials, count_terms
from gemseo_clustering.surrogate.regimes import guess_regimes
from gemseo_clustering.surrogate.samples import Samples, Scaling
from gemseo_clustering.surrogate.search import EXACT, Search, by_error

_MAX_EXPERTS = 8

_SEARCH_SIZE = 1500
"""The search sees this many samples; only its winner is fitted on all of them."""

_N_SIGNALS = 6
"""The search sees this many combinations of the outputs."""

_N_FOLDS = 4


class Outcome(NamedTuple):
    """What a training gives."""

    mixture: Mixture

    kept: Array
    """The positions of the samples that it was fitted on."""


@dataclass(frozen=True)
class Recipe:
    """How to train a mixture."""

    n_experts: int | None
    """The number of experts, or ``None`` to choose it."""

    degree: int
    """The degree of the polynomials that find the regimes."""

    expert: Delegate | None
    """The regressor to fit on each regime, or ``None`` to keep the polynomials."""

    expert_size: int
    """The number of samples that an expert needs."""

    clusterer: Delegate | None
    hard: bool
    reject_outliers: bool
    seed: int | None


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
        min_size = recipe.expert_size
        if recipe.expert is None and not recipe.hard:
            # Polynomial experts lean on each other, so a regime may be smaller.
            min_size = min(min_size, 3 * count_terms(points.shape[1], 1))
        elif recipe.expert is not None and recipe.n_experts is None:
            # Validation holds a fold out.
            min_size += -(-min_size // (_N_FOLDS - 1))
        self.search = Search(min_size, joint=recipe.expert is None and not recipe.hard)

    def run(self) -> Outcome:
        """Train the mixture."""
        recipe = self.recipe
        best = self._select()
        if recipe.reject_outliers:
            cleaned = self._reject_misfits(best)
            # Outliers that weighed on the error may have misled the search.
            misled = cleaned.error < 0.7 * best.error
            best = min(cleaned, self._select(), key=by_error) if misled else cleaned
        if recipe.expert is not None and recipe.n_experts is None:
            best = self._select(self._cross_validate, gain=0.7)
        gate = BoxedPolynomials(self.box, best.gate)
        return Outcome(Mixture(gate, self._fit_experts(best), recipe.hard), self.kept)

    def _select(
        self, score: Callable[[Candidate], float] = by_error, gain: float = 0.93
    ) -> Candidate:
        """Fit the given number of experts, or add experts while the score gains."""
        recipe = self.recipe
        most = max(len(self.kept) // max(recipe.expert_size, self.search.min_size), 1)
        if recipe.n_experts is None:
            counts = range(1, min(most, _MAX_EXPERTS) + 1)
            best = _choose(map(self._find, counts), score, gain)
        else:
            counts = range(min(recipe.n_experts, most), 0, -1)
            best = next(filter(None, map(self._find, counts)))
        return best if len(best.blend.samples) == len(self.kept) else self._refit(best)

    def _find(self, n_experts: int) -> Candidate | None:
        """Search for a mixture, on some of the samples if they are many."""
        rows = self._draw()
        samples = self._get_signals(n_experts).select(rows)
        if n_experts == 1:
            return Candidate.fit_one_expert(samples)
        if self.recipe.clusterer is None:
            starts = guess_regimes(samples, n_experts, self.rng)
            return self.search.find(samples, starts)
        labels = self.clusterings[n_experts][0][rows]
        return self.search.find(samples, [np.eye(n_experts)[labels]])

    def _draw(self) -> Array:
        """Return the positions of the samples that a search sees."""
        recipe = self.recipe
        n_unknowns = (recipe.n_experts or _MAX_EXPERTS) * recipe.expert_size
        order = self.ranks[self.kept].argsort()
        return np.sort(self.kept[order[: max(_SEARCH_SIZE, 2 * n_unknowns)]])

    def _get_signals(self, n_experts: int) -> Samples:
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

    def _refit(self, candidate: Candidate) -> Candidate:
        """Fit a candidate again, on the samples now kept."""
        samples = self._get_signals(candidate.n_experts).select(self.kept)
        return self.search.refit(samples, candidate) or self._refit(
            Candidate.fit_one_expert(samples)
        )

    def _reject_misfits(self, candidate: Candidate) -> Candidate:
        """Set aside the outliers that only the experts reveal."""
        for _ in range(3):
            blend = candidate.blend
            residuals = blend.compute_expert_residuals()
            nearest = (residuals**2).sum(axis=2).argmin(axis=1)
            misfits = find_misfits(
                blend.samples.points,
                blend.samples.values,
                residuals[np.arange(len(nearest)), nearest],
            )
            if not misfits.any() or (~misfits).sum() < self.recipe.expert_size:
                break
            self.kept = self.kept[~misfits]
            candidate = self._refit(candidate)
        return candidate

    def _cross_validate(self, candidate: Candidate) -> float:
        """Score the regimes of a candidate with the user's own experts."""
        expert = cast("Delegate", self.recipe.expert)
        rows = self._draw()
        inputs, outputs = self.inputs[rows], self.outputs[rows]
        labels = candidate.blend.shares.argmax(axis=1)
        weights = harden(candidate.weights) if self.recipe.hard else candidate.weights
        folds = np.lexsort([self.ranks[rows], labels]).argsort() % _N_FOLDS
        predictions = np.empty_like(outputs)
        for fold in range(_N_FOLDS):
            out = folds == fold
            experts = expert.fit_experts(inputs[~out], outputs[~out], labels[~out])
            predictions[out] = mix(weights[out], experts.evaluate(inputs[out]))
        return (((predictions - outputs) / self.scaling.width) ** 2).mean()

    def _fit_experts(self, candidate: Candidate) -> Experts:
        """Fit the experts of the winner on every output."""
        blend, rows = candidate.blend, self.kept
        if self.recipe.expert is not None:
            labels = blend.shares.argmax(axis=1)
            return self.recipe.expert.fit_experts(
                self.inputs[rows], self.outputs[rows], labels
            )
        samples = replace(self.samples.select(rows), weights=blend.samples.weights)
        scaled = replace(blend, samples=samples).fit_each_output().coefficients
        coefficients = scaled * self.scaling.width
        coefficients[0] += self.scaling.centre
        return BoxedPolynomials(self.box, Polynomials(samples.degree, coefficients))


def _choose(
    candidates: Iterator[Candidate | None],
    score: Callable[[Candidate], float],
    gain: float,
) -> Candidate:
    """Take larger candidates until two in a row do not cut the score by a factor."""
    best, lowest, stalls = cast("Candidate", next(candidates)), None, 0
    while stalls < 2 and (lowest is None or lowest > EXACT):
        candidate = next(candidates, False)
        if candidate is False:
            break
        lowest = score(best) if lowest is None else lowest
        error = score(candidate) if candidate else np.inf
        stalls += 1
        if error < gain * lowest:
            best, lowest, stalls = candidate, error, 0
    return best


def _compress(samples: Samples) -> Samples:
    """Keep the combinations of the outputs that one expert fits worst."""
    if samples.values.shape[1] == 1:
        return samples
    residuals = Candidate.fit_one_expert(samples).blend.compute_residuals()
    _, sizes, directions = np.linalg.svd(residuals, full_matrices=False)
    count = np.clip(np.count_nonzero(sizes > 0.02 * sizes[0]), 1, _N_SIGNALS)
    return replace(samples, values=samples.values @ directions[:count].T)

"""From samples to a surrogate: the screen, the search, and the sharing of its work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import ROUNDING
from gemseo_clustering.surrogate.ensemble import Ensemble, Member
from gemseo_clustering.surrogate.mixture import BoxedPolynomials, to_scale
from gemseo_clustering.surrogate.process import Process
from gemseo_clustering.surrogate.training.calibration import calibrate, estimate_errors
from gemseo_clustering.surrogate.training.candidates import SEARCH_SIZE, Candidate
from gemseo_clustering.surrogate.training.failures import find_markers, fit_failures
from gemseo_clustering.surrogate.training.options import TrainingOptions
from gemseo_clustering.surrogate.training.outliers import create_blocks, screen
from gemseo_clustering.surrogate.training.samples import (
    TrainingSet,
    group_columns,
    merge_repeats,
)
from gemseo_clustering.surrogate.training.search import EXACT, label, refit, search

_FEW_OUTPUTS = 8
"""The number of outputs up to which each is fitted as if it were alone."""

_MAX_SEARCHES = 16
"""The number of outputs that may get a search; the others borrow the results."""

_MAX_SCREENINGS = 3

_MAX_GROWTH = 1.25
"""The factor on the number of samples that calls for a new search."""


class Training(NamedTuple):
    """A trained surrogate, and what it set aside; masks are shaped like the outputs."""

    ensemble: Ensemble
    failure_scores: BoxedPolynomials
    errors: Array
    failed: Array
    rejected: Array


def train(
    inputs: Array,
    outputs: Array,
    trusted: Array,
    options: TrainingOptions,
    previous: Ensemble | None,
    on_progress: Callable[[], object],
) -> Training:
    """Train a surrogate.

    Args:
        inputs: The inputs, shaped (samples, inputs).
        outputs: The outputs, shaped (samples, outputs), with NaN for missing ones.
        trusted: The mask of the samples that are neither markers nor outliers.
        options: The options.
        previous: The surrogate of the first samples, to start from.
        on_progress: What to call after each step.
    """
    samples, places = merge_repeats(inputs, outputs, options.seed)
    is_trusted = np.bincount(places, trusted) > 0
    values = samples.values
    if not trusted.all():
        values[find_markers(samples.points, values) & ~is_trusted[:, None]] = np.nan
    failed = np.isnan(values)
    if (fewest := (~failed).sum(axis=0).min()) < options.min_size:
        msg = (
            f"Too few usable samples: {fewest} distinct ones of {len(inputs)} have "
            f"finite outputs, where one expert needs {options.min_size}."
        )
        raise ValueError(msg)
    if previous is not None and len(samples) > _MAX_GROWTH * previous.n_searched:
        previous = None
    suspects = np.zeros_like(failed)
    if not trusted.all():
        suspects = screen(create_blocks(samples.points), values, is_trusted)
    trainer = _Trainer(samples, suspects, is_trusted, options, previous, on_progress)
    ensemble = trainer.run()
    missing = np.isnan(outputs)
    return Training(
        ensemble,
        fit_failures(samples.inputs, np.count_nonzero(failed, axis=1) > 0),
        ensemble.errors,
        missing | failed[places],
        missing | (failed | trainer.outliers)[places],
    )


@dataclass
class _Trainer:
    """The fit of all the outputs, which revises the first screen's verdicts."""

    samples: TrainingSet

    outliers: Array
    """The mask of the values that are set aside for now."""

    trusted: Array
    options: TrainingOptions
    previous: Ensemble | None
    on_progress: Callable[[], object]

    def __post_init__(self) -> None:
        self.errors = np.zeros(self.outliers.shape[1])
        self.gains = self.previous.gains.copy() if self.previous else 1 + self.errors

    def run(self) -> Ensemble:
        """Search for the outputs that the searches so far serve worst, in turn."""
        searches: dict[int, Candidate] = {}
        leaders, scores = np.zeros(len(self.errors), int), self.errors + np.inf
        while scores.max() > EXACT and len(searches) < _MAX_SEARCHES:
            column = int(scores.argmax())
            searches[column] = self._search(column)
            leaders[column], scores[column] = column, 0
            rest = np.flatnonzero(scores > EXACT)
            if len(scores) > _FEW_OUTPUTS and rest.size:
                trial = self._score_with(searches[column], rest)
                leaders[rest[trial <= scores[rest]]] = column
                scores[rest] = np.minimum(trial, scores[rest])
        members: list[Member] = []
        for column, best in searches.items():
            members += self._share(best, column, np.flatnonzero(leaders == column))
        n_searched = self.previous.n_searched if self.previous else len(self.samples)
        return Ensemble(tuple(members), self.errors, self.gains[leaders], n_searched)

    def _share(self, best: Candidate, leader: int, columns: Array) -> Iterator[Member]:
        """Fit one output's candidate on all the samples of the outputs it serves."""
        if (others := columns[columns != leader]).size:
            self.outliers[:, others] = self._screen(best, leader, others)
        if not np.array_equal(
            (own := self._select([leader])).known, best.samples.known
        ):
            best = refit(best.mixture, own, self.options.select_outputs([leader]))
        values = self._select(columns).values
        signs = (np.sign(values) == np.reshape([-1, 0, 1], (3, 1, 1))).any(axis=1)
        for positions in group_columns(np.vstack([np.isnan(values), signs])):
            group = columns[positions]
            fit = best if list(group) == [leader] else best.lend(self._select(group))
            self.errors[group] = estimate_errors(fit)
            mixture, proxy = replace(fit.mixture, hard=self.options.hard), None
            if (spec := self.options.select_outputs(group).expert) is not None:
                experts = spec.fit_experts(fit.samples, fit.labels)
                mixture, proxy = replace(mixture, experts=experts), mixture
            yield Member(mixture, group, calibrate(fit), proxy)
            self.on_progress()

    def _select(self, columns: Array | list[int]) -> TrainingSet:
        """Return some outputs, without their outliers."""
        return self.samples.select_outputs(columns).drop(self.outliers[:, columns])

    def _select_first(self, column: int) -> TrainingSet:
        """Return as many samples of an output as a search sees."""
        samples = self._select([column])
        return samples.select(samples.known.cumsum() <= SEARCH_SIZE)

    def _search(self, column: int) -> Candidate:
        """Fit an output's best candidate and screen the output with it, in turn."""
        options = self.options.select_outputs([column])
        samples = self._select_first(column)
        if (best := self._recall(column, samples, options)) is None:
            best, self.gains[column] = search(samples, options)
        rounds = []
        for _ in range(_MAX_SCREENINGS):
            self.on_progress()
            self.outliers[:, [column]] = self._screen(best, column, np.array([column]))
            samples = self._select_first(column)
            if np.array_equal(samples.known, best.samples.known):
                return best
            error, best = best.error, refit(best.mixture, samples, options)
            # Outliers that weighed on the error may have misled the search.
            if best.error < error / 2:
                best, self.gains[column] = search(samples, options)
            rounds.append((best, self.outliers[:, column].copy()))
        # Verdicts that never settle go back and forth: keep those that fit best.
        best, self.outliers[:, column] = min(rounds, key=lambda pair: pair[0].error)
        return best

    def _recall(
        self, column: int, samples: TrainingSet, options: TrainingOptions
    ) -> Candidate | None:
        """Refit an output's previous mixture, unless the new samples upset it."""
        if self.previous is None:
            return None
        member = self.previous.find_member(column)
        process = cast("Process", member.mixture.experts)
        experts = process.select_outputs(member.columns == column)
        fit = refit(replace(member.mixture, experts=experts), samples, options)
        limit = 2 * self.previous.errors[column] + EXACT
        return fit if estimate_errors(fit)[0] < limit else None

    def _screen(self, best: Candidate, leader: int, columns: Array) -> Array:
        """Judge every value of some outputs anew, with another output's candidate."""
        if self.trusted.all():
            return self.outliers[:, columns]
        labels = label(best.mixture, self.samples.select_outputs([leader]))
        signs = [best.log_sign and self._select([c]).find_sign() for c in columns]
        targets = np.column_stack(
            [*map(to_scale, self.samples.values.T[columns], signs)]
        )
        blocks = create_blocks(self.samples.points, best.kernel, labels)
        return screen(blocks, targets, self.trusted)

    def _score_with(self, best: Candidate, columns: Array) -> Array:
        """Score some outputs with another output's candidate."""
        samples = self._select(columns).select(slice(len(best.samples)))
        scores = np.full(len(columns), 1 / ROUNDING)
        seen = np.flatnonzero(np.isfinite(samples.values).sum(axis=0) > 1)
        if seen.size:
            scores[seen] = best.lend(samples.select_outputs(seen)).score(best.weights)
        return scores

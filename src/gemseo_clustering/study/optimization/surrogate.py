"""A surrogate with its samples, to which a refinement adds."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.failures import learn_region, separate
from gemseo_clustering.study.optimization.stand_in import StandIn
from gemseo_clustering.study.progress import silence
from gemseo_clustering.study.samples import (
    Variables,
    join_variables,
    split_variables,
    to_columns,
)
from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor

if TYPE_CHECKING:
    from collections.abc import Callable

    from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.failures import Border

_N_NEIGHBOURS = 10, 2, 4
"""The number of samples of a local fit, for each input and one more.

A process keeps the first. Another regressor may be too stiff for so many samples, so
it takes the next number after each step that gains nothing.
"""

_SPACING = 0.1
"""The least distance between the samples of a local fit, over the trust radius."""

_N_GLOBAL = 200
"""The number of the first samples that a refit over the whole space takes."""

_MARGIN = 0.05
"""How far past the samples, over their range, a design may be without a warning."""


@dataclass
class Surrogate:
    """The samples of a surrogate, and the stand-ins that are fitted to them."""

    name: str

    signature: str
    """The regressor and its settings, as text."""

    model: BaseRegressor
    """The regressor of the first samples."""

    fit: Callable[[Variables], BaseRegressor]
    """What fits such a regressor to other samples, all of which it trusts."""

    defaults: Variables
    """The value of each input where the scenario gives it none."""

    inputs: Array
    """The inputs, shaped (samples, components)."""

    outputs: Variables
    """The outputs, with NaN where a simulation failed."""

    markers: dict[str, Array]
    """The values of each output that stand for a failure."""

    def __post_init__(self) -> None:
        self._n_first = len(self.inputs)
        self._lower, self._upper = self.inputs.min(axis=0), self.inputs.max(axis=0)
        widths = self._upper - self._lower
        self._widths = np.where(widths > 0, widths, abs(self._upper) + 1)

    @property
    def failed(self) -> Array:
        """The mask of the samples that failed."""
        return ~np.isfinite(join_variables(self.outputs)).all(axis=1)

    def add(self, values: Variables, has_failed: bool) -> None:
        """Add a sample, given the variables of the whole system."""
        self.inputs = np.vstack([self.inputs, self._locate(values)])
        for name, old in self.outputs.items():
            is_usable = not has_failed and values[name].shape == old[0].shape
            row = values[name] if is_usable else np.nan * old[0]
            self.outputs[name] = np.vstack([old, row])

    @cached_property
    def first_stand_in(self) -> StandIn:
        """The stand-in that has only learnt from the first samples."""
        rows = slice(self._n_first)
        border = learn_region(self.inputs[rows], self.failed[rows])
        return StandIn(self.name, self.model, self.defaults, self._widths, border, {})

    def fit_all(self) -> BaseRegressor:
        """Fit a regressor to all the samples."""
        return self._fit(np.flatnonzero(~self.failed), {}) or self.model

    def fit_globally(self) -> StandIn:
        """Fit a stand-in for the whole space, to the new samples and enough others."""
        if len(self.inputs) == self._n_first:
            return self.first_stand_in
        first = np.random.default_rng(0).permutation(self._n_first)[:_N_GLOBAL]
        rows = np.r_[np.sort(first), self._n_first : len(self.inputs)]
        return self._refit(rows, learn_region(self.inputs, self.failed))

    def fit_locally(
        self, values: Variables, radius: float = 0, n_lost: int = 0
    ) -> StandIn:
        """Fit a stand-in to the samples near a simulated point, and exact there.

        Args:
            values: The variables at that point.
            radius: The radius of the trust region.
            n_lost: The number of local steps so far that have gained nothing.
        """
        turn = 0 if self.first_stand_in.has_deviations else n_lost % len(_N_NEIGHBOURS)
        size = _N_NEIGHBOURS[turn] * (self.inputs.shape[1] + 1)
        gaps, failed = (self.inputs - self._locate(values)) / self._widths, self.failed
        successes: list[int] = []
        failures: list[int] = []
        for row in np.linalg.norm(gaps, axis=1).argsort(kind="stable"):
            # A heap of near copies would crowd out the samples that tell the slopes.
            kept = failures if failed[row] else successes
            distances = np.linalg.norm(gaps[kept] - gaps[row], axis=1)
            if len(kept) < size and (distances > _SPACING * radius).all():
                kept.append(row)
            if len(successes) == size:
                break
        rows = np.array(successes + failures, int)
        stand_in = self._refit(rows, separate(self.inputs[rows], failed[rows]))
        stand_in.anchor(values)
        return stand_in

    def list_extrapolations(self, values: Variables) -> list[str]:
        """Say which inputs at a design are outside the range of the first samples."""
        point = self._locate(values)
        # A DOE stops short of its bounds by about the gap between its points.
        margins = max(_MARGIN, 2 / self._n_first) * (self._upper - self._lower)
        names = to_columns(split_variables(point[None], self.defaults))
        return [
            f"{name} = {value:.5g} is outside the range [{lower:.5g}, {upper:.5g}] "
            f"of the samples of {self.name}."
            for name, value, lower, upper, margin in zip(
                names, point, self._lower, self._upper, margins, strict=True
            )
            if not lower - margin <= value <= upper + margin
        ]

    def _locate(self, values: Variables) -> Array:
        return np.hstack([values.get(n, value) for n, value in self.defaults.items()])

    def _refit(self, rows: Array, border: Border | None) -> StandIn:
        """Fit the successes among some rows, or keep the first model if that fails."""
        rows, shifts = rows[~self.failed[rows]], {}
        if isinstance(self.model, FuzzyMOERegressor) and rows.size:
            shifts = {name: _find_shift(y[rows]) for name, y in self.outputs.items()}
        if (model := self._fit(rows, shifts)) is None:
            model, shifts = self.model, {}
        return StandIn(self.name, model, self.defaults, self._widths, border, shifts)

    def _fit(self, rows: Array, shifts: Variables) -> BaseRegressor | None:
        outputs = {n: y[rows] + shifts.get(n, 0) for n, y in self.outputs.items()}
        with suppress(Exception), silence():
            return self.fit(split_variables(self.inputs[rows], self.defaults) | outputs)
        return None


def _find_shift(values: Array) -> Array:
    """Return what moves the short tail of each column past 0, so that it has a log.

    The regressor then takes the logarithm where that is better. It usually is for a
    constraint written as a ratio minus 1, whose shift is therefore 1.
    """
    low, middle, high = np.quantile(values, [0, 0.5, 1], axis=0)
    signs = np.where(high - middle > middle - low, 1, -1)
    ends = signs * np.where(signs > 0, low, high)
    sizes = np.where(abs(ends + 0.5) < 0.5, 1, signs * middle - 2 * ends)
    return signs * sizes * (ends <= 0)

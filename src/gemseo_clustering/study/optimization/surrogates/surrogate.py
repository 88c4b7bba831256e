"""A surrogate with its samples, to which a refinement adds."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.failures import learn_region, separate, unite
from gemseo_clustering.study.optimization.surrogates.stand_in import StandIn
from gemseo_clustering.study.optimization.surrogates.trend_search import fit_trends
from gemseo_clustering.study.progress import silence
from gemseo_clustering.study.samples import (
    Variables,
    join_variables,
    split_variables,
    to_columns,
)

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

    lower_bounds: Array
    """The bound of each component of the inputs; infinity if the study gives none."""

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
        """Add a sample, given the variables of the whole system, if they place it."""
        if not np.isfinite(point := self._locate(values)).all():
            return
        self.inputs = np.vstack([self.inputs, point])
        for name, old in self.outputs.items():
            is_usable = not has_failed and values[name].shape == old[0].shape
            row = values[name] if is_usable else np.nan * old[0]
            self.outputs[name] = np.vstack([old, row])

    @cached_property
    def first_stand_in(self) -> StandIn:
        """The stand-in that has only learnt from the first samples."""
        rows = slice(self._n_first)
        border = learn_region(self.inputs[rows], self.failed[rows])
        return StandIn(self.name, self.defaults, self._widths, border, self.model)

    def fit_all(self) -> BaseRegressor:
        """Fit a regressor to all the samples."""
        rows, outputs = ~self.failed, join_variables(self.outputs)
        return self._fit(self.inputs[rows], outputs[rows]) or self.model

    def fit_globally(self, is_wary: bool = False) -> StandIn:
        """Fit a stand-in for the whole space, to the new samples and enough others.

        Args:
            is_wary: Whether to keep away even from failures that may be scattered.
        """
        if len(self.inputs) == self._n_first > _N_GLOBAL:
            return self.first_stand_in
        first = np.random.default_rng(0).permutation(self._n_first)[:_N_GLOBAL]
        rows = np.r_[np.sort(first), self._n_first : len(self.inputs)]
        border = learn_region(self.inputs, self.failed)
        if is_wary and not border:
            border = separate(self.inputs[rows], self.failed[rows])
        return self._refit(rows[~self.failed[rows]], border)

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
        border = separate(self.inputs[rows], failed[rows])
        stand_in = self._refit(np.array(successes, int), border, self._locate(values))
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

    def _refit(
        self, rows: Array, border: Border | None, point: Array | None = None
    ) -> StandIn:
        """Fit some successes, or keep the first model if that fails.

        Args:
            rows: The successes.
            border: The border of the failures, if there is one.
            point: A point to whose side of any jump the stand-in is confined.
        """
        create = partial(StandIn, self.name, self.defaults, self._widths)
        inputs, outputs = self.inputs[rows], join_variables(self.outputs)[rows]
        if len(rows) > inputs.shape[1] + 1:
            floors = np.minimum(self.lower_bounds, self.inputs.min(axis=0)).clip(0) / 2
            is_process = self.first_stand_in.has_deviations
            trends = fit_trends(inputs, outputs, floors, not is_process)
            if model := self._fit(trends.warp(inputs), trends.remove(inputs, outputs)):
                if point is not None:
                    # An optimum at the top of a cliff is found as one beside failures.
                    wall = separate(inputs, trends.is_past_jump(inputs, point))
                    border, trends = unite(border, wall), trends.confine(point)
                return create(border, model, trends)
        # A user's transformer may refuse the remainders, which have both signs.
        return create(border, self._fit(inputs, outputs) or self.model)

    def _fit(self, inputs: Array, outputs: Array) -> BaseRegressor | None:
        variables = split_variables(inputs, self.defaults)
        with suppress(Exception), silence():
            return self.fit(variables | split_variables(outputs, self.outputs))
        return None

"""The samples that a mixture is fitted on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pandas import DataFrame

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.kernel import compute_sines
from gemseo_clustering.surrogate.scaling import Scaling

_RESOLUTION = 1e-6
"""Inputs closer than this, in half-widths of the box, are the same sample."""


@dataclass(frozen=True)
class TrainingSet:
    """Distinct samples in a random order, so that the first ones stand for all."""

    box: Scaling
    """The map from the inputs to [-1, 1]."""

    inputs: Array
    """The inputs, shaped (samples, inputs)."""

    values: Array
    """The outputs, shaped (samples, outputs), with NaN for those that are missing."""

    weights: Array
    """The inverse of each sample's share of the noise."""

    def __len__(self) -> int:
        return len(self.inputs)

    @cached_property
    def points(self) -> Array:
        """The inputs, in [-1, 1]."""
        return self.box.apply(self.inputs)

    @cached_property
    def known(self) -> Array:
        """The mask of the samples that have an output."""
        return np.count_nonzero(np.isfinite(self.values), axis=1) > 0

    @cached_property
    def complete(self) -> TrainingSet:
        """The samples that have an output."""
        return self.select(self.known)

    @cached_property
    def is_grid(self) -> bool:
        """Whether each input takes its values several times."""
        return bool(2 * count_levels(self.points).max() <= len(self))

    @cached_property
    def sines(self) -> Array:
        """The features of a kernel's additive term, before their amplitudes."""
        return compute_sines(self.points)

    @cached_property
    def deviations(self) -> Array:
        """The standard deviation of each output."""
        return Scaling.from_moments(self.values).width

    def select(self, rows: Array | slice) -> TrainingSet:
        """Keep some of the samples."""
        return TrainingSet(
            self.box, self.inputs[rows], self.values[rows], self.weights[rows]
        )

    def select_outputs(self, columns: Array | list[int]) -> TrainingSet:
        """Keep some of the outputs."""
        return replace(self, values=self.values[:, columns])

    def drop(self, mask: Array) -> TrainingSet:
        """Make some of the values missing."""
        return replace(self, values=np.where(mask, np.nan, self.values))

    def find_sign(self) -> int:
        """Return the sign that all the values have, or else 0."""
        return int(np.nanmin(self.values) > 0) - int(np.nanmax(self.values) < 0)


def merge_repeats(
    inputs: Array, outputs: Array, seed: int | None
) -> tuple[TrainingSet, Array]:
    """Keep the median of repeated samples; return too the new position of each row."""
    box = Scaling.from_range(inputs)
    cells = np.round(box.apply(inputs) / _RESOLUTION)
    _, firsts, places = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(firsts))
    places = order.argsort()[places.ravel()]
    values = DataFrame(outputs).groupby(places).median().to_numpy(copy=True)
    return TrainingSet(box, inputs[firsts[order]], values, np.ones(len(order))), places


def count_levels(points: Array) -> Array:
    """Count the distinct values of each input."""
    return 1 + np.count_nonzero(np.diff(np.sort(points, axis=0), axis=0), axis=0)


def group_columns(mask: Array) -> list[Array]:
    """List the positions of the columns of a mask, with equal columns together."""
    groups: dict[bytes, list[int]] = {}
    for position, column in enumerate(mask.T):
        groups.setdefault(column.tobytes(), []).append(position)
    return [np.array(group) for group in groups.values()]

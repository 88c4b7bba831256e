"""The path from the user's units to the space that a model clusters in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
from gemseo.mlearning.transformers.base_transformer import BaseTransformer

from gemseo_clustering.clusterers.robust_scaler import RobustScaler, measure_spreads
from gemseo_clustering.data.columns import Columns
from gemseo_clustering.data.jitter import find_jitter, remove_jitter
from gemseo_clustering.data.transformers import EVERY_COLUMN, Transformation
from gemseo_clustering.engine.arrays import Array

Scaling = Literal["auto", "robust", "none"]

MAX_SPREAD_RATIO = 10
"""The ratio of two spreads at which the narrower variable has 1% of the distance."""

_SUBSAMPLE_SIZE = 4096
"""The number of samples on which spreads and jitter are measured."""

_MAX_WIDTH_RATIO = 3
"""The ratio up to which clusters are as wide along one variable as along another."""

_N_VALUES = 200
"""The number of a variable's sorted values among which gaps are sought."""

_MIN_GAP = 20
"""The least gap between two clusters, in median steps from one value to the next."""


def fit_transformation(
    scaling: Scaling,
    transformers: Mapping[str, BaseTransformer],
    columns: Columns,
    data: Array,
    weights: Array | None,
    refit: bool,
) -> Transformation:
    """Return the transformation that removes jitter, then transforms or scales.

    Args:
        scaling: When to scale the columns, if there is no transformer.
        transformers: The user's transformers.
        columns: The columns of the data.
        data: The learning samples.
        weights: Their weights; the samples of weight 0 have no say in the scaling.
        refit: Whether to fit the user's transformers.
    """
    subsample = data[_choose_rows(len(data), weights)]
    jitters = find_jitter(subsample)
    data = remove_jitter(data if transformers else subsample, jitters)
    if not transformers and (
        scaling == "robust" or (scaling == "auto" and _has_mixed_units(data))
    ):
        transformers, refit = {EVERY_COLUMN: RobustScaler()}, True
    transformation = Transformation.fit(transformers, columns, data, refit)
    return replace(transformation, jitters=jitters)


def _choose_rows(n_rows: int, weights: Array | None) -> Array:
    """Return a bounded number of rows of positive weight, the same ones each time."""
    if weights is not None and weights.any():
        rows = np.flatnonzero(weights)
        return rows[_choose_rows(len(rows), None)]
    if n_rows <= _SUBSAMPLE_SIZE:
        return np.arange(n_rows)
    return np.random.default_rng(0).integers(n_rows, size=_SUBSAMPLE_SIZE)


def _has_mixed_units(data: Array) -> bool:
    """Return whether a variable is so narrow that the distance would ignore it.

    A variable that is wide only for the gaps between its clusters does not count, as
    scaling would close these gaps.
    """
    _, spreads = measure_spreads(data)
    varies = spreads > 0
    is_narrow = varies & (MAX_SPREAD_RATIO * spreads < spreads.max())
    if not is_narrow.any():
        return False
    is_wide = spreads > MAX_SPREAD_RATIO * spreads[varies].min()
    widths = np.array([_measure_cluster_width(column) for column in data.T])
    widths = np.where(widths > 0, np.minimum(widths, spreads), spreads)
    return bool(widths[is_wide].max() > _MAX_WIDTH_RATIO * widths[is_narrow].min())


def _measure_cluster_width(column: Array) -> float:
    """Return the median length of the runs of values that no gap interrupts."""
    values = np.unique(np.sort(column)[:: len(column) // _N_VALUES + 1])
    steps = np.diff(values)
    if not steps.size:
        return 0
    is_gap = steps > _MIN_GAP * np.median(steps)
    runs = is_gap.cumsum()
    return float(np.median(np.bincount(runs, steps * ~is_gap)[runs]))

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

_N_STEPS = 40
"""The number of steps between quantiles; up to a quarter of them may be gaps."""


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

    A variable that is wide only for the empty gaps between its clusters does not count:
    scaling would close these gaps. Its width is what most of its quantiles span.
    """
    _, spreads = measure_spreads(data)
    limit = MAX_SPREAD_RATIO * spreads.min(where=spreads > 0, initial=np.inf)
    if spreads.max() <= limit:
        return False
    levels = np.linspace(0.1, 0.9, _N_STEPS + 1)
    quantiles = np.quantile(np.sort(data.T[spreads > limit]), levels, axis=1)
    widths = _N_STEPS * np.quantile(np.diff(quantiles, axis=0), 0.75, axis=0)
    # A variable with a few levels is nothing but gaps.
    return bool(((widths > limit) | (widths == 0)).any())

"""The description of a surrogate's regimes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from pandas import DataFrame

from gemseo_clustering.description.formatting import count, format_error
from gemseo_clustering.description.records import Description
from gemseo_clustering.description.samples import LabelledSamples
from gemseo_clustering.engine.arrays import Array

MIN_GAIN = 2.0
"""How many times the regimes must divide the error of one smooth model to be real."""


def describe_regimes(
    output: str,
    samples: LabelledSamples,
    positions: Array,
    errors: Mapping[str, float],
    gain: float,
    has_process_experts: bool,
) -> Description:
    """Describe the regimes of one output by the inputs.

    Args:
        output: The name of the output.
        samples: The inputs of the samples that were kept, and their leading experts.
        positions: The position of each sample in the user's dataset.
        errors: The validation error of each output.
        gain: The validation error of one expert over that of the mixture, or NaN.
        has_process_experts: Whether one expert can follow any smooth response.
    """
    spans = np.ptp(samples.values, axis=0)
    points = samples.values / np.where(spans > 0, spans, np.inf)
    representatives = []
    for label in np.unique(samples.labels):
        rows = np.flatnonzero(samples.labels == label)
        distances = np.linalg.norm(points[rows] - points[rows].mean(axis=0), axis=1)
        representatives.append(rows[distances.argmin()])
    n_regimes = len(representatives)
    return Description(
        f"{output}, {count(n_regimes, 'regime')} of {count(len(points), 'sample')}",
        samples.describe(np.array(representatives), positions),
        samples.rank_variables(),
        (_judge(n_regimes, gain, has_process_experts),),
        dict(errors),
        "regime",
    )


def _judge(n_regimes: int, gain: float, has_process_experts: bool) -> str:
    """Say whether the regimes belong to the response, or only to the fit."""
    if n_regimes == 1:
        return "One expert covers all the samples: no border between regimes was found."
    doubt = "The regimes may be only a means of fitting"
    if np.isnan(gain):
        return f"{doubt}: the last training did not compare them with one expert."
    if gain <= 1:
        return "The regimes are only a means of fitting: one expert does as well."
    ratio = f"{float(f'{gain:.2g}'):g} times"
    if gain < MIN_GAIN:
        return f"{doubt}: the error of one expert is only {ratio} larger."
    if not has_process_experts:
        return f"{doubt}: such experts may need pieces for a smooth response too."
    return f"The regimes look real: the error of one smooth model is {ratio} larger."


def tabulate_outputs(
    names: Sequence[str],
    n_regimes: Sequence[int],
    rejected: Array,
    errors: Mapping[str, float],
) -> DataFrame:
    """Return each output's regimes, values set aside and validation error, as text."""
    columns = {
        "output": names,
        "regimes": n_regimes,
        "set aside": rejected.sum(axis=0),
        "validation error": [format_error(errors.get(name, np.nan)) for name in names],
    }
    return DataFrame(columns).astype(str)

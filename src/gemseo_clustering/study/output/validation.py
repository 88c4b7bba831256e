"""How well a surrogate predicts the samples that it did not learn from."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from gemseo_clustering.study.samples import TableColumns

_Z_95 = 1.96
"""The half-width of a 95% interval, in standard deviations."""

_ROUNDING = 1e-9
"""The relative error under which a prediction is exact, whatever its interval."""


def summarize_validation(
    observed: TableColumns, predicted: TableColumns, is_rejected: np.ndarray
) -> dict[str, Any]:
    """Return the errors of each output, and the coverage of its 95% intervals.

    Args:
        observed: The outputs of the held-out samples.
        predicted: The columns ``predicted_NAME`` and, if there are any, ``std_NAME``.
        is_rejected: The mask of the samples that the surrogate takes for outliers.
    """
    keys = ("errors", "errors_with_rejected", "rmse", "coverage")
    summary: dict[str, Any] = {key: {} for key in keys}
    kept = ~is_rejected
    for name, values in observed.items():
        misses = abs(predicted[f"predicted_{name}"] - values)
        summary["rmse"][name] = rmse = _compute_rms(misses[kept])
        summary["errors"][name] = rmse / _measure_scale(values[kept])
        whole_rmse = _compute_rms(misses)
        summary["errors_with_rejected"][name] = whole_rmse / _measure_scale(values)
        if (deviations := predicted.get(f"std_{name}")) is not None:
            is_covered = misses <= _Z_95 * deviations + _ROUNDING * abs(values)
            summary["coverage"][name] = float(is_covered[kept].mean())
    return {"n_held_out": len(kept), "n_judged": int(kept.sum())} | summary


def _compute_rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _measure_scale(values: np.ndarray) -> float:
    """Return the standard deviation of some values, or their size if they are equal."""
    return float(values.std() if np.ptp(values) else abs(values[0]) or 1)

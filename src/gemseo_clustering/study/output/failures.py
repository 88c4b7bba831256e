"""Why and where the simulations failed."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import entr

from gemseo_clustering.data.categories import MARK
from gemseo_clustering.data.tables.cells import OUTPUTS
from gemseo_clustering.description.samples import LabelledSamples
from gemseo_clustering.study.output.descriptions import summarize_rule
from gemseo_clustering.study.output.figures import plot_failures
from gemseo_clustering.study.output.reasons import group_reasons
from gemseo_clustering.study.samples import to_columns

if TYPE_CHECKING:
    from collections.abc import Mapping

    from matplotlib.figure import Figure

    from gemseo_clustering.description.records import DecisionRule
    from gemseo_clustering.study.samples import SampleTable, TableColumns

_MIN_FAILURES = 3
"""The number of failures under which no rule is sought."""


def describe_failures(
    samples: SampleTable, groups: Mapping[str, str]
) -> tuple[dict[str, Any], Figure | None]:
    """Return the reasons and the rule of the failures, and their picture.

    Args:
        samples: Samples of which some have failed or lack a value.
        groups: The group of each variable.
    """
    is_failed = np.zeros(len(samples), dtype=bool)
    is_failed[[*samples.errors]] = True
    # A table may not say which columns are inputs: they are filled in failed rows too.
    inputs = {n: v for n, v in samples.variables.items() if groups[n] != OUTPUTS}
    numbers = {
        name: column
        for name, column in to_columns(inputs).items()
        if np.isfinite(column[is_failed]).mean() > 0.5
        and np.ptp(column[np.isfinite(column)])
    }
    columns = numbers | {
        f"{name}[{MARK}{text}]": (samples.columns[name] == text).astype(float)
        for name in samples.text_names
        for text in sorted({*samples.columns[name].tolist()} - {""})
    }
    reasons, summaries = group_reasons(samples.errors), []
    for reason, rows in reasons.items():
        # A sample that failed for another reason tells nothing of this one.
        is_judged = ~is_failed
        is_judged[rows] = True
        rule = find_rule(columns, is_failed, is_judged)
        summaries.append(
            {
                "reason": reason,
                "count": len(rows),
                "first_row": min(rows) + 1,
                "rule": rule and summarize_rule(rule),
            }
        )
    if len(reasons) > 1:
        rule = find_rule(columns, is_failed)
    summary = {"rule": rule and summarize_rule(rule), "reasons": summaries}
    if not numbers:
        return summary, None

    conditions = rule.conditions if rule else ()
    names = [c.variable for c in conditions if c.variable in numbers]
    names += _label(numbers, is_failed).rank_variables()
    shown = {name: numbers[name] for name in [*dict.fromkeys(names)][:2]}
    return summary, plot_failures(shown, [*reasons.values()], conditions)


def find_rule(
    columns: TableColumns, is_failed: np.ndarray, is_judged: np.ndarray | bool = True
) -> DecisionRule | None:
    """Return a rule that singles out some samples, if chance could not give it.

    This is the minimum description length (Rissanen, Automatica 14:465, 1978): the rule
    must save more on the list of the failures than it costs to state its bounds.
    """
    if not columns:
        return None
    samples = _label(columns, is_failed, is_judged)
    n_samples, n_failed = len(samples.labels), samples.labels.sum()
    if not _MIN_FAILURES <= n_failed < n_samples:
        return None
    first = samples.labels.argmax(axis=0, keepdims=True)
    rule = samples.describe(first, np.arange(n_samples))[0].rule
    if not rule.recall:
        return None
    n_hits = round(rule.recall * n_failed)
    n_inside = round(n_hits / rule.precision)
    saving = (
        _measure_length(n_failed, n_samples)
        - _measure_length(n_hits, n_inside)
        - _measure_length(n_failed - n_hits, n_samples - n_inside)
    )
    n_bounds = np.isfinite([(c.lower, c.upper) for c in rule.conditions]).sum()
    cost = (1 + n_bounds) * np.log(2 * len(columns) * n_failed)
    # A failure with a missing input is not known to meet the rule.
    return (
        replace(rule, recall=n_hits / int((is_failed & is_judged).sum()))
        if saving > cost
        else None
    )


def _label(
    columns: TableColumns, is_failed: np.ndarray, is_judged: np.ndarray | bool = True
) -> LabelledSamples:
    """Label those of the judged samples that have a value in every column."""
    is_known = np.all([np.isfinite(c) for c in columns.values()], axis=0) & is_judged
    values = np.empty((len(columns), is_known.sum()))
    for row, column in zip(values, columns.values(), strict=True):
        row[:] = column[is_known]
    return LabelledSamples(values.T, [*columns], is_failed[is_known].astype(int))


def _measure_length(n_failed: int, n_samples: int) -> float:
    """Return the nats that it takes to say which samples failed."""
    rate = n_failed / max(n_samples, 1)
    return n_samples * float(entr(rate) + entr(1 - rate))

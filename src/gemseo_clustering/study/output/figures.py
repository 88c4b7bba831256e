"""The figures that only a study draws."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from gemseo_clustering.plots import marks, style
from gemseo_clustering.plots.window import Window

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.artist import Artist

    from gemseo_clustering.description.records import Condition
    from gemseo_clustering.study.samples import TableColumns

_MAX_PANELS = 12


def plot_validation(
    observed: TableColumns,
    predicted: TableColumns,
    is_rejected: np.ndarray,
    errors: dict[str, float],
) -> Figure:
    """Draw held-out predictions against their outputs; of many outputs, the worst."""
    worst = sorted(errors, key=errors.__getitem__)[-_MAX_PANELS:]
    names = [name for name in observed if name in worst]
    n_columns = min(len(names), 4)
    n_rows = -(-len(names) // n_columns)
    size = 4.2 if len(names) == 1 else 2.7
    figure = Figure(figsize=(size * n_columns, size * n_rows))
    # A title must be nearer to its own panel than to the one above.
    figure.set_layout_engine("constrained", h_pad=0.12)
    for position, name in enumerate(names, start=1):
        axes = style.create_axes(figure.add_subplot(n_rows, n_columns, position))
        x, y = (
            observed[name][~is_rejected],
            predicted[f"predicted_{name}"][~is_rejected],
        )
        axes.plot([x.min(), x.max()], [x.min(), x.max()], color="0.7", linewidth=1)
        axes.plot(x, y, ".", color=style.PALETTE[0], markersize=4)
        axes.locator_params(nbins=4)
        axes.ticklabel_format(scilimits=(-3, 4))
        style.label_axes(axes, "Observed", "Predicted", name)
    return figure


def plot_failures(
    inputs: TableColumns, groups: list[list[int]], conditions: Sequence[Condition]
) -> Figure:
    """Draw the failed samples among the others.

    Args:
        inputs: One or two inputs of all the samples.
        groups: The rows that failed, for each reason.
        conditions: The rule of the failures, which is shaded if it is in the picture.
    """
    values = np.transpose([*inputs.values()])
    reasons = np.zeros(len(values), dtype=int)
    for number, group in enumerate(groups, start=1):
        reasons[group] = number
    places = marks.spread(values, reasons)
    is_known = np.isfinite(places).all(axis=1)
    failed = places[is_known & (reasons > 0)]
    window = Window.around(places[is_known], np.median(failed, axis=0, keepdims=True))

    axes = style.create_axes()
    keys: dict[str, Artist] = {}
    for number in range(len(groups) + 1):
        is_member = reasons == number
        rows = window.thin(places, is_member & is_known, marks.N_CELLS // 2)
        color = style.PALETTE[number] if number else "0.75"
        label = f"Reason {number}" if number else "Complete"
        (keys[f"{label} ({is_member.sum():,})"],) = axes.plot(
            *places[rows].T, "x" if number else ".", color=color, markersize=5
        )
    lower, upper = window.lower.copy(), window.upper.copy()
    if conditions and all(condition.variable in inputs for condition in conditions):
        for condition in conditions:
            axis = [*inputs].index(condition.variable)
            lower[axis] = max(lower[axis], condition.lower)
            upper[axis] = min(upper[axis], condition.upper)
        box = Rectangle((lower[0], lower[1]), *upper - lower, alpha=0.15, color="C3")
        keys["The rule"] = axes.add_patch(box)
    marks.frame(axes, window, [*inputs], "")
    if len(inputs) == 1:
        axes.set_ylabel("Reason, or 0 if complete")
    style.add_legend(axes, keys)
    return style.finish(axes)


def plot_history(history: TableColumns, objective_name: str) -> Figure:
    """Draw the objective and the worst constraint violation by iteration."""
    curves = {"objective": objective_name}
    if (history["violation"] > 0).any():
        curves["violation"] = "Largest violation"
    figure = Figure(figsize=(4.8 * len(curves), 3.4), layout="constrained")
    for position, (key, label) in enumerate(curves.items(), start=1):
        axes = style.create_axes(figure.add_subplot(1, len(curves), position))
        axes.plot(history["iteration"], history[key], ".-", color=style.PALETTE[0])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        style.label_axes(axes, "Iteration", label)
    return figure


def plot_refinement(history: list[dict[str, Any]], objective_name: str) -> Figure:
    """Draw the true and the predicted objective of each step, and the best so far."""
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = style.create_axes(figure.add_subplot())
    best = np.array([row["best_objective"] for row in history], float)
    numbers = np.arange(1, len(history) + 1)
    axes.step(numbers, best, where="post", color=style.INK, label="Best feasible")
    for is_feasible, label, color in zip(
        (True, False), ("Feasible", "Infeasible"), style.PALETTE, strict=False
    ):
        rows = [
            r for r in history if r["true"] and r["true"]["feasible"] is is_feasible
        ]
        values = [row["true"]["objective"] for row in rows]
        axes.plot(
            [row["simulation"] for row in rows], values, ".", color=color, label=label
        )
    # Wild predictions must not crush the true values.
    axes.set_ylim(axes.get_ylim())
    predicted = [row["predicted"]["objective"] for row in history]
    axes.plot(numbers, predicted, "o", color="0.6", mfc="none", label="Predicted")
    if failed := [row["simulation"] for row in history if row["error"]]:
        bottom = axes.get_xaxis_transform()
        axes.plot(
            failed,
            [0.02] * len(failed),
            "x",
            color="0.5",
            transform=bottom,
            label="Failed",
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside right upper", frameon=False)
    style.label_axes(axes, "Simulation", objective_name)
    return figure

"""The figures that only a study draws."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gemseo_clustering.plots import style

if TYPE_CHECKING:
    from gemseo_clustering.study.samples import TableColumns

_MAX_PANELS = 12


def plot_validation(
    observed: TableColumns, predicted: TableColumns, is_rejected: np.ndarray
) -> Figure:
    """Draw the predictions at held-out samples against their outputs."""
    names = list(observed)[:_MAX_PANELS]
    n_columns = min(len(names), 4)
    n_rows = -(-len(names) // n_columns)
    size = 4.2 if len(names) == 1 else 2.7
    figure = Figure(figsize=(size * n_columns, size * n_rows), layout="constrained")
    for position, name in enumerate(names, start=1):
        axes = style.create_axes(figure.add_subplot(n_rows, n_columns, position))
        x, y = observed[name][~is_rejected], predicted[name][~is_rejected]
        axes.plot([x.min(), x.max()], [x.min(), x.max()], color="0.7", linewidth=1)
        axes.plot(x, y, ".", color=style.PALETTE[0], markersize=4)
        axes.locator_params(nbins=4)
        style.label_axes(axes, "Observed", "Predicted", name)
    return figure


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
    """Draw the true objective of each step, and the best feasible one so far."""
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
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right upper", frameon=False)
    style.label_axes(axes, "Simulation", objective_name)
    return figure

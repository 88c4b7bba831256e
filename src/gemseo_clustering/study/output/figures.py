"""The figures that only a study draws."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gemseo_clustering.plots import style

if TYPE_CHECKING:
    import numpy as np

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

"""The pictures of a Pareto front."""

from __future__ import annotations

from itertools import combinations, islice
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gemseo_clustering.plots import style

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from gemseo_clustering.study.samples import TableColumns

Column = tuple[str, np.ndarray]

_MAX_PANELS = 12
_MAX_COLUMNS = 3


def plot_front(
    objectives: TableColumns, is_maximized: Sequence[bool], marks: TableColumns
) -> Figure:
    """Draw each pair of objectives.

    Args:
        objectives: The objectives of the points.
        is_maximized: The direction of each objective.
        marks: The ``cluster`` of each point, and whether it is a ``representative``
            and ``verified``.
    """
    columns = [
        (f"{name} ({'maximised' if flag else 'minimised'})", values)
        for (name, values), flag in zip(objectives.items(), is_maximized, strict=True)
    ]
    return _plot_pairs(combinations(columns, 2), marks)


def plot_designs(
    variables: TableColumns, objective: Column, marks: TableColumns
) -> Figure:
    """Draw each design variable against one objective."""
    return _plot_pairs(((objective, column) for column in variables.items()), marks)


def _plot_pairs(pairs: Iterable[tuple[Column, Column]], marks: TableColumns) -> Figure:
    pairs = [*islice(pairs, _MAX_PANELS)]
    n_columns = min(len(pairs), _MAX_COLUMNS)
    n_rows = -(-len(pairs) // n_columns)
    width, height = (6, 4.2) if len(pairs) == 1 else (2.8, 2.7)
    figure = Figure(
        figsize=(width * n_columns + 1.6, height * n_rows), layout="constrained"
    )
    labels, is_verified = marks["cluster"], marks["verified"]
    colors: Any = np.array(style.PALETTE)[labels]
    faces = np.where(is_verified, colors, "white")
    for position, ((x_name, x), (y_name, y)) in enumerate(pairs, start=1):
        axes = style.create_axes(figure.add_subplot(n_rows, n_columns, position))
        for mask, marker, size in (
            (~marks["representative"], "o", 22),
            (marks["representative"], "*", 190),
        ):
            axes.scatter(
                x[mask],
                y[mask],
                size,
                faces[mask],
                marker=marker,
                edgecolors=colors[mask],
            )
        axes.locator_params(nbins=5)
        style.label_axes(axes, x_name, y_name)

    keys = [
        (f"Family {n}", "s", style.PALETTE[n], style.PALETTE[n])
        for n in np.unique(labels)
    ]
    keys += [("Representative", "*", style.INK, style.INK)]
    keys += [("Verified", "o", style.INK, style.INK)] * bool(is_verified.any())
    keys += [("Predicted", "o", style.INK, "white")] * (not is_verified.all())
    handles = [
        Line2D([], [], ls="", label=label, marker=marker, color=color, mfc=face)
        for label, marker, color, face in keys
    ]
    figure.legend(handles=handles, loc="outside right upper", frameon=False)
    return figure

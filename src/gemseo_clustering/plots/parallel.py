"""The picture of the clusters in parallel coordinates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from gemseo_clustering.data.jitter import find_jitter, remove_jitter
from gemseo_clustering.description.clusters import (
    find_representatives,
    read_labelled_samples,
)
from gemseo_clustering.description.formatting import format_numbers
from gemseo_clustering.plots import marks, style
from gemseo_clustering.plots.window import Window
from gemseo_clustering.quality.adapter import adapt

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from gemseo.mlearning.clustering.algos.base_clusterer import BaseClusterer
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_VARIABLES = 8
"""The number of variables that are drawn, unless the user names them."""

_MAX_LINES = 900
"""The number of samples that are drawn, shared evenly between the clusters."""


def plot_parallel_coordinates(
    model: BaseClusterer,
    variables: str | Sequence[str] = (),
    *,
    file_path: str | Path = "",
    axes: Axes | None = None,
) -> Figure:
    """Draw each sample as a line across one vertical axis by variable.

    The thick line of a cluster is its most typical sample. Outliers are not drawn.

    Args:
        model: A trained clusterer, of this package or of GEMSEO.
        variables: The variables or groups to draw, which may be any of the dataset.
            If empty, the eight clustered columns that separate best, the best first.
        file_path: Where to save the figure. If empty, do not save it.
        axes: The axes to draw on. If ``None``, create a figure.

    Returns:
        The figure.
    """
    view = adapt(model)
    samples = read_labelled_samples(view, variables)
    names = samples.names
    if not len(variables):
        names = [*samples.rank_variables()][:_MAX_VARIABLES]
    values = samples.values[:, [samples.names.index(name) for name in names]]
    typical = find_representatives(view)
    parts = [
        np.flatnonzero(samples.is_core & (view.labels == label))
        for label in range(view.n_clusters)
    ]
    quota = _MAX_LINES // len(parts) + 1
    rows = np.concatenate([part[marks.sample_rows(len(part), quota)] for part in parts])
    # Shuffled, so that no cluster covers another for coming last.
    rows = rows[marks.sample_rows(len(rows), len(rows))]
    shown = values[np.concatenate([typical, rows])]
    shown = remove_jitter(shown, find_jitter(shown))
    lower, upper = np.transpose(
        [_find_ends(column, len(typical)) for column in shown.T]
    )
    heights = np.where(upper > lower, shown - lower, 0.5 + 0 * shown)
    heights = (heights / np.where(upper > lower, upper - lower, 1)).clip(0, 1)

    axes = style.create_axes(axes)
    colors = style.choose_colors(np.nan_to_num(heights[: len(typical)]))
    opacity = float(np.clip(120 / len(rows), 0.12, 0.5))
    thin: dict[str, Any] = {"linewidths": 0.7, "alpha": opacity, "gid": "samples"}
    halo = withStroke(linewidth=4.5, foreground="white")
    thick: dict[str, Any] = {
        "linewidths": 2.5,
        "path_effects": [halo],
        "gid": "representatives",
    }
    for part, part_colors, looks in (
        (heights[len(typical) :], colors[view.labels[rows]], thin),
        (heights[: len(typical)], colors, thick),
    ):
        axes.add_collection(
            LineCollection(_to_lines(part), colors=part_colors, **looks)
        )
    _draw_axes(axes, names, lower, upper)
    axes.set_title(view.title, pad=18, **style.LITERAL)
    keys = marks.list_clusters(colors, view.labels)
    keys["Most typical sample"] = Line2D([], [], color=style.INK, linewidth=2.5)
    style.add_legend(axes, keys)
    return style.finish(axes, file_path)


def _find_ends(column: np.ndarray, n_typical: int) -> tuple[float, float]:
    """Return the range of a column, without the values that would crush the rest."""
    is_known = np.isfinite(column)
    if not is_known.any():
        return np.nan, np.nan
    known = column[is_known, None]
    window = Window.around(known, known[: is_known[:n_typical].sum()])
    kept = known[window.contains(known)]
    return kept.min(), kept.max()


def _to_lines(heights: np.ndarray) -> list[np.ndarray]:
    """Return the vertices of each sample's line; across one variable, it is a dash."""
    positions = np.arange(heights.shape[1]) if heights.shape[1] > 1 else [-0.1, 0.1]
    return list(np.stack(np.broadcast_arrays(positions, heights), axis=-1))


def _draw_axes(
    axes: Axes, names: Sequence[str], lower: np.ndarray, upper: np.ndarray
) -> None:
    """Draw a vertical axis for each variable, with the values at its two ends."""
    positions = range(len(names))
    axes.vlines(positions, 0, 1, color=style.INK, linewidth=0.8)
    for position, ends in enumerate(zip(lower, upper, strict=True)):
        low, high = format_numbers(ends)
        axes.text(position, -0.015, low, size="small", ha="center", va="top")
        axes.text(position, 1.015, high, size="small", ha="center", va="bottom")
    is_crowded = len(names) * max(map(len, names)) > 64
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_crowded else {}
    axes.set_xticks(positions, names, **slant, **style.LITERAL)
    axes.set(xlim=(-0.3, len(names) - 0.7), ylim=(-0.06, 1.02), yticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)

"""The curves that tell how a fit went."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.ticker import MaxNLocator

from gemseo_clustering.plots import style
from gemseo_clustering.quality.adapter import adapt

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from gemseo.mlearning.clustering.algos.base_clusterer import BaseClusterer
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_objective(
    model: BaseClusterer, *, file_path: str | Path = "", axes: Axes | None = None
) -> Figure:
    """Draw the objective by iteration.

    Args:
        model: A trained c-means clusterer.
        file_path: Where to save the figure. If empty, do not save it.
        axes: The axes to draw on. If ``None``, create a figure.

    Returns:
        The figure.

    Raises:
        ValueError: When the model keeps no history of its objective.
    """
    view = adapt(model)
    history = view.objective_history.tolist()
    if not history:
        msg = f"{type(model).__name__} keeps no history of its objective."
        raise ValueError(msg)

    axes = _draw_curve(axes, range(1, len(history) + 1), history)
    outcome = "converged" if view.converged else "not converged"
    title = f"{view.title}: {outcome}"
    style.label_axes(axes, "Iteration", "Objective", title)
    return style.finish(axes, file_path)


def plot_scores(
    model: BaseClusterer, *, file_path: str | Path = "", axes: Axes | None = None
) -> Figure:
    """Draw the score of each number of clusters that a model tried.

    Args:
        model: A clusterer trained with ``n_clusters="auto"``.
        file_path: Where to save the figure. If empty, do not save it.
        axes: The axes to draw on. If ``None``, create a figure.

    Returns:
        The figure.

    Raises:
        ValueError: When the model did not choose its number of clusters.
    """
    view = adapt(model)
    scores = view.scores
    if not scores:
        msg = f"This {type(model).__name__} has no scores: it needs n_clusters='auto'."
        raise ValueError(msg)

    counts = sorted(scores)
    axes = _draw_curve(axes, counts, [scores[count] for count in counts])
    best = min(counts, key=scores.__getitem__)
    axes.plot(
        best,
        scores[best],
        "o",
        color=style.PALETTE[1],
        markersize=13,
        markerfacecolor="none",
        markeredgewidth=2,
        label=f"Best count: {best}",
        gid="best",
    )
    axes.legend(frameon=False)
    style.label_axes(
        axes, "Number of clusters", "Score (smaller is better)", view.title
    )
    return style.finish(axes, file_path)


def _draw_curve(
    axes: Axes | None, counts: Sequence[int], values: Sequence[float]
) -> Axes:
    """Draw values against whole numbers."""
    axes = style.create_axes(axes)
    marker = "o" if len(counts) <= 60 else ""
    axes.plot(counts, values, color=style.PALETTE[0], marker=marker, markersize=4)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="y", alpha=0.3)
    return axes

"""The marks that stand for samples and outliers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gemseo_clustering.plots.style import INK, PALETTE, label_axes
from gemseo_clustering.plots.window import Window

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.typing import ColorType

N_CELLS = 250
"""The number of distinct places along an axis, for the smallest dots."""

_MAX_BULK_SAMPLES = 20_000
"""The number of samples from which principal components and ellipses are found."""

_FEW_STRAYS: dict[str, Any] = {"color": INK, "ms": 4.5, "mew": 0.9, "zorder": 3}

# Pale and underneath, or they would bury the clusters.
_MANY_STRAYS: dict[str, Any] = {"color": "#8C8C8C", "ms": 3, "mew": 0.5, "zorder": 0.5}


def sample_rows(n_rows: int, limit: int) -> np.ndarray:
    """Choose at most so many rows, the same ones each time."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, limit), replace=False)


def sample_bulk(
    data: np.ndarray, centroids: np.ndarray, inliers: np.ndarray
) -> np.ndarray:
    """Choose some inliers, without the far ones that a model may not have flagged."""
    rows = np.flatnonzero(inliers)
    rows = rows[np.sort(sample_rows(len(rows), _MAX_BULK_SAMPLES))]
    is_near = Window.around(data[rows], centroids).contains(data[rows])
    return rows[is_near] if is_near.any() else rows


def spread(places: np.ndarray, labels: np.ndarray, jitter: float = 0.3) -> np.ndarray:
    """Return 2-D places; those of one coordinate get a band for each cluster."""
    if places.shape[1] == 2:
        return places
    offsets = np.random.default_rng(0).uniform(-jitter, jitter, len(places))
    return np.column_stack([places, labels + offsets])


def frame(axes: Axes, window: Window, names: Sequence[str], title: str) -> None:
    """Set the limits and the labels of axes that show one or two coordinates."""
    axes.set_xlim(window.lower[0], window.upper[0])
    axes.set_ylim(window.lower[1], window.upper[1])
    label_axes(axes, names[0], names[1] if len(names) == 2 else "Cluster", title)
    if len(names) == 1:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def draw_samples(axes: Axes, places: np.ndarray, colors: np.ndarray) -> PathCollection:
    """Draw samples as dots, the smaller the more there are."""
    return axes.scatter(
        places[:, 0],
        places[:, 1],
        s=np.clip(12_000 / max(len(places), 1), 5, 28),
        color=colors,
        linewidths=0,
        rasterized=len(places) > 5_000,
        gid="samples",
    )


def draw_strays(
    axes: Axes, window: Window, places: np.ndarray, outliers: np.ndarray
) -> dict[str, Artist]:
    """Draw outliers as crosses, and samples out of the window on its edge.

    Args:
        axes: The axes to draw on.
        window: The window that they show.
        places: The coordinates of all the samples.
        outliers: The mask of the outliers.

    Returns:
        The entries of the legend.
    """
    inside = window.contains(places)
    entries: dict[str, Artist] = {}
    for name, marker, counted, drawn in (
        ("Outliers", "x", outliers, outliers & inside),
        ("Beyond the axes", "D", ~inside, ~inside),
    ):
        if counted.any():
            rows = window.thin(places, drawn, N_CELLS // 2)
            x, y = places[rows].clip(window.lower, window.upper).T
            (entries[f"{name} ({counted.sum():,})"],) = axes.plot(
                x,
                y,
                marker,
                markerfacecolor="white",
                clip_on=False,
                gid=name.lower(),
                **(_FEW_STRAYS if len(rows) <= 300 else _MANY_STRAYS),
            )
    return entries


def list_clusters(colors: np.ndarray, labels: np.ndarray) -> dict[str, Artist]:
    """Return the legend's entries for the clusters, or none if colours repeat."""
    if len(colors) > len(PALETTE):
        return {}
    return {
        f"Cluster {label} ({size:,})": create_key(colors[label])
        for label, size in enumerate(np.bincount(labels, minlength=len(colors)))
    }


def create_key(color: ColorType, face_color: ColorType | None = None) -> Line2D:
    """Create a dot for a legend: a ring if it has a face colour."""
    return Line2D(
        [],
        [],
        linestyle="",
        marker="o",
        color=color,
        markerfacecolor=face_color,
        markeredgewidth=0 if face_color is None else 1,
        markersize=7,
    )

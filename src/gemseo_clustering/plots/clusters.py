"""The picture of the samples in their clusters."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.colors import to_rgba

from gemseo_clustering.data.blocks import map_blocks
from gemseo_clustering.plots import marks, style
from gemseo_clustering.plots.centroids import draw_centroids
from gemseo_clustering.plots.degrees import (
    Degree,
    choose_degree,
    predict_degrees,
    split_outliers,
)
from gemseo_clustering.plots.ellipses import draw_ellipses
from gemseo_clustering.plots.plane import choose_plane
from gemseo_clustering.plots.window import Window
from gemseo_clustering.quality.adapter import adapt

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from gemseo.mlearning.clustering.algos.base_clusterer import BaseClusterer
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MIN_OPACITY = 0.2
"""The opacity at a degree of zero: faint, but still there."""


def plot_clusters(
    model: BaseClusterer,
    variables: str | Sequence[str] = (),
    *,
    degree: Degree = "auto",
    file_path: str | Path = "",
    axes: Axes | None = None,
) -> Figure:
    """Draw the learning samples by cluster, with the centroids and the outliers.

    The clusters of a model that learns their shapes are outlined by ellipses.

    Args:
        model: A trained clusterer, of this package or of GEMSEO.
        variables: One or two column names, such as ``("x[0]", "f")``. If empty, draw
            all the columns or, where there are more than two, the first two principal
            components in the space that the model clusters in.
        degree: What the opacity stands for; by default the typicality if the model
            has one, else the membership.
        file_path: Where to save the figure. If empty, do not save it.
        axes: The axes to draw on. If ``None``, create a figure.

    Returns:
        The figure.
    """
    view = adapt(model)
    degree_name = choose_degree(view, degree)
    data, labels = view.learning_data, view.labels
    outliers, inliers = split_outliers(view)

    bulk = marks.sample_bulk(data, view.centroids, inliers)
    plane = choose_plane(data[bulk], view.column_names, variables, view.transform)
    places = marks.spread(map_blocks(plane.project, data), labels)
    centroids = marks.spread(
        plane.project(view.centroids), np.arange(view.n_clusters), jitter=0
    )
    window = Window.around(places, centroids, inliers)
    rows = window.thin(places, window.contains(places) & ~outliers, marks.N_CELLS)

    colors = style.choose_colors(centroids)
    keys = marks.list_clusters(colors, labels)
    keys["Centroid"] = marks.create_key(style.INK, "white")
    sample_colors = colors[labels[rows]]
    if view.degree_names:
        degrees = map_blocks(
            lambda part: predict_degrees(view, data[part], degree_name), rows
        )
        sample_colors[:, 3] = _to_opacity(degrees[np.arange(len(rows)), labels[rows]])
        keys |= _list_opacities(degree_name)

    axes = style.create_axes(axes)
    marks.draw_samples(axes, places[rows], sample_colors)
    draw_centroids(axes, centroids)
    keys |= draw_ellipses(axes, view, plane, bulk, colors)
    keys |= marks.draw_strays(axes, window, places, outliers)
    marks.frame(axes, window, plane.names, view.title)
    style.add_legend(axes, keys)
    return style.finish(axes, file_path)


def _to_opacity(degrees: np.ndarray) -> np.ndarray:
    """Turn degrees into opacities."""
    return np.interp(degrees, [0, 1], [_MIN_OPACITY, 1])


def _list_opacities(degree_name: str) -> dict[str, Artist]:
    """List the legend's scale of opacities."""
    levels = np.array([1, 0.5, 0.1])
    return {
        f"{degree_name.capitalize()} {level:g}": marks.create_key(
            to_rgba(style.INK, opacity)
        )
        for level, opacity in zip(levels, _to_opacity(levels), strict=True)
    }

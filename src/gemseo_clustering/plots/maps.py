"""The map of the memberships or typicalities."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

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
    from pathlib import Path

    from gemseo.mlearning.clustering.algos.base_clusterer import BaseClusterer
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_N_NODES = 300
"""The number of grid nodes along each axis."""

_MAX_DOTS = 2_000
"""The number of samples beyond which dots would hide the map."""


def plot_map(
    model: BaseClusterer,
    *,
    degree: Degree = "auto",
    cluster: int | None = None,
    file_path: str | Path = "",
    axes: Axes | None = None,
) -> Figure:
    """Draw the membership or typicality of every point of a 2-D model's plane.

    Args:
        model: A trained clusterer of two columns, of this package or of GEMSEO.
        degree: What to map; by default the typicality if the model has one,
            else the membership.
        cluster: The label of the cluster whose degree is mapped.
            If ``None``, map the highest degree of all clusters.
        file_path: Where to save the figure. If empty, do not save it.
        axes: The axes to draw on. If ``None``, create a figure.

    Returns:
        The figure.

    Raises:
        ValueError: When the model does not have two columns, or has no such cluster.
    """
    view = adapt(model)
    degree_name = choose_degree(view, degree)
    if len(view.column_names) != 2:
        msg = (
            f"A map needs a model of two columns; this one has {view.column_names}. "
            "Use plot_clusters, or choose two with the setting var_names."
        )
        raise ValueError(msg)
    if cluster is not None and cluster not in range(view.n_clusters):
        msg = f"cluster must be from 0 to {view.n_clusters - 1}; got {cluster!r}."
        raise ValueError(msg)

    data = view.learning_data
    _, inliers = split_outliers(view)
    window = Window.around(data, view.centroids, inliers)
    # A transformer such as BoxCox is not defined in a margin below zero.
    is_positive = (data.min(axis=0) > 0) & bool(model.transformer)
    lower = np.where(is_positive & (window.lower <= 0), data.min(axis=0), window.lower)
    x, y = np.meshgrid(*np.linspace(lower, window.upper, _N_NODES).T)
    degrees = predict_degrees(view, np.c_[x.ravel(), y.ravel()], degree_name)
    if cluster is None:
        heights, name = degrees.max(axis=1), f"Highest {degree_name}"
    else:
        heights = degrees[:, cluster]
        name = f"{degree_name.capitalize()} in cluster {cluster}"

    axes = style.create_axes(axes)
    bands = axes.contourf(
        x,
        y,
        heights.reshape(x.shape).clip(0, 1),
        levels=np.linspace(0, 1, 11),
        cmap="viridis",
    )
    axes.figure.colorbar(bands, ax=axes, label=name)
    rows = marks.sample_rows(len(data), _MAX_DOTS)
    axes.scatter(
        data[rows, 0],
        data[rows, 1],
        s=np.clip(4_000 / len(rows), 3, 14),
        color="white",
        edgecolors=style.INK,
        linewidths=0.25,
        gid="samples",
    )
    draw_centroids(axes, view.centroids)
    plane = choose_plane(data, view.column_names)
    bulk = marks.sample_bulk(data, view.centroids, inliers)
    draw_ellipses(axes, view, plane, bulk, np.full(view.n_clusters, style.INK))
    marks.frame(axes, window, view.column_names, view.title)
    return style.finish(axes, file_path)

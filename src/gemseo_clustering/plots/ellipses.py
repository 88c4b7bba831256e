"""The outlines of the clusters that have a shape of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from matplotlib.transforms import Affine2D
from scipy.linalg import solve_triangular

from gemseo_clustering.engine.distances import Mahalanobis
from gemseo_clustering.engine.statistics import MIN_VARIANCE_RATIO
from gemseo_clustering.plots.style import INK

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from gemseo_clustering.plots.plane import Plane
    from gemseo_clustering.protocols import Clustering

COVERAGE = 0.95
"""The share of a cluster's samples, outliers aside, that its ellipse holds."""


def draw_ellipses(
    axes: Axes, model: Clustering, plane: Plane, rows: np.ndarray, colors: np.ndarray
) -> dict[str, Artist]:
    """Draw the ellipse of each cluster, if the model learns shapes.

    Args:
        axes: The axes to draw on.
        model: The clusterer.
        plane: The plane that the axes show.
        rows: The learning samples to measure the ellipses on.
        colors: The colour of each cluster.

    Returns:
        The entries of the legend.
    """
    partition = model.partition
    if len(plane.names) != 2 or not isinstance(partition.distance, Mahalanobis):
        return {}
    data = model.learning_data[rows]
    places, labels = plane.project(data), model.labels[rows]
    # Weighted as in the fit, the samples show the model's own shapes in any plane.
    weights = partition.memberships(model.transform(data)) ** partition.fuzzifier
    if model.learning_weights is not None:
        weights *= model.learning_weights[rows, None]
    for label, center in enumerate(plane.project(model.centroids)):
        offsets, is_member = places - center, labels == label
        scatter = (weights[:, label] * offsets.T) @ offsets
        if is_member.any() and scatter.diagonal().all():
            transform = _map_unit_circle(center, scatter, offsets[is_member])
            axes.add_patch(
                Ellipse(
                    (0, 0),
                    2,
                    2,
                    transform=transform + axes.transData,
                    fill=False,
                    edgecolor=colors[label],
                    linewidth=1.2,
                    zorder=2,
                    gid="ellipse",
                )
            )
    return {f"{COVERAGE:.0%} of a cluster": Line2D([], [], color=INK, linewidth=1.2)}


def _map_unit_circle(
    center: np.ndarray, scatter: np.ndarray, offsets: np.ndarray
) -> Affine2D:
    """Return the map to the ellipse of a scatter matrix that holds most offsets."""
    factor = np.linalg.cholesky(
        scatter + MIN_VARIANCE_RATIO * np.diag(scatter.diagonal())
    )
    radii = np.linalg.norm(solve_triangular(factor, offsets.T, lower=True), axis=0)
    factor *= np.quantile(radii, COVERAGE)
    return Affine2D(np.vstack([np.column_stack([factor, center]), [0, 0, 1]]))

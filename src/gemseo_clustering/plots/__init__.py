"""Figures of fitted models. They need no display and leave pyplot alone."""

from gemseo_clustering.plots.animation import FitAnimation
from gemseo_clustering.plots.clusters import plot_clusters
from gemseo_clustering.plots.curves import plot_objective, plot_scores
from gemseo_clustering.plots.maps import plot_map
from gemseo_clustering.plots.mixture import plot_predictions, plot_regimes
from gemseo_clustering.plots.parallel import plot_parallel_coordinates

__all__ = [
    "FitAnimation",
    "plot_clusters",
    "plot_map",
    "plot_objective",
    "plot_parallel_coordinates",
    "plot_predictions",
    "plot_regimes",
    "plot_scores",
]

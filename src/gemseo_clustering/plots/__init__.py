"""Figures of fitted models. They need no display and leave pyplot alone."""

from gemseo_clustering.plots.clusters import plot_clusters

__all__ = ["plot_clusters"]

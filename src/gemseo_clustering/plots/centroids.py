"""The marks of the centroids, which make room for each other."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from scipy.spatial.distance import cdist

from gemseo_clustering.plots.style import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import RendererBase
    from matplotlib.text import Annotation

_DIRECTIONS = np.exp(2j * np.pi * (np.arange(12) + 1) / 12)

_MOVES = np.append(0, np.outer(np.arange(1.05, 5), _DIRECTIONS))
"""Where a disc may go, in diameters and as complex numbers, the nearest first."""


def draw_centroids(axes: Axes, places: np.ndarray) -> None:
    """Draw each centroid as a disc that bears its label.

    A disc that would cover another moves aside, and a line joins it to its centroid.
    """
    x, y = places.T
    axes.scatter(x, y, s=9, color=INK, linewidths=0, zorder=4, gid="centroids")
    discs = [
        axes.annotate(
            str(label),
            tuple(place),
            (0, 0),
            textcoords="offset points",
            color=INK,
            size=8 if len(places) <= 12 else 6.5,
            ha="center",
            va="center",
            zorder=5,
            in_layout=False,
            bbox={"boxstyle": "circle,pad=0.3", "fc": "white", "ec": INK, "lw": 1},
        )
        for label, place in enumerate(places)
    ]
    axes.add_artist(_Spacer(axes, discs, places))


class _Spacer(Artist):
    """What moves the discs apart and draws their lines, once the scale is known."""

    zorder = 4.5

    def __init__(self, axes: Axes, discs: list[Annotation], places: np.ndarray) -> None:
        super().__init__()
        self._parent, self._discs, self._places = axes, discs, places
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        axes, widest = self._parent, self._discs[-1]
        point = axes.figure.dpi / 72
        # A digit is about 0.64 wide and 1 high, and the disc has a margin and an edge.
        size = max(0.64 * len(widest.get_text()), 1) + 0.9
        diameter = size * float(widest.get_fontsize()) * point
        anchors = axes.transData.transform(self._places)
        spots = _find_spots(anchors, diameter, axes.bbox.get_points())
        for disc, move in zip(self._discs, (spots - anchors) / point, strict=True):
            disc.xyann = tuple(move)
        moved = (spots != anchors).any(axis=1)
        lines = LineCollection(
            list(np.stack([anchors, spots], axis=1)[moved]),
            colors=INK,
            linewidths=0.7,
            figure=axes.figure,
        )
        lines.draw(renderer)


def _find_spots(anchors: np.ndarray, diameter: float, box: np.ndarray) -> np.ndarray:
    """Return for each disc the nearest spot in a box that covers no disc or anchor."""
    spots = anchors.copy()
    moves = diameter * np.column_stack([_MOVES.real, _MOVES.imag])
    is_crowded = (cdist(anchors, anchors) < diameter).sum(axis=1) > 1
    for index in np.flatnonzero(is_crowded):
        candidates = anchors[index] + moves
        others = np.delete(np.vstack([spots, anchors]), [index, index + len(spots)], 0)
        room = cdist(candidates, others).min(axis=1).clip(max=diameter)
        room[((candidates < box[0]) | (candidates > box[1])).any(axis=1)] = -1
        spots[index] = candidates[room.argmax()]
    return spots

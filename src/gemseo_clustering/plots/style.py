"""What all the figures share: colours, axes, labels and saving."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

PALETTE = (
    "#332288",
    "#CC6677",
    "#44AA99",
    "#999933",
    "#AA4499",
    "#88CCEE",
    "#117733",
    "#DDCC77",
    "#882255",
)
"""Paul Tol's muted colours, which colour-blind readers tell apart."""

INK = "#222222"
"""The colour of what belongs to no cluster."""

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The text properties that draw a name such as ``a_$b`` as it was typed."""


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot has not set up its display."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def choose_colors(centroids: np.ndarray) -> np.ndarray:
    """Give each cluster a colour; clusters that must share one are far apart.

    Args:
        centroids: Where the clusters are drawn, one a row.

    Returns:
        The RGBA colours, one row a cluster.
    """
    spans = np.ptp(centroids, axis=0)
    places = centroids / np.where(spans > 0, spans, 1)
    choices = list(range(min(len(places), len(PALETTE))))
    for cluster in range(len(choices), len(places)):
        distances = np.linalg.norm(places[:cluster] - places[cluster], axis=1)
        nearest_twin = np.full(len(PALETTE), np.inf)
        np.minimum.at(nearest_twin, choices, distances)
        choices.append(int(nearest_twin.argmax()))
    return to_rgba_array(PALETTE)[choices]


def create_axes(axes: Axes | None = None) -> Axes:
    """Return the given axes, or those of a new figure that pyplot does not track."""
    if axes is None:
        axes = NotebookFigure(figsize=(7.2, 4.8), layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def label_axes(axes: Axes, x_label: str, y_label: str, title: str = "") -> None:
    """Name the axes, reading no text as mathematics."""
    axes.set_xlabel(x_label, **LITERAL)
    axes.set_ylabel(y_label, **LITERAL)
    axes.set_title(title, **LITERAL)


def add_legend(axes: Axes, entries: dict[str, Artist]) -> None:
    """Put a legend beside the axes, where it hides no sample."""
    legend = axes.legend(
        entries.values(),
        entries.keys(),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
    )
    for text in legend.get_texts():
        text.set(**LITERAL)


def finish(axes: Axes, file_path: str | Path = "") -> Figure:
    """Return the figure of some axes, after saving it if there is a path."""
    # The figure of a subfigure is the whole figure.
    figure = axes.figure.figure
    if file_path:
        Path(file_path).parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(file_path, dpi=150)
    return figure

"""A callback that shows a fit step by step."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.animation import PillowWriter

from gemseo_clustering.clusterers.callbacks import Callback
from gemseo_clustering.plots import marks, style
from gemseo_clustering.plots.centroids import draw_centroids
from gemseo_clustering.plots.plane import choose_plane
from gemseo_clustering.plots.window import Window

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes

    from gemseo_clustering.clusterers.callbacks import FitState

_MAX_SAMPLES = 5_000
"""The number of samples that are labelled and drawn at each step."""

_MAX_FRAMES = 40
"""The number of steps that an animation shows; a longer fit skips some."""


class _Step(NamedTuple):
    """What is drawn of one state of a fit."""

    title: str
    labels: np.ndarray

    path: list[np.ndarray]
    """Where the centroids have been since their start, and last where they are."""


class FitAnimation(Callback):
    """Draw the samples by cluster and the paths of the centroids, as a model learns."""

    def __init__(
        self,
        file_path: str | Path = "",
        variables: str | Sequence[str] = (),
        *,
        axes: Axes | None = None,
        fps: int = 4,
    ) -> None:
        """Prepare the figure, which is then the attribute ``figure``.

        Args:
            file_path: Where to save the fit: a ``.gif`` file gets the animation, any
                other image format the last frame. If empty, do not save it.
            variables: One or two column names. If empty, draw all the columns or,
                where there are more than two, the first two principal components.
            axes: The axes to redraw at each iteration, such as those of a window.
                If ``None``, create a figure and draw when the fit has ended.
            fps: The number of steps shown in a second.

        Raises:
            ValueError: When the file's format is unknown, or ``fps`` is not positive.
        """
        self._is_live = axes is not None
        self._axes = style.create_axes(axes)
        self.figure = style.finish(self._axes)
        # Better now than after a long fit.
        formats = sorted({"gif", *self.figure.canvas.get_supported_filetypes()})
        self._format = Path(file_path).suffix[1:].lower()
        if file_path and self._format not in formats:
            msg = f"file_path must end in one of {formats}; got {str(file_path)!r}."
            raise ValueError(msg)
        if not fps > 0:
            msg = f"fps must be positive; got {fps}."
            raise ValueError(msg)
        self._file_path = file_path
        self._variables = variables
        self._fps = fps

    def on_start(self, state: FitState) -> None:
        rows = marks.sample_rows(len(state.data), _MAX_SAMPLES)
        self._data = state.data[rows]
        self._plane = choose_plane(
            self._data, state.column_names, self._variables, state.transform
        )
        self._steps: list[_Step] = []
        self._record(state, "Start", is_sequel=False)

    def on_iteration(self, state: FitState) -> None:
        is_restart = state.iteration <= self._previous.iteration
        self._record(state, f"Iteration {state.iteration}", is_sequel=not is_restart)

    def on_end(self, state: FitState) -> None:
        # The result may be that of an earlier start, or have lost a centroid.
        is_sequel = np.array_equal(state.centroids, self._previous.centroids)
        self._record(state, f"End after {state.iteration} iterations", is_sequel)
        if self._format == "gif":
            self._save_animation(Path(self._file_path))
        else:
            self._draw(len(self._steps) - 1)
            style.finish(self._axes, self._file_path)

    def _record(self, state: FitState, title: str, is_sequel: bool) -> None:
        """Keep a step, and show it at once if the axes are the user's."""
        labels = np.arange(len(state.centroids))
        centroids = marks.spread(self._plane.project(state.centroids), labels, jitter=0)
        path = [*self._steps[-1].path, centroids] if is_sequel else [centroids]
        title = f"{title}, objective {state.objective:.6g}"
        self._steps.append(_Step(title, state.predict(self._data), path))
        self._previous: FitState = state
        if self._is_live:
            self._draw(len(self._steps) - 1)
            canvas = self.figure.canvas
            if canvas.required_interactive_framework:
                canvas.draw_idle()
                canvas.start_event_loop(1 / self._fps)

    def _save_animation(self, file_path: Path) -> None:
        """Write evenly spaced steps, and linger on the last."""
        file_path.parent.mkdir(parents=True, exist_ok=True)
        n_steps = len(self._steps)
        writer = PillowWriter(fps=self._fps)
        with writer.saving(self.figure, file_path, dpi=90):
            for index in np.linspace(0, n_steps - 1, min(n_steps, _MAX_FRAMES)):
                self._draw(round(index))
                writer.grab_frame()
            for _ in range(3):
                writer.grab_frame()

    def _draw(self, index: int) -> None:
        """Draw a step in the window of the latest, so that the picture holds still."""
        step, latest, axes = self._steps[index], self._steps[-1], self._axes
        projected = self._plane.project(self._data)
        window = Window.around(marks.spread(projected, latest.labels), latest.path[-1])
        places = marks.spread(projected, step.labels)
        # Chosen at the start, the colours do not flicker.
        colors = style.choose_colors(step.path[0])[step.labels]
        colors[:, 3] = 0.6
        paths = np.array(step.path)

        axes.clear()
        marks.draw_samples(axes, places, colors)
        axes.plot(paths[..., 0], paths[..., 1], ".-", color=style.INK, linewidth=1)
        draw_centroids(axes, paths[-1])
        marks.frame(axes, window, self._plane.names, step.title)

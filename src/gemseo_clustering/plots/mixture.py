"""The pictures of a mixture of experts: its regimes, and its predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.colors import to_rgba_array

from gemseo_clustering.data.categories import find_categories
from gemseo_clustering.data.columns import LARGEST
from gemseo_clustering.plots import marks, style
from gemseo_clustering.plots.plane import choose_plane
from gemseo_clustering.plots.window import Window
from gemseo_clustering.spelling import suggest

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from gemseo.datasets.io_dataset import IODataset
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor

_N_TICKS = 300
"""The number of predictions along an axis."""


def plot_regimes(
    model: FuzzyMOERegressor,
    variables: Sequence[str] = (),
    *,
    file_path: str | Path = "",
    axes: Axes | None = None,
) -> Figure:
    """Draw the learning samples by regime, with the rejected ones.

    With one input, the prediction is drawn too; with two, the weights of the experts.

    Args:
        model: A trained mixture.
        variables: Two column names of inputs or outputs, such as ``("x[0]", "f")``.
            If empty, the two inputs on which the regimes depend most;
            or, with one input or one regime, an input and the first output.
        file_path: Where to save the figure. If empty, do not save it.
        axes: The axes to draw on. If ``None``, create a figure.

    Returns:
        The figure.

    Raises:
        ValueError: If the variables are not two of the column names.
    """
    inputs, outputs, lost = _read_learning_samples(model)
    # With many outputs, every sample may have lost one.
    lost = lost[:, :1] if lost.any(axis=1).all() else lost
    rejected = lost.sum(axis=1) > 0
    failed = (np.isnan(outputs) & lost).sum(axis=1) > 0
    input_names, output_names = model.input_columns.names, model.output_columns.names
    variables = variables or _choose_variables(model, inputs[~rejected])
    if isinstance(variables, str) or len(variables) != 2:
        msg = f"variables must be two of {input_names + output_names}."
        raise ValueError(msg)
    data = np.hstack([inputs, outputs])
    plane = choose_plane(data, input_names + output_names, variables)

    axes = style.create_axes(axes)
    window = _draw(axes, plane.project(data), model.labels, rejected, failed)
    if plane.names == input_names:
        _draw_weights(axes, model)
    elif len(input_names) == 1:
        line = np.linspace(inputs.min(), inputs.max(), 3 * _N_TICKS)[:, None]
        curve = plane.project(np.hstack([line, model.predict(line)]))
        axes.plot(*curve.T, color=style.INK, linewidth=0.8, gid="prediction")
    plural = "s" if model.n_clusters > 1 else ""
    marks.frame(axes, window, plane.names, f"{model.n_clusters} regime{plural}")
    return style.finish(axes, file_path)


def plot_predictions(
    model: FuzzyMOERegressor,
    output: str = "",
    *,
    data: IODataset | None = None,
    file_path: str | Path = "",
    axes: Axes | None = None,
) -> Figure:
    """Draw an output's predictions against its observations, by regime.

    Args:
        model: A trained mixture.
        output: A column name, such as ``"f"`` or ``"y[1]"``.
            If empty, the output whose error is the largest for its spread.
        data: The test samples. If ``None``, the learning samples, whose errors
            are smaller than those of new points.
        file_path: Where to save the figure. If empty, do not save it.
        axes: The axes to draw on. If ``None``, create a figure.

    Returns:
        The figure.

    Raises:
        ValueError: If there is no such output, or no finite observation.
    """
    names = model.output_columns.names
    if output and output not in names:
        msg = f"The model has no output {output!r}. {suggest(output, names)}"
        raise ValueError(msg)
    if data is None:
        inputs, observed, rejected = _read_learning_samples(model)
    else:
        inputs = model.input_columns.read(data)
        observed = _blank_failures(model.output_columns.read(data, finite=False))
        rejected = np.isnan(observed)
    if rejected.all(axis=0).any():
        msg = f"No sample has a finite {names[rejected.all(axis=0).argmax()]!r}."
        raise ValueError(msg)

    predicted = model.predict(inputs)
    kept = np.where(rejected, np.nan, observed)
    errors = np.sqrt(np.nanmean((predicted - kept) ** 2, axis=0))
    spreads = np.nanstd(kept, axis=0)
    worst = (errors / np.where(spreads > 0, spreads, np.inf)).argmax()
    column = names.index(output) if output else worst

    axes = style.create_axes(axes)
    places = np.column_stack([observed[:, column], predicted[:, column]])
    labels = model.predict_class(inputs, names[column])[:, 0]
    rejected = rejected[:, column]
    window = _draw(axes, places, labels, rejected, np.isnan(observed[:, column]))
    axes.axline(
        (window.lower[0],) * 2, slope=1, color=style.INK, linewidth=0.6, zorder=0
    )
    marks.frame(
        axes,
        window,
        [f"Observed {names[column]}", f"Predicted {names[column]}"],
        f"RMSE {errors[column]:.3g} on {(~rejected).sum():,} "
        f"{'learning' if data is None else 'test'} samples",
    )
    return style.finish(axes, file_path)


def _read_learning_samples(
    model: FuzzyMOERegressor,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the inputs, the outputs, and the mask of the rejected values."""
    if not model.is_trained:
        msg = "The model must be trained before it is drawn; call learn()."
        raise RuntimeError(msg)
    failed = np.isin(model.learning_samples_indices, model.failed_samples)
    # A marker of failure is no observation.
    outputs = np.where(
        model.rejected_values & failed[:, None], np.nan, model.output_data
    )
    return model.input_data, _blank_failures(outputs), model.rejected_values


def _blank_failures(outputs: np.ndarray) -> np.ndarray:
    return np.where(abs(outputs) <= LARGEST, outputs, np.nan)


def _choose_variables(model: FuzzyMOERegressor, inputs: np.ndarray) -> list[str]:
    """Name the inputs whose shuffling changes the weights most, in their order.

    The indicator of a category is no axis, unless there is no other input.
    """
    names, output = model.input_columns.names, model.output_columns.names[0]
    keys = model.input_columns.keys
    categories = find_categories(keys)
    columns = [n for n, key in enumerate(keys) if key[1] not in categories] or [0]
    is_gated = model.n_clusters > 1 and len(columns) > 1
    predict = model.predict_weights if is_gated else model.predict
    inputs = inputs[marks.sample_rows(len(inputs), 2000)]
    reference, changes = predict(inputs), []
    for column in columns:
        shuffled = inputs.copy()
        np.random.default_rng(0).shuffle(shuffled[:, column])
        change = abs(predict(shuffled) - reference)
        changes.append(change.mean() if is_gated else change[:, 0].mean())
    *_, second, first = [0, *np.take(columns, np.argsort(changes))]
    if is_gated:
        return [names[column] for column in sorted([first, second])]
    return [names[first], output]


def _draw(
    axes: Axes,
    places: np.ndarray,
    labels: np.ndarray,
    rejected: np.ndarray,
    failed: np.ndarray,
) -> Window:
    """Draw samples by regime, outliers and failed runs, with their legend."""
    kept = places[~rejected]
    # Real extremes stay in view, as the window's centroids would.
    extremes = np.array([kept.min(axis=0), kept.max(axis=0)])
    window = Window.around(places[~failed], extremes, ~rejected[~failed])
    sizes = np.bincount(labels[~rejected])
    colors = _get_colors(len(sizes))
    rows = window.thin(places, ~rejected, marks.N_CELLS)
    marks.draw_samples(axes, places[rows], colors[labels[rows]])
    keys: dict[str, Artist] = {
        f"Regime {label} ({size:,})": marks.create_key(colors[label])
        for label, size in enumerate(sizes)
    }
    keys |= marks.draw_strays(axes, window, places[~failed], rejected[~failed])
    if failed.any():
        # A value that is missing is drawn on the axis.
        edged = np.where(np.isnan(places), window.lower, places)
        edged = edged.clip(window.lower, window.upper)
        (keys[f"Failed ({failed.sum():,})"],) = axes.plot(
            *edged[window.thin(edged, failed, marks.N_CELLS // 2)].T,
            "^",
            color=style.INK,
            markersize=4.5,
            clip_on=False,
            zorder=3,
            gid="failed",
        )
    style.add_legend(axes, keys)
    return window


def _draw_weights(axes: Axes, model: FuzzyMOERegressor) -> None:
    """Tint the training box by the weights of the experts."""
    inputs = model.input_data
    x, y = np.linspace(inputs.min(axis=0), inputs.max(axis=0), _N_TICKS).T
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    tints = model.predict_weights(grid) @ _get_colors(model.n_clusters)
    axes.imshow(
        tints.clip(0, 1).reshape(_N_TICKS, _N_TICKS, -1),
        extent=(x[0], x[-1], y[0], y[-1]),
        origin="lower",
        aspect="auto",
        alpha=0.2,
        gid="weights",
    )


def _get_colors(n_regimes: int) -> np.ndarray:
    return to_rgba_array(style.PALETTE)[np.arange(n_regimes) % len(style.PALETTE)]

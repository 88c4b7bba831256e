"""The points of a design of experiments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.doe.base_doe_settings import BaseDOESettings
from gemseo.algos.doe.factory import DOELibraryFactory

from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.errors import StudyError, error_context
from gemseo_clustering.study.simulation.doe_file import read_doe_file

if TYPE_CHECKING:
    from gemseo.algos.design_space import DesignSpace

MAX_VALUES = 50_000_000
"""The largest number of samples times the dimension of the design space."""

_DRIVER_SETTINGS = BaseDOESettings.model_fields.keys() - {"n_processes"}
"""The settings of GEMSEO's own loop over the samples, which a study replaces."""

_BOUND_TOLERANCE = 1e-9
"""The round-off by which a point may pass a bound, as a share of the range."""


def compute_points(
    name: str, settings: dict[str, Any], space: DesignSpace
) -> np.ndarray:
    """Return the points of a DOE, shaped (points, dimension), all within the bounds.

    Args:
        name: The name of the DOE algorithm.
        settings: Its checked settings.
        space: The design space.
    """
    for key in settings.keys() & _DRIVER_SETTINGS:
        raise StudyError("A study does not take this setting.", "settings", key)
    if float(settings.get("n_samples", 0)) * space.dimension > MAX_VALUES:
        text = f"A DOE holds at most {MAX_VALUES:,} values."
        raise StudyError(text, "settings", "n_samples")

    library = DOELibraryFactory().create(name)
    is_integer = np.array([space.get_type(n) == "integer" for n in _list_owners(space)])
    if settings.get("doe_file"):
        with error_context("settings", "doe_file"):
            settings = {"samples": read_doe_file(settings, space)}
    if isinstance(given := settings.get("samples"), np.ndarray):
        # GEMSEO would round the integers without a word.
        _check_points(given, space, is_integer)

    points = library.compute_doe(space, **settings).astype(float)
    lower, upper = space.get_lower_bounds(), space.get_upper_bounds()
    hint = " Set face to inscribed or faced." * (name == "PYDOE_CCDESIGN")
    _check_points(points, space, is_integer, hint)
    if is_integer.any() and name != "CustomDOE":
        # Rounding gives the end values half the share of the others.
        unit = library.compute_doe(space, unit_sampling=True, **settings)[:, is_integer]
        n_values = (upper - lower)[is_integer] + 1
        points[:, is_integer] = lower[is_integer] + np.floor(unit * n_values)
    return np.clip(points, lower, upper)


def _list_owners(space: DesignSpace) -> list[str]:
    """Return the name of the variable of each component."""
    return [name for name in space for _ in range(space.get_size(name))]


def _list_columns(space: DesignSpace) -> list[str]:
    """Return the name of each component: ``x`` for a scalar, else ``x[0]``, ..."""
    return [
        f"{name}[{i}]" if space.get_size(name) > 1 else name
        for name in space
        for i in range(space.get_size(name))
    ]


def _check_points(
    points: np.ndarray, space: DesignSpace, is_integer: np.ndarray, hint: str = ""
) -> None:
    """Refuse points that are not in the design space."""
    columns = _list_columns(space)
    if points.shape[1] != len(columns):
        raise StudyError(
            f"The points have {points.shape[1]} values, and the DOE varies "
            f"{len(columns)}: {enumerate_names(columns)}."
        )
    lower, upper = space.get_lower_bounds(), space.get_upper_bounds()
    margin = _BOUND_TOLERANCE * np.nan_to_num(upper - lower, posinf=1)
    faults = {
        "is not a number": ~np.isfinite(points),
        "is outside the bounds [{:g}, {:g}]": (points < lower - margin)
        | (points > upper + margin),
        "is not an integer": is_integer & (points != np.round(points)),
    }
    for text, is_wrong in faults.items():
        for row, column in np.argwhere(is_wrong)[:1]:
            raise StudyError(
                f"At point {row + 1}, {columns[column]} = {points[row, column]:.10g} "
                f"{text.format(lower[column], upper[column])}.{hint}"
            )

"""The errors with which the engine refuses its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

import numpy as np

from gemseo_clustering.engine.arrays import Array


def check(name: str, value: object, is_valid: bool, requirement: str) -> None:
    """Raise a ``ValueError`` that says what an argument must be, unless it is valid."""
    if not is_valid:
        msg = f"{name} must be {requirement}; got {value!r}."
        raise ValueError(msg)


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    """Refuse a value that is not one of some choices."""
    check(name, value, value in choices, f"one of {', '.join(map(repr, choices))}")


def check_above(bound: float, **values: float | None) -> None:
    """Refuse numbers that are not finite and above a bound; ``None`` passes."""
    for name, value in values.items():
        is_valid = value is None or bound < value < inf
        check(name, value, is_valid, f"finite and greater than {bound}")


def check_not_negative(**values: float | None) -> None:
    """Refuse numbers that are not finite and at least 0; ``None`` passes."""
    for name, value in values.items():
        check(name, value, value is None or 0 <= value < inf, "finite and at least 0")


def check_finite(values: Array, limit: float = inf) -> None:
    """Refuse points, or sums of points, that hold NaN or reach a limit."""
    if not (np.abs(values) < limit).all():
        msg = "The points must be finite real numbers; some are NaN or too large."
        raise ValueError(msg)

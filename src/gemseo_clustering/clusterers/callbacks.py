"""Following a fit, iteration by iteration."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from gemseo_clustering.data.columns import Data
from gemseo_clustering.engine.arrays import Array


@dataclass(frozen=True)
class FitState:
    """A fit in progress, in the user's units."""

    iteration: int
    """The number of iterations since the start; a restart counts from 1 again."""

    objective: float
    centroids: Array

    data: Array
    """The learning samples, read-only."""

    column_names: list[str]

    predict: Callable[[Data], Array]
    """From samples to their labels under the current centroids."""

    transform: Callable[[Data], Array]
    """From samples to the space that the model clusters in."""


class Callback:
    """The base class of the objects that follow a fit; override any of its methods.

    An exception raised here ends the fit and leaves the model as it was.
    """

    def on_start(self, state: FitState) -> None:
        """Receive the starting centroids."""

    def on_iteration(self, state: FitState) -> None:
        """Receive the outcome of an iteration."""

    def on_end(self, state: FitState) -> None:
        """Receive the result."""

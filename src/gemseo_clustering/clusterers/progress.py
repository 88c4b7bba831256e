"""Telling the user, and the user's callbacks, how a fit goes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import monotonic

from gemseo.algos.base_driver_library import BaseDriverLibrary
from tqdm import tqdm

from gemseo_clustering.clusterers.callbacks import Callback, FitState
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.problem import Observer

DELAY = 2.0
"""The seconds after which a fit is long enough for a progress bar."""


class Reporter(Observer):
    """The observer that shows a progress bar and calls the callbacks.

    The bar counts the iterations of all the starts. It has no total, as a fit nearly
    always ends long before ``max_iter``.
    """

    def __init__(
        self,
        title: str,
        callbacks: Sequence[Callback],
        describe: Callable[[int, Partition, float], FitState],
    ) -> None:
        self._title = title
        self._callbacks = callbacks
        self._describe = describe
        self._deadline = monotonic() + DELAY
        self._bar: tqdm | None = None
        self._has_started = False
        self._n_iterations = 0

    def on_progress(self, stage: str) -> None:
        # GEMSEO's configuration keeps its switch for progress bars in this class.
        if not BaseDriverLibrary.enable_progress_bar or monotonic() < self._deadline:
            return
        if self._bar is None:
            self._bar = tqdm(
                desc=self._title,
                initial=self._n_iterations,
                postfix=stage,
                miniters=0,
                bar_format="{desc}: {n} iterations [{rate_fmt}{postfix}]",
                disable=None,  # Shown in a terminal only.
            )
        self._bar.set_postfix_str(stage, refresh=False)
        self._bar.update(self._n_iterations - self._bar.n)

    def on_iteration(self, number: int, partition: Partition, objective: float) -> None:
        is_first, self._has_started = not self._has_started, True
        self._n_iterations += number > 0
        for callback in self._callbacks:
            if number:
                callback.on_iteration(self._describe(number, partition, objective))
            elif is_first:
                callback.on_start(self._describe(number, partition, objective))

    def on_end(self, number: int, partition: Partition, objective: float) -> None:
        """Pass the result to the callbacks."""
        for callback in self._callbacks:
            callback.on_end(self._describe(number, partition, objective))

    def close(self) -> None:
        """Close the progress bar."""
        if self._bar is not None:
            self._bar.update(self._n_iterations - self._bar.n)
            self._bar.close()

"""The workers of this machine."""

from __future__ import annotations

from collections import deque
from multiprocessing.connection import wait
from typing import TYPE_CHECKING, Any

import cloudpickle

from gemseo_clustering.study.simulation.workers.worker import Worker

if TYPE_CHECKING:
    from collections.abc import Generator, Sequence

    from gemseo_clustering.study.simulation.workers.protocol import Reply, Task

_POLL_SECONDS = 0.05
"""How often timeouts are checked, and replies read within a batch."""


class LocalPool:
    """Workers that start when first needed, and live until the pool is closed.

    A worker runs one item at a time and reports each, so a crash or a timeout fails
    exactly one item. The executors of loky and of the standard library would fail
    all those that are waiting.
    """

    def __init__(self) -> None:
        self._workers: list[Worker] = []
        self._pickles: dict[Task, bytes] = {}

    def start(self, n_processes: int) -> list[Worker]:
        """Return some workers, replacing those that have died."""
        for worker in [w for w in self._workers if not (w.is_busy or w.is_alive)]:
            self._workers.remove(worker)
            worker.close()
        while len(self._workers) < n_processes:
            self._workers.append(Worker())
        return self._workers[:n_processes]

    def map(
        self, task: Task, items: Sequence[Any], n_processes: int, timeout: float | None
    ) -> Generator[tuple[int, Reply], None, None]:
        """Run a task, as :meth:`.Pool.map` says."""
        if task not in self._pickles:
            self._pickles[task] = cloudpickle.dumps(task)
        return self.map_pickled(self._pickles[task], items, n_processes, timeout)

    def map_pickled(
        self, task: bytes, items: Sequence[Any], n_processes: int, timeout: float | None
    ) -> Generator[tuple[int, Reply], None, None]:
        """Run a task that is given by its pickle."""
        waiting = deque(range(len(items)))
        busy: list[Worker] = []

        def feed_idle_workers() -> None:
            for worker in self.start(min(n_processes, len(waiting) + len(busy))):
                if waiting and not worker.is_busy:
                    size = min(worker.batch_size, len(waiting) // n_processes) or 1
                    positions = [waiting.popleft() for _ in range(size)]
                    busy.append(worker)
                    worker.submit(task, positions, [items[i] for i in positions])

        try:
            feed_idle_workers()
            while busy:
                wait([worker.connection for worker in busy], _POLL_SECONDS)
                for worker in busy.copy():
                    replies = list(worker.collect(timeout))
                    if not worker.is_busy:
                        busy.remove(worker)
                        waiting.extendleft(reversed(worker.pending))
                        worker.pending.clear()
                        # The worker goes on while its replies are stored.
                        feed_idle_workers()
                    yield from replies
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Stop the workers, and the programs that they started."""
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.close()

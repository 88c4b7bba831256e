"""The workers of a Dask cluster."""

from __future__ import annotations

import pickle
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import get_ident
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import cloudpickle
from distributed import Client, KilledWorker, as_completed

from gemseo_clustering.study.errors import StudyError
from gemseo_clustering.study.simulation.workers.local_pool import LocalPool
from gemseo_clustering.study.simulation.workers.protocol import Reply

if TYPE_CHECKING:
    from collections.abc import Generator, Sequence

    from gemseo_clustering.study.simulation.workers.protocol import Task


class DaskPool:
    """A Dask cluster, each of whose threads drives a worker process of ours.

    Crashes and timeouts are thus handled as on one machine. When a Dask worker
    itself is lost, its scheduler gives the item to another.
    """

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            text = f"There is no Dask scheduler at {address}: {error}"
            raise StudyError(text) from error
        self._run_id = uuid4().hex
        self._pickles: dict[Task, bytes] = {}

    def map(
        self, task: Task, items: Sequence[Any], n_processes: int, timeout: float | None
    ) -> Generator[tuple[int, Reply], None, None]:
        """Run a task on all the threads of the cluster, as :meth:`.Pool.map` says."""
        if task not in self._pickles:
            self._pickles[task] = cloudpickle.dumps(task)
        futures = self._client.map(
            _run_item,
            # Dask would search tuples and dictionaries for tasks.
            [cloudpickle.dumps(item) for item in items],
            task=self._pickles[task],
            run_id=self._run_id,
            timeout=timeout,
            pure=False,
        )
        positions = {future.key: position for position, future in enumerate(futures)}
        try:
            for future in as_completed(futures, loop=self._client.loop):
                try:
                    reply = future.result()
                except KilledWorker:
                    reply = Reply(None, "Every Dask worker that ran it was lost")
                future.release()
                yield positions[future.key], reply
        except CancelledError as error:
            text = "The Dask scheduler was lost. The finished simulations are kept."
            raise StudyError(text) from error
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        """Stop our processes on the cluster, and disconnect from it."""
        with self._client, suppress(OSError):
            if self._client.status == "running":
                self._client.run(_close_pools, self._run_id, on_error="ignore")


_pools: dict[str, dict[int, LocalPool] | None] = {}
"""In a Dask worker, the pool of each thread for each run; ``None`` once it is over."""


def _run_item(item: bytes, task: bytes, run_id: str, timeout: float | None) -> Reply:
    pools = _pools.setdefault(run_id, {})
    if pools is None:
        return Reply(None, "The study has ended")
    pool = pools.setdefault(get_ident(), LocalPool())
    ((_, reply),) = pool.map_pickled(task, [pickle.loads(item)], 1, timeout)
    return reply


def _close_pools(run_id: str) -> None:
    pools, _pools[run_id] = _pools.get(run_id) or {}, None
    for pool in list(pools.values()):
        pool.close()

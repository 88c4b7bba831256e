"""One worker process, as the study sees it."""

from __future__ import annotations

import logging
import shutil
import signal
from collections import deque
from contextlib import suppress
from multiprocessing import current_process
from pathlib import Path
from tempfile import mkdtemp
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Any

import cloudpickle
from loky.backend import get_context

from gemseo_clustering.study.errors import StudyError
from gemseo_clustering.study.simulation.workers.child import kill_programs, serve
from gemseo_clustering.study.simulation.workers.protocol import (
    BATCH_SECONDS,
    EVENTS_FILE,
    OUTPUT_FILES,
    Event,
    Reply,
    describe_timeout,
    read_events,
    read_tail,
)

if TYPE_CHECKING:
    from collections.abc import Iterator

_EXIT_SECONDS = 5
"""The time that an idle worker gets to close its files and release its licences."""

_START_LOCK = Lock()


class Worker:
    """A new Python process that runs batches of items, one item at a time.

    loky spawns it without forking, which JAX cannot bear, and without importing the
    main script, which therefore needs no ``__main__`` guard.
    """

    pending: deque[int]
    """The positions of the items of the current batch that have no reply."""

    batch_size = 1
    """The number of items to send next; it grows only while they are very quick."""

    is_busy = False

    def __init__(self) -> None:
        self._folder = Path(mkdtemp(prefix="gemseo-clustering-"))
        for name in OUTPUT_FILES.values():
            (self._folder / name).touch()
        self._events = (self._folder / EVENTS_FILE).open("w+b", buffering=0)
        self.pending = deque()
        self._task = b""
        self._run_folder = ""
        self._batch_start = 0.0
        self._item_start: float | None = None

        context = get_context("loky")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(
            target=serve, args=(theirs, self._folder), daemon=True
        )
        # A daemon, such as a Dask worker, may not have children lest they outlive it.
        # Ours end with their parent.
        with _START_LOCK, theirs:
            parent = current_process()
            was_daemon, parent.daemon = parent.daemon, False
            try:
                self._process.start()
            finally:
                parent.daemon = was_daemon

    @property
    def is_alive(self) -> bool:
        """Whether the process still runs."""
        return self._process.is_alive()

    def submit(self, task: bytes, positions: list[int], items: list[Any]) -> None:
        """Start a batch, given the pickle of its task."""
        if task != self._task:
            self._task, self.batch_size = task, 1
        self._events.truncate(self._events.seek(0))
        self.pending.extend(positions)
        self.is_busy, self._item_start = True, None
        # If the process has just died, collect() says so.
        with suppress(OSError):
            self.connection.send((task, cloudpickle.dumps(items)))

    def collect(self, timeout: float | None) -> Iterator[tuple[int, Reply]]:
        """Yield the new replies, without waiting.

        When the batch has ended, ``is_busy`` is false and ``pending`` holds the
        items that were not started.

        Raises:
            StudyError: When the task cannot be set up.
        """
        # Look before reading, so as to miss no event that came before the end.
        has_ended, is_alive = self._has_ended_batch(), self.is_alive
        yield from self._read_events()
        if has_ended:
            self.is_busy = False
            is_quick = monotonic() - self._batch_start < BATCH_SECONDS / 2
            if self.pending or is_quick:
                self.batch_size = 1 if self.pending else 2 * self.batch_size
        elif not is_alive:
            yield from self._abort(_describe_exit(self._process.exitcode))
        elif timeout and self._item_start and monotonic() > self._item_start + timeout:
            yield from self._abort(describe_timeout(timeout))

    def stop(self) -> None:
        """Ask the process to end, or kill it if it is busy or was never used."""
        if self.is_busy or not self._task:
            self._kill()
        with suppress(OSError):
            self.connection.send(None)

    def close(self) -> None:
        """Wait for a stopped process, and remove all that it leaves."""
        self._process.join(_EXIT_SECONDS)
        self._kill()
        self.connection.close()
        self._events.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _has_ended_batch(self) -> bool:
        with suppress(EOFError, OSError):
            return self.connection.poll() and self.connection.recv() is None
        return False

    def _read_events(self) -> Iterator[tuple[int, Reply]]:
        for event, content in read_events(self._events):
            if event == Event.FINISHED:
                value, error, log = content
                yield self.pending.popleft(), Reply(value, error, log, self._run_folder)
                self._item_start, self._run_folder = monotonic(), ""
            elif event == Event.STARTED:
                self._item_start = self._batch_start = monotonic()
                self._run_folder = ""
            elif event == Event.RUN_FOLDER:
                self._run_folder = content
            elif event == Event.LOGGED:
                logging.getLogger(content.name).handle(content)
            else:
                raise StudyError(f"A worker cannot create the disciplines. {content}")

    def _abort(self, error: str) -> Iterator[tuple[int, Reply]]:
        """Kill the process and its programs, and fail the current item."""
        self._kill()
        self.is_busy = False
        tails = []
        for name in OUTPUT_FILES.values():
            with (self._folder / name).open("rb") as file:
                tails.append(read_tail(file))
        log = "\n".join(tails).strip()
        if self._item_start is None:
            raise StudyError(f"A worker cannot start. {error}. {log}".strip())
        if self.pending:
            yield self.pending.popleft(), Reply(None, error, log, self._run_folder)

    def _kill(self) -> None:
        kill_programs(self._process.pid)
        self._process.join()


def _describe_exit(code: int) -> str:
    """Say how a process died, given its exit code."""
    if code < 0:
        names = {int(number): number.name for number in signal.Signals}
        return f"The process was killed by {names.get(-code, 'a signal')}"
    return f"The process exited with status {code}"

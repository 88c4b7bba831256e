"""The program that a worker process runs."""

from __future__ import annotations

import gc
import logging
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
from contextlib import ExitStack, suppress
from io import BytesIO
from logging.handlers import QueueHandler
from queue import SimpleQueue
from subprocess import CalledProcessError, TimeoutExpired
from threading import Thread
from time import monotonic
from typing import TYPE_CHECKING, Any

import psutil

from gemseo_clustering.study.errors import describe_exception
from gemseo_clustering.study.simulation.workers.protocol import (
    BATCH_SECONDS,
    EVENTS_FILE,
    OUTPUT_FILES,
    Event,
    Task,
    read_tail,
    write_event,
)

if TYPE_CHECKING:
    from collections.abc import Callable
    from multiprocessing.connection import Connection
    from pathlib import Path


def serve(connection: Connection, folder: Path) -> None:
    """Run the batches that come through a connection, until ``None`` comes.

    Args:
        connection: The link to the study, which is told when a batch has ended.
        folder: A temporary folder for the events and the output.
    """
    if os.name == "posix":
        # Ctrl-C then reaches the study alone, and one signal can end all that we start.
        os.setsid()
    # Let disciplines use multiprocessing as they would in a script.
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)
    batches: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=(connection, batches, folder), daemon=True).start()

    with ExitStack() as stack:
        server = _Server(folder, stack)
        for batch in iter(batches.get, None):
            server.run(*batch)
            connection.send(None)


def kill_programs(pid: int) -> None:
    """Kill a worker and the programs that it started, even those it has orphaned."""
    with suppress(psutil.Error):
        for program in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                program.kill()
    if os.name == "posix":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    with suppress(psutil.Error):
        psutil.Process(pid).kill()


def _listen(connection: Connection, batches: SimpleQueue[Any], folder: Path) -> None:
    """Queue the batches, and end everything if the study is killed."""
    with suppress(EOFError, OSError):
        while True:
            batches.put(connection.recv())
    shutil.rmtree(folder, ignore_errors=True)
    kill_programs(os.getpid())


class _CapturedStream:
    """A standard stream, held in a file so that it can explain a failure."""

    def __init__(self, descriptor: int, path: Path) -> None:
        self._original = os.fdopen(os.dup(descriptor), "wb")
        self._file = path.open("a+b", buffering=0)
        os.dup2(self._file.fileno(), descriptor)

    def release(self) -> str:
        """Pass on what was printed since the last call, and return its end."""
        if not self._file.seek(0, os.SEEK_END):
            return ""
        self._file.seek(0)
        # A closed terminal must not cost a simulation.
        with suppress(OSError):
            shutil.copyfileobj(self._file, self._original)
            self._original.flush()
        tail = read_tail(self._file)
        self._file.truncate(0)
        return tail


class _Server:
    """The state of a worker: its tasks, and the files through which it reports."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._events = (folder / EVENTS_FILE).open("ab", buffering=0)
        self._streams = [
            _CapturedStream(descriptor, folder / name)
            for descriptor, name in OUTPUT_FILES.items()
        ]
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        self._stack = stack
        self._tasks: dict[bytes, Task] = {}
        self._active: tuple[bytes, Callable[[Any], Any]] | None = None

        # Every task needs GEMSEO, which is slow to import, and then to collect.
        import gemseo  # noqa: F401

        gc.freeze()
        handler = QueueHandler(self)  # type: ignore[arg-type]
        handler.setLevel(logging.WARNING)
        for name in ("gemseo", "gemseo_clustering"):
            logging.getLogger(name).handlers = [handler]

    def put_nowait(self, record: logging.LogRecord) -> None:
        """Send a log record to the study, as the queue of a ``QueueHandler``."""
        self._report(Event.LOGGED, record)

    def run(self, pickled_task: bytes, pickled_items: bytes) -> None:
        """Run the first items of a batch, and the others while time remains."""
        try:
            function = self._activate(pickled_task)
            items = pickle.loads(pickled_items)
        except (Exception, SystemExit) as exception:
            self._report(Event.BROKEN, describe_exception(exception))
            return

        self._release_output()
        self._report(Event.STARTED, None)
        end = monotonic() + BATCH_SECONDS
        for item in items:
            try:
                value = function(item)
                self._report(Event.FINISHED, (value, "", self._release_output()))
            except BaseException as exception:
                logs = self._release_output(), _read_captured_output(exception)
                error = describe_exception(exception)
                self._report(Event.FINISHED, (None, error, "\n".join(logs).strip()))
            if monotonic() > end:
                break

    def _activate(self, pickled: bytes) -> Callable[[Any], Any]:
        """Return the function of a task, setting it up unless it ran last."""
        if not self._active or self._active[0] != pickled:
            self._active = None
            self._stack.close()
            if pickled not in self._tasks:
                self._tasks[pickled] = pickle.loads(pickled)
            context = self._tasks[pickled].activate(
                lambda folder: self._report(Event.RUN_FOLDER, folder)
            )
            self._active = pickled, self._stack.enter_context(context)
        return self._active[1]

    def _release_output(self) -> str:
        """Return the end of the output, then of the errors: solvers use either."""
        stdout, stderr = self._streams
        return f"{stdout.release()}\n{stderr.release()}".strip()

    def _report(self, event: Event, content: Any) -> None:
        write_event(self._events, event, content)


def _read_captured_output(exception: BaseException) -> str:
    """Return the end of the output that a wrapper captured from a failed program."""
    if not isinstance(exception, CalledProcessError | TimeoutExpired):
        return ""
    output = exception.stderr or exception.output or b""
    if isinstance(output, str):
        output = output.encode(errors="replace")
    return read_tail(BytesIO(output))

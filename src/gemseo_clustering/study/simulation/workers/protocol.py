"""What a study and its workers exchange."""

from __future__ import annotations

import os
import pickle
from enum import IntEnum
from struct import Struct
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Sequence
    from contextlib import AbstractContextManager
    from typing import BinaryIO

EVENTS_FILE = "events"
"""Where a worker appends its events.

A file outlives a crash and can be read in bulk, which costs much less than waking
the study after each cheap simulation.
"""

OUTPUT_FILES = {1: "stdout", 2: "stderr"}
"""Where a worker redirects each of its standard streams."""

BATCH_SECONDS = 0.1
"""The time after which a worker hands back the rest of its items."""

_TAIL_BYTES, _TAIL_LINES = 1000, 8

_SIZE = Struct("Q")


class Event(IntEnum):
    """The kinds of event that a worker reports."""

    STARTED = 0
    """The task is ready, and its first item starts."""

    FINISHED = 1
    """An item has ended, and the next one starts."""

    RUN_FOLDER = 2
    """The current item works in a folder."""

    LOGGED = 3
    """A warning or an error was logged."""

    BROKEN = 4
    """The task cannot be set up."""


class Task(Protocol):
    """A function to apply to many items. It is pickled once for each worker."""

    def activate(
        self, report_folder: Callable[[str], None]
    ) -> AbstractContextManager[Callable[[Any], Any]]:
        """Set up the process, and give the function.

        Args:
            report_folder: What to call with each run folder that an item uses.
        """


class Reply(NamedTuple):
    """What came of one item."""

    value: Any

    error: str = ""
    """Why there is no value: an exception, a crash or a timeout."""

    log: str = ""
    """The end of what was printed meanwhile."""

    folder: str = ""
    """The last run folder, if there was one."""


class Pool(Protocol):
    """Workers, on this machine or on a cluster."""

    def map(
        self, task: Task, items: Sequence[Any], n_processes: int, timeout: float | None
    ) -> Generator[tuple[int, Reply], None, None]:
        """Yield the position and the reply of each item, as soon as it ends.

        Closing the generator stops the items that are running.

        Args:
            task: What to do with each item.
            items: The items.
            n_processes: The number of items that this machine may run at once.
            timeout: The seconds after which an item is killed.
        """

    def close(self) -> None:
        """Stop the workers."""


def write_event(file: BinaryIO, event: Event, content: Any) -> None:
    """Append an event to a file, as a pickle after its size."""
    data = pickle.dumps((int(event), content))
    file.write(_SIZE.pack(len(data)) + data)


def read_events(file: BinaryIO) -> list[tuple[int, Any]]:
    """Read on in a file of events, up to one that is still being written."""
    data, events, end = file.read(), [], 0
    while (start := end + _SIZE.size) <= len(data):
        (size,) = _SIZE.unpack_from(data, end)
        if start + size > len(data):
            break
        end = start + size
        events.append(pickle.loads(data[start:end]))
    file.seek(end - len(data), os.SEEK_CUR)
    return events


def describe_timeout(timeout: float | None) -> str:
    """Return the error of an item that was killed for lasting too long."""
    return f"Timed out after {timeout or 0:g} s"


def read_tail(file: BinaryIO) -> str:
    """Return the last lines of a file."""
    file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    return "\n".join(
        file.read().decode(errors="replace").strip().splitlines()[-_TAIL_LINES:]
    )

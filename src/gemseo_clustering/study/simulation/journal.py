"""The journals: files of simulations, one a run, to which lines are only ever added.

A journal is named ``FINGERPRINT-ID.jsonl``, and each of its lines is JSON:

- first a header, with ``"format": 2``; the journals of 0.1.0 have none;
- ``[point, outputs]`` for a success;
- ``[point, outputs, error, log, folder]`` for a failure;
- ``{path: digest}`` for files that the simulations read. The last line about a file
  counts. Its digest is null if the disciplines also write it, and ``"edited"`` if
  it changed during the run.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from time import time
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple
from uuid import uuid4

from pydantic_core import to_json

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from gemseo_clustering.study.simulation.file_dependencies import Digests

FORMAT = 2

EDITED = "edited"

Point = tuple[float, ...]
Outputs = dict[str, list[float]]


class Simulation(NamedTuple):
    """The result of simulating a point."""

    point: Point

    outputs: Outputs
    """The components of every numeric output; empty if the simulation did not end."""

    error: str = ""
    """Why the simulation failed; empty if it succeeded."""

    log: str = ""
    """The end of what the solver printed."""

    folder: str = ""
    """The run folder, if there was one."""

    is_reused: bool = False
    """Whether this comes from an earlier run."""

    @property
    def reason(self) -> str:
        """The error, with the run folder and the end of the solver's output."""
        return format_failure(self.error, self.log, self.folder)


def format_failure(error: str, log: str, folder: str) -> str:
    """Describe a failure on one line."""
    parts = [error, folder and f"Run folder: {folder}", log and f"Output: {log}"]
    return " | ".join(" / ".join(part.splitlines()) for part in parts if part)


@dataclass
class JournalHeader:
    """What a journal says of itself."""

    format: int = FORMAT
    time: float = field(default_factory=time)

    series: str = field(default_factory=lambda: uuid4().hex)
    """A name shared by the journals whose runs were checked to agree."""

    is_fresh: bool = False
    """Whether the run ignored the earlier journals, which it then supersedes."""

    disciplines: list[str] = field(default_factory=list)

    parts: dict[str, str] = field(default_factory=dict)
    """The digests that the fingerprint is made of, to tell later what has changed."""


def read_header(path: Path) -> JournalHeader:
    """Read the header of a journal, or make one up for a journal of 0.1.0."""
    first: Any = next(_read_lines(path), None)
    if _is_header(first):
        return JournalHeader(
            **{k: first[k] for k in first.keys() & asdict(JournalHeader())}
        )
    return JournalHeader(format=1, time=path.stat().st_mtime, series=path.name)


def read_records(path: Path) -> tuple[list[Simulation], Digests]:
    """Return the simulations of a journal in order, and the files that they read."""
    simulations = []
    digests: Digests = {}
    for record in _read_lines(path):
        if isinstance(record, list):
            point, outputs, *failure = record
            error, log, folder = failure or ("", "", "")
            simulations.append(
                Simulation(tuple(point), outputs, error, log, folder, True)
            )
        elif not _is_header(record):
            digests |= record
    return simulations, digests


class JournalWriter:
    """A new journal, whose file appears with its first simulation."""

    digests: Digests
    """The files that the simulations are known to read."""

    def __init__(
        self, folder: Path, fingerprint: str, header: JournalHeader, digests: Digests
    ) -> None:
        self._path = folder / f"{fingerprint}-{uuid4().hex}.jsonl"
        self.header, self.digests = header, digests.copy()
        self._file: BinaryIO | None = None

    def add_digests(self, digests: Digests) -> None:
        """Record files that the simulations read, and notice those that change."""
        for name, digest in digests.items():
            known = self.digests.get(name, digest)
            if known is None or digest is None:
                digest = None
            elif known != digest:
                digest = EDITED
            if self._file and (name, digest) not in self.digests.items():
                self._write(json.dumps({name: digest}).encode())
            self.digests[name] = digest

    def add(self, simulation: Simulation) -> None:
        """Record a simulation."""
        if simulation.error:
            self._write(json.dumps(simulation[:5]).encode())
        else:
            # The same digits, several times faster.
            self._write(to_json(simulation[:2]))

    def close(self) -> None:
        """Close the file, if there is one."""
        if self._file:
            self._file.close()

    def _write(self, line: bytes) -> None:
        if self._file is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("xb")
            for record in (asdict(self.header), self.digests):
                self._write(json.dumps(record).encode())
        self._file.write(line + b"\n")
        # Each line goes to the system at once, where it outlives the process.
        self._file.flush()


def _is_header(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(record.get("format"), int)


def _read_lines(path: Path) -> Iterator[Any]:
    """Read a journal, up to the line that was being written if its run was killed."""
    with path.open(encoding="utf-8") as journal, suppress(ValueError):
        yield from map(json.loads, journal)

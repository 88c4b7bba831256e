"""The finished simulations, kept on disk from one run to the next."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO
from uuid import uuid4

from gemseo_clustering.study.simulation.file_dependencies import Digests, digest_file

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

FOLDER_NAME = "gemseo_samples"
"""The name of the store, beside the study file."""

Point = tuple[float, ...]
Outputs = dict[str, list[float]]


class Store:
    """Journals of simulations, one a run, to which lines are only ever added.

    A line is either a point with its outputs, or the digests of files that the
    simulations read. A journal is used only while these files are unchanged.
    """

    def __init__(self, folder: Path, fingerprint: str, digests: Digests) -> None:
        """Open the store of a study.

        Args:
            folder: The folder of the study.
            fingerprint: What identifies the disciplines and their inputs.
            digests: The files that the disciplines are known to depend on.
        """
        self._folder = folder
        self._fingerprint = fingerprint
        self._digests = digests
        self._journal: TextIO | None = None

    def load(self) -> dict[Point, Outputs]:
        """Return the simulations that are still valid."""
        digest = cache(lambda name: digest_file(self._folder / name))
        simulations: dict[Point, Outputs] = {}
        for path in (self._folder / FOLDER_NAME).glob(f"{self._fingerprint}-*.jsonl"):
            digests: Digests = {}
            found = {}
            for record in _read_records(path):
                if isinstance(record, dict):
                    digests |= record
                else:
                    found[tuple(record[0])] = record[1]
            if all(old in (None, digest(name)) for name, old in digests.items()):
                simulations |= found
        return simulations

    def open(self) -> TextIO:
        """Start a journal, which the caller closes."""
        path = self._folder / FOLDER_NAME / f"{self._fingerprint}-{uuid4().hex}.jsonl"
        path.parent.mkdir(exist_ok=True)
        # Each line goes to the system at once, where it outlives the process.
        self._journal = path.open("x", buffering=1, encoding="ascii")
        self.add_digests(self._digests)
        return self._journal

    def add_digests(self, digests: Digests) -> None:
        """Record files that the simulations depend on."""
        if digests:
            print(json.dumps(digests), file=self._journal)

    def add(self, point: Point, outputs: Outputs) -> None:
        """Record a simulation."""
        print(json.dumps([point, outputs]), file=self._journal)


def _read_records(path: Path) -> Iterator[Any]:
    """Read a journal, up to the line that was being written if its run was killed."""
    with path.open(encoding="ascii") as journal, suppress(ValueError):
        yield from map(json.loads, journal)

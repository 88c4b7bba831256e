"""The simulations of a subject that earlier runs have kept, and those of this run."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.simulation.file_dependencies import digest_file
from gemseo_clustering.study.simulation.journal import (
    EDITED,
    FORMAT,
    JournalHeader,
    JournalWriter,
    Point,
    Simulation,
    read_header,
    read_records,
)

if TYPE_CHECKING:
    from pathlib import Path

    from gemseo_clustering.study.simulation.file_dependencies import Digests
    from gemseo_clustering.study.simulation.subject import Subject

FOLDER_NAME = "gemseo_samples"
"""The name of the store, beside the study file."""


@dataclass(eq=False)
class Series:
    """The simulations of one or several runs that were checked to agree."""

    header: JournalHeader
    """The header of its latest journal."""

    successes: dict[Point, Simulation] = field(default_factory=dict)
    """The successes, from the oldest."""

    failures: dict[Point, list[Simulation]] = field(default_factory=dict)
    """The failures at each point, from the oldest."""

    objection: str = ""
    """Why it cannot be reused, if it cannot."""

    is_trusted: bool = False
    """Whether this run has simulated some of it again, and found the same."""


class Store:
    """The journals of a subject in the folder of a study. None is ever deleted."""

    series: list[Series]
    """The stored simulations that have the subject's fingerprint, from the latest."""

    change: str = ""
    """What has changed, if the latest run of these disciplines had another one."""

    known: dict[Point, Simulation]
    """The simulations of this run, and the earlier ones that it trusts."""

    journal: JournalWriter
    """The journal of this run."""

    def __init__(self, subject: Subject, is_fresh: bool, subfolder: str = "") -> None:
        """Read the journals of a subject, or ignore them if the run is fresh."""
        self._subject = subject
        study_folder = subject.folder
        self._digest = cache(lambda name: digest_file(study_folder / name))
        folder = study_folder / FOLDER_NAME / subfolder
        header = JournalHeader(
            is_fresh=is_fresh, disciplines=subject.discipline_names, parts=subject.parts
        )
        self.journal = JournalWriter(
            folder, subject.fingerprint, header, subject.declared_digests
        )
        self.series, self.known = [], {}
        if not is_fresh:
            headers = {path: read_header(path) for path in folder.glob("*-*.jsonl")}
            self._load(dict(sorted(headers.items(), key=lambda item: item[1].time)))

    def add(self, simulation: Simulation) -> None:
        """Keep a new simulation."""
        self.journal.add(simulation)
        self.known[simulation.point] = simulation

    def trust(self, series: Series) -> None:
        """Reuse a series; the first one is continued by the journal of this run."""
        if not any(other.is_trusted for other in self.series):
            self.journal.header.series = series.header.series
        series.is_trusted = True
        self.known = series.successes | self.known

    def list_failures(self, point: Point) -> list[Simulation]:
        """Return the earlier failures at a point, from the oldest."""
        usable = (series for series in reversed(self.series) if not series.objection)
        return [f for series in usable for f in series.failures.get(point, ())]

    def list_edited_files(self) -> list[str]:
        """Return the files that have changed between two simulations of this run."""
        return [name for name, new in self.journal.digests.items() if new == EDITED]

    def _load(self, headers: dict[Path, JournalHeader]) -> None:
        """Read the journals, given from the oldest, that have the fingerprint."""
        prefix = f"{self._subject.fingerprint}-"
        ours = {p: header for p, header in headers.items() if p.name.startswith(prefix)}
        last_fresh = max((h.time for h in ours.values() if h.is_fresh), default=0)
        found: dict[tuple[str, str], Series] = {}
        for path, header in ours.items():
            if header.format > FORMAT:
                continue
            simulations, digests = read_records(path)
            objection = self._find_objection(header, digests)
            if header.time < last_fresh:
                objection = "a later run with --fresh superseded them"
            key = header.series, objection
            found[key] = series = found.pop(key, Series(header, objection=objection))
            series.header = header
            self._fill(series, simulations)
        self.series = list(reversed(found.values()))

        for path, header in reversed(headers.items()):
            if path in ours or (change := self._describe_change(path, header)):
                self.change = "" if path in ours else change
                break

    def _fill(self, series: Series, simulations: list[Simulation]) -> None:
        for simulation in map(self._subject.judge, simulations):
            if simulation.error:
                series.failures.setdefault(simulation.point, []).append(simulation)
            else:
                series.successes[simulation.point] = simulation

    def _find_objection(self, header: JournalHeader, digests: Digests) -> str:
        """Say why a journal cannot be reused, as far as is known without simulating."""
        if header.format == 1 and self._subject.is_coupled:
            return "version 0.1.0 could store wrong values for coupled disciplines"
        if edited := [name for name, old in digests.items() if old == EDITED]:
            return f"{enumerate_names(edited)} changed while they were simulated"
        changed = [n for n, old in digests.items() if old and old != self._digest(n)]
        return f"{enumerate_names(changed)} changed" if changed else ""

    def _describe_change(self, path: Path, header: JournalHeader) -> str:
        """Say how a journal of the same disciplines got another fingerprint."""
        subject = self._subject
        if header.format == 1:
            simulations, _ = read_records(path)
            if simulations and [*simulations[0].outputs] == subject.numeric_names:
                return "the code, settings or inputs changed since version 0.1.0 ran"
        if header.disciplines != subject.discipline_names:
            return ""
        old, new = header.parts, subject.parts
        changed = [name for name in new | old if old.get(name) != new.get(name)]
        return f"{enumerate_names(changed) or 'the disciplines'} changed"

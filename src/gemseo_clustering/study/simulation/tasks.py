"""What the workers do: simulate a point, or execute or differentiate a discipline."""

from __future__ import annotations

import gc
import os
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from gemseo.caches.simple_cache import SimpleCache
from gemseo.core.coupling_structure import CouplingStructure
from gemseo.core.execution_status import ExecutionStatus
from gemseo.mda.base_mda import BaseMDA
from gemseo.mda.factory import MDAFactory
from gemseo.mda.mda_chain import MDAChain
from gemseo.utils.directory_creator import DirectoryCreator

from gemseo_clustering.gemseo_internals import create_directories_exclusively
from gemseo_clustering.study.progress import silence
from gemseo_clustering.study.simulation.couplings import (
    complete_mda_settings,
    enforce_convergence,
)
from gemseo_clustering.study.simulation.disciplines import (
    LoadedDiscipline,
    import_beside,
    load_discipline,
)
from gemseo_clustering.study.simulation.file_dependencies import Digests, FileTracker

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from gemseo.core.discipline import Discipline

    from gemseo_clustering.study.config.sections import Choice, DisciplineSection
    from gemseo_clustering.study.simulation.journal import Outputs, Point


@dataclass(eq=False)
class _DisciplineTask:
    """A task for which each worker creates its own disciplines, once.

    Each result comes with the digests of the files that are newly known to be read.
    """

    folder: Path
    """The folder of the study, in which the disciplines run."""

    sections: list[DisciplineSection]

    default_inputs: dict[str, np.ndarray]
    """The values of the study's design space."""

    _unreported: Digests = field(default_factory=dict, init=False)

    @classmethod
    def create(cls, loaded: Sequence[LoadedDiscipline], *fields: Any) -> Self:
        """Create the task of some disciplines, from the folder of the study."""
        sections = [item.section for item in loaded]
        return cls(Path.cwd(), sections, loaded[0].default_inputs, *fields)

    @contextmanager
    def activate(
        self, report_folder: Callable[[str], None]
    ) -> Iterator[Callable[[Any], Any]]:
        """Set up the process, and give the function to apply to each item."""
        # With statuses on, a discipline that has failed once refuses to run again.
        had_statuses, ExecutionStatus.is_enabled = ExecutionStatus.is_enabled, False
        try:
            with chdir(self.folder):
                self._prepare()
                _separate_run_folders(report_folder)
                with import_beside(self.sections), self._tracker.watch(report_folder):
                    yield self._run_in_study_folder
        finally:
            ExecutionStatus.is_enabled = had_statuses

    @cached_property
    def _loaded(self) -> list[LoadedDiscipline]:
        return [load_discipline(s, self.default_inputs) for s in self.sections]

    @cached_property
    def _tracker(self) -> FileTracker:
        tracker = FileTracker(self.folder)
        for item in self._loaded:
            self._unreported |= item.digests
        tracker.keep_checking(path for s in self.sections for path in s.depends_on)
        return tracker

    def _run_in_study_folder(self, item: Any) -> tuple[Any, Digests]:
        try:
            result = self._run(item)
            digests, self._unreported = self._unreported, {}
            return result, digests | self._tracker.take_new_digests()
        finally:
            # A wrapper that fails in its own directory stays there.
            if os.getcwd() != str(self.folder):  # noqa: PTH109
                os.chdir(self.folder)

    def _prepare(self) -> None:
        """Create what the items need, so that it counts in no item's time."""
        raise NotImplementedError

    def _run(self, item: Any) -> Any:
        raise NotImplementedError


class InputSlice(NamedTuple):
    """The place of an input in a point."""

    name: str
    components: slice
    is_integer: bool


@dataclass(eq=False)
class PointTask(_DisciplineTask):
    """Simulate coupled disciplines at a point."""

    mda: Choice
    inputs: list[InputSlice]
    output_names: list[str]

    _process: Any = None

    def _prepare(self) -> None:
        if self._process is not None:
            return
        process = create_process([item.discipline for item in self._loaded], self.mda)
        enforce_convergence(process)
        is_warm = isinstance(process, BaseMDA) and process.settings.warm_start
        if isinstance(process.cache, SimpleCache) and not is_warm:
            # It costs more than a cheap simulation, and would hide a solver's scatter.
            process.cache = None
        self._process = process

    def _run(self, point: Point) -> Outputs:
        vector = np.array(point)
        convert = self._process.io.input_grammar.data_converter.convert_array_to_value
        inputs = {
            name: convert(
                name, vector[part].astype(int) if is_integer else vector[part]
            )
            for name, part, is_integer in self.inputs
        }
        data = self._process.execute(inputs)
        return {
            name: np.asarray(data[name]).real.astype(float).ravel().tolist()
            for name in self.output_names
        }


class Call(NamedTuple):
    """A request to execute one discipline or, given names, to differentiate it."""

    position: int
    inputs: dict[str, Any]
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()


@dataclass(eq=False)
class CallTask(_DisciplineTask):
    """Return the outputs or the Jacobian of one discipline among several."""

    def _prepare(self) -> None:
        for item in self._loaded:
            enforce_convergence(item.discipline)

    def _run(self, call: Call) -> dict[str, Any]:
        discipline = self._loaded[call.position].discipline
        if not call.input_names:
            discipline.execute(call.inputs)
            return discipline.io.get_output_data()
        discipline.add_differentiated_inputs(call.input_names)
        discipline.add_differentiated_outputs(call.output_names)
        jacobian = discipline.linearize(call.inputs)
        return {name: dict(blocks) for name, blocks in jacobian.items()}


def create_process(disciplines: Sequence[Discipline], mda: Choice) -> Discipline:
    """Return an MDA of some disciplines, or the discipline if it needs none."""
    settings = complete_mda_settings(mda.settings)
    # GEMSEO warns of an MDA without couplings, which the user did not ask for.
    is_coupled = CouplingStructure(disciplines).all_couplings
    with nullcontext() if is_coupled else silence():
        process = MDAFactory().create(mda.name, disciplines, **settings)
    is_needless = isinstance(process, MDAChain) and not process.inner_mdas
    return disciplines[0] if is_needless and len(disciplines) == 1 else process


def _separate_run_folders(report_folder: Callable[[str], None]) -> None:
    """Keep the disciplines of this process out of the run folders of others.

    GEMSEO numbers run folders with a counter that separate instances do not share,
    and accepts a folder that exists. A wrapper may hold its ``DirectoryCreator``
    anywhere, so the garbage collector finds them.
    """
    classes = DirectoryCreator, *DirectoryCreator.__subclasses__()
    for referrer in gc.get_referrers(*classes):
        if type(referrer) in classes:
            create_directories_exclusively(referrer, report_folder)

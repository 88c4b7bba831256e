"""One evaluation of some disciplines, in this process or in workers."""

from __future__ import annotations

import os
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from multiprocessing import parent_process
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gemseo.caches.simple_cache import SimpleCache
from gemseo.core.execution_status import ExecutionStatus
from gemseo.mda.factory import MDAFactory
from gemseo.mda.quasi_newton import MDAQuasiNewton

from gemseo_clustering.gemseo_internals import reset_residual_scale
from gemseo_clustering.study.errors import describe_exception
from gemseo_clustering.study.simulation.disciplines import (
    check_inputs,
    import_beside,
    load_discipline,
)
from gemseo_clustering.study.simulation.file_dependencies import Digests, FileTracker

if TYPE_CHECKING:
    from collections.abc import Generator, Iterator, Sequence

    from gemseo.algos.design_space import DesignSpace

    from gemseo_clustering.study.config.sections import Choice, DisciplineSection
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.store import Outputs, Point

_MAX_MDA_ITERATIONS = 100


class Simulation(NamedTuple):
    """The outputs at a point, or else the reason why there are none."""

    point: Point
    outputs: Outputs
    error: str
    digests: Digests


class Simulator:
    """Disciplines as a function of a point, their couplings solved."""

    def __init__(
        self, loaded: Sequence[LoadedDiscipline], space: DesignSpace, mda: Choice
    ) -> None:
        self._sections = [item.section for item in loaded]
        self._space, self.mda = space, mda
        self._folder = Path.cwd()
        self._tracker = FileTracker(self._folder)
        disciplines = [item.discipline for item in loaded]
        settings = {"max_mda_iter": _MAX_MDA_ITERATIONS} | mda.settings
        process = MDAFactory().create(mda.name, disciplines, **settings)
        self._solvers = getattr(process, "inner_mdas", [process])
        for solver in self._solvers:
            if isinstance(solver, MDAQuasiNewton):
                # It may compute its last residual alone, and would scale it by itself.
                solver.scaling = solver.ResidualScaling.NO_SCALING
        self._process = process if len(loaded) > 1 or self._solvers else disciplines[0]

        grammar = self._process.io.input_grammar
        computed = {name for d in disciplines for name in d.io.output_grammar}
        self._inputs = [
            (name, slice(places.start, places.stop), space.get_type(name) == "integer")
            for name, places in space.names_to_indices.items()
            if name in grammar and name not in computed
        ]
        check_inputs([self._process], (name for name, _, _ in self._inputs))
        self.output_names = [
            name
            for discipline in disciplines
            for name in discipline.io.output_grammar
            if discipline.io.output_grammar.data_converter.is_numeric(name)
        ]

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Let a block simulate, and learn which files the simulations read."""
        # With statuses on, a discipline that has failed once refuses to run again.
        had_statuses, ExecutionStatus.is_enabled = ExecutionStatus.is_enabled, False
        # No point comes twice, and the cache costs more than a cheap simulation.
        cache = self._process.cache
        if isinstance(cache, SimpleCache):
            self._process.cache = None
        try:
            with import_beside(self._sections), self._tracker.watch():
                yield
        finally:
            ExecutionStatus.is_enabled, self._process.cache = had_statuses, cache

    def simulate(self, point: Point) -> Simulation:
        """Run one simulation; whatever it raises is a failure of that one alone."""
        try:
            outputs, error = self._evaluate(point), ""
        except (Exception, SystemExit) as exception:
            outputs, error = {}, describe_exception(exception)
        # A wrapper that fails in its own directory stays there.
        os.chdir(self._folder)
        return Simulation(point, outputs, error, self._tracker.take_new_digests())

    def simulate_all(
        self, points: Sequence[Point], n_processes: int, nominal: DesignSpace | None
    ) -> Generator[Simulation, None, None]:
        """Yield each simulation as soon as it ends.

        Args:
            points: Where to simulate.
            n_processes: The number of simultaneous simulations.
            nominal: The design space that gave the disciplines their default inputs.
        """
        if n_processes == 1:
            with self.activate():
                yield from map(self.simulate, points)
            return

        # Each worker creates its own disciplines, which need not be picklable.
        recipe = (self._sections, nominal, self._space, self.mda)
        pool = ProcessPoolExecutor(n_processes, None, _start_worker, recipe)
        try:
            futures = [pool.submit(_simulate_in_worker, point) for point in points]
            for future in as_completed(futures):
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _evaluate(self, point: Point) -> Outputs:
        vector = np.array(point)
        convert = self._process.io.input_grammar.data_converter.convert_array_to_value
        inputs = {
            name: convert(
                name, vector[part].astype(int) if is_integer else vector[part]
            )
            for name, part, is_integer in self._inputs
        }
        for solver in self._solvers:
            # GEMSEO would measure convergence against the first point's residual.
            for stage in getattr(solver, "mda_sequence", [solver]):
                reset_residual_scale(stage)
        data = self._process.execute(inputs)
        for solver in self._solvers:
            if not solver.normed_residual <= solver.settings.tolerance:
                raise RuntimeError("The couplings did not converge.")
        return {
            name: np.asarray(data[name]).real.ravel().tolist()
            for name in self.output_names
        }


_worker: dict[str, Any] = {}
"""What a worker process keeps between two simulations."""


def _start_worker(
    sections: list[DisciplineSection],
    nominal: DesignSpace | None,
    space: DesignSpace,
    mda: Choice,
) -> None:
    simulator = Simulator([load_discipline(s, nominal) for s in sections], space, mda)
    _worker.update(simulator=simulator, stack=ExitStack())
    _worker["stack"].enter_context(simulator.activate())
    Thread(target=_exit_with_parent, daemon=True).start()


def _simulate_in_worker(point: Point) -> Simulation:
    return _worker["simulator"].simulate(point)


def _exit_with_parent() -> None:
    """End this worker when the study is killed, instead of waiting for ever."""
    if parent := parent_process():
        parent.join()
        os._exit(1)

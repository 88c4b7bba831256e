"""Running simulations in workers, and reusing those of earlier runs."""

from __future__ import annotations

from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.progress import LOGGER, create_bar
from gemseo_clustering.study.simulation.journal import (
    Point,
    Simulation,
)
from gemseo_clustering.study.simulation.reuse import (
    choose_check_points,
    classify_failure,
    find_difference,
)
from gemseo_clustering.study.simulation.store import Series, Store
from gemseo_clustering.study.simulation.workers.protocol import describe_timeout

if TYPE_CHECKING:
    from collections.abc import Generator, Sequence

    from numpy.typing import ArrayLike

    from gemseo_clustering.study.config.sections import SimulationsSection
    from gemseo_clustering.study.simulation.subject import Subject
    from gemseo_clustering.study.simulation.system import System
    from gemseo_clustering.study.simulation.workers.protocol import Pool, Reply, Task


class SimulationError(RuntimeError):
    """A discipline raised, crashed or timed out in a worker."""


class Simulator:
    """The workers and the stores of one run of a study, which must close it."""

    def __init__(
        self, settings: SimulationsSection, local_pool: Pool, is_fresh: bool = False
    ) -> None:
        """Prepare a run; no worker starts before it is needed.

        Args:
            settings: Where and for how long simulations run.
            local_pool: The workers of this machine.
            is_fresh: Whether to ignore the simulations of earlier runs.
        """
        self.settings, self.is_fresh = settings, is_fresh
        self._local_pool = local_pool
        self._stores: list[Store] = []
        self._samplers: dict[str, _Sampler] = {}
        """The sampler of each fingerprint, which a DOE and a refinement may share."""

    def simulate(
        self,
        system: System,
        points: ArrayLike,
        *,
        n_processes: int | None = None,
        show_progress: bool = False,
    ) -> list[Simulation]:
        """Return the simulation of each point, in order. A failure raises nothing.

        Each new simulation is stored as soon as it ends. Stored ones are reused once
        checked, and a point is not simulated twice in one run.

        Args:
            system: What to simulate.
            points: The points, shaped (points, dimension of the system's space).
            n_processes: The number of simultaneous simulations, if not the study's.
            show_progress: Whether to log the work and to show a progress bar.
        """
        if (key := system.fingerprint) not in self._samplers:
            store = self.open_store(system)
            self._samplers[key] = _Sampler(system, store, self._pool, self.settings)
        sampler = self._samplers[key]
        sampler.n_processes = n_processes or self.settings.n_processes
        sampler.show_progress = show_progress
        rows = list(map(tuple, np.asarray(points, float).tolist()))
        return [system.judge(simulation) for simulation in sampler.sample(rows)]

    def describe_reuse(self, system: System) -> dict[str, Any]:
        """Return for the summary what became of the stored simulations of a system."""
        sampler = self._samplers[system.fingerprint]
        return {
            "n_checks": sampler.n_checks,
            "not_reused": list(sampler.objections),
            "edited_files": sampler.store.list_edited_files(),
        }

    def map(
        self, task: Task, items: Sequence[Any]
    ) -> Generator[tuple[int, Reply], None, None]:
        """Yield the position and the reply of each item of a task, as it ends."""
        settings = self.settings
        return self._pool.map(task, items, settings.n_processes, settings.timeout)

    def open_store(self, subject: Subject, subfolder: str = "") -> Store:
        """Return the store of a subject, which is closed with the simulator."""
        self._stores.append(Store(subject, self.is_fresh, subfolder))
        return self._stores[-1]

    def close(self) -> None:
        """Stop the workers and close the journals."""
        for store in self._stores:
            store.journal.close()
        vars(self).pop("_pool", self._local_pool).close()

    @cached_property
    def _pool(self) -> Pool:
        if self.settings.scheduler is None:
            return self._local_pool
        from gemseo_clustering.study.simulation.workers.dask_pool import DaskPool

        return DaskPool(self.settings.scheduler)


class _Sampler:
    """The choice, for each point of one system, between the store and the workers."""

    n_processes = 1
    show_progress = False

    n_checks = 0
    """The number of simulations spent on checking stored ones."""

    objections: dict[str, None]
    """The reasons why stored simulations were not reused, each once."""

    def __init__(
        self, system: System, store: Store, pool: Pool, settings: SimulationsSection
    ) -> None:
        self._system, self.store = system, store
        self._pool, self._timeout = pool, settings.timeout
        self.objections = {}
        self._spare: dict[Point, Simulation] = {}
        """The successes of checks that found a change, to use if they are asked for."""

    def sample(self, points: list[Point]) -> list[Simulation]:
        """Return the simulation of each point."""
        self._reuse_successes(points)
        self._reuse_failures(self._list_unknown(points))
        self._simulate(self._list_unknown(points))
        return [self.store.known[point] for point in points]

    def _list_unknown(self, points: Sequence[Point]) -> list[Point]:
        return [p for p in dict.fromkeys(points) if p not in self.store.known]

    def _reuse_successes(self, points: Sequence[Point]) -> None:
        """Check each stored series that has some of the points, from the latest."""
        store = self.store
        wanted = set(self._list_unknown(points))
        objections: dict[str, set[Point]] = {}
        for series in store.series:
            if offered := series.successes.keys() & wanted:
                series.objection = series.objection or self._check(series)
                if series.objection:
                    objections.setdefault(series.objection, offered)
                else:
                    store.trust(series)
                    wanted -= offered
            if series.is_trusted:
                # What an older series has there is unlikely to hold.
                wanted -= series.failures.keys()

        # Older series are out of date for older reasons, which would only confuse.
        reasons = [text for text, offered in objections.items() if offered & wanted]
        if wanted and store.change:
            reasons.insert(0, store.change)
        elif not store.known and any(series.successes for series in store.series):
            reasons.append("they are at other points")
        self.objections |= dict.fromkeys(reasons[:1])

    def _check(self, series: Series) -> str:
        """Simulate a little of a series again, and say why it is stale if it is."""
        if self.show_progress:
            LOGGER.info("Checking the stored simulations")
        points = choose_check_points(list(series.successes.values()))
        first = self._repeat(points)
        if series.header.format == 1 and any(s.folder for s in first):
            objection = "version 0.1.0 could mix up the run folders of simulations"
        else:
            objection = find_difference(
                series.successes,
                first,
                lambda: self._repeat(points),
                self._system.output_names,
            )
        if objection:
            self._spare |= {s.point: s for s in first if not s.error}
        return objection

    def _repeat(self, points: list[Point]) -> list[Simulation]:
        """Simulate points for a check; a failure may be chance, so it is retried."""
        found: dict[Point, Simulation] = {}
        for _ in range(2):
            todo = [p for p in points if p not in found or found[p].error]
            found |= {simulation.point: simulation for simulation in self._run(todo)}
            self.n_checks += len(todo)
        return [found[point] for point in points]

    def _reuse_failures(self, points: Sequence[Point]) -> None:
        """Among points that failed twice in one way, try one; skip the rest if so."""
        groups: dict[str, list[list[Simulation]]] = {}
        for point in points if self.store.series else ():
            failures = self.store.list_failures(point)
            kinds = [classify_failure(failure) for failure in failures[-2:]]
            if len(kinds) == 2 and len({*kinds}) == 1 and self._holds(failures[-1]):
                groups.setdefault(kinds[0], []).append(failures)

        # Each run tries the point that was tried least, so that all get their turn.
        trials = {kind: min(group, key=len)[0].point for kind, group in groups.items()}
        self._simulate(list(trials.values()))
        known = self.store.known
        for kind, point in trials.items():
            if known[point].error and classify_failure(known[point]) == kind:
                for *_, last in groups[kind]:
                    known.setdefault(last.point, last)

    def _holds(self, failure: Simulation) -> bool:
        """Tell whether a failure is not that of another timeout than today's."""
        is_timeout = failure.error.startswith("Timed out")
        return not is_timeout or failure.error == describe_timeout(self._timeout)

    def _simulate(self, points: list[Point]) -> None:
        """Simulate points, and store each result as soon as it comes."""
        for point in self._spare.keys() & points:
            self.store.add(self._spare.pop(point))
        if not (points := self._list_unknown(points)):
            return
        if self.show_progress:
            plural = "s" * (len(points) > 1)
            LOGGER.info("Running %s simulation%s", f"{len(points):,}", plural)
        bar = create_bar(len(points), is_shown=self.show_progress)
        with bar, closing(self._run(points)) as simulations:
            for simulation in simulations:
                self.store.add(simulation)
                bar.update()

    def _run(self, points: list[Point]) -> Generator[Simulation, None, None]:
        """Yield the simulation of each point as it ends."""
        system = self._system
        replies = self._pool.map(system.task, points, self.n_processes, self._timeout)
        with closing(replies):
            for position, (value, error, log, folder) in replies:
                outputs, digests = value or ({}, {})
                if digests:
                    self.store.journal.add_digests(digests)
                error = error or system.find_bad_output(outputs)
                yield Simulation(points[position], outputs, error, log, folder)

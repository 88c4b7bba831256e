"""The runs of single disciplines inside an optimiser, stored as simulations are.

An optimiser that is started again asks for the same points in the same order, so the
stored answers take it to where it was stopped without running anything.
"""

from __future__ import annotations

from contextlib import closing
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.simulation.journal import Point, Simulation
from gemseo_clustering.study.simulation.reuse import (
    choose_check_points,
    find_difference,
)
from gemseo_clustering.study.simulation.store import Series, Store
from gemseo_clustering.study.simulation.subject import Subject
from gemseo_clustering.study.simulation.tasks import Call, CallTask
from gemseo_clustering.study.simulation.workers.protocol import Reply

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.simulator import Simulator

_SUBFOLDER = "runs"

_FREE_NUMBERS = 300
_NUMBERS_BY_SECOND = 10_000
"""A run is stored if it has at most the first, and the second for each second it took.

A quick discipline with large arrays would otherwise fill the disk.
"""


class Caller:
    """What runs one discipline at a time in the workers, or finds the run stored."""

    def __init__(
        self, loaded: Sequence[LoadedDiscipline], simulator: Simulator
    ) -> None:
        """Prepare the runs of some disciplines, from the folder of the study."""
        self._loaded, self._simulator = loaded, simulator
        self._task = CallTask.create(loaded)
        self._computed = {n for i in loaded for n in i.discipline.io.output_grammar}
        self._stores: dict[str, Store] = {}
        """The store of each kind of call."""
        self._digests: dict[str, str | None] = {}
        """The files that the runs have read, which a worker tells only once."""

    def call(self, calls: Sequence[Call]) -> list[Reply]:
        """Return the reply to each of some calls, which differ only by their values."""
        if (store := self._find_store(calls[0])) is None:
            return [reply for _, reply in sorted(self._run(calls))]
        points = [_to_point(call) for call in calls]
        for series in store.series:
            is_asked = any(
                p in series.successes for p in points if p not in store.known
            )
            if is_asked and not series.objection:
                series.objection = self._check(series, calls[0])
                if not series.objection:
                    store.trust(series)

        replies = {
            position: Reply(_decode(store.known[point].outputs, calls[0]))
            for position, point in enumerate(points)
            if point in store.known
        }
        unknown, start = [p for p in range(len(calls)) if p not in replies], monotonic()
        for place, reply in self._run([calls[position] for position in unknown]):
            replies[position := unknown[place]] = reply
            room = _FREE_NUMBERS + _NUMBERS_BY_SECOND * (monotonic() - start)
            arrays = _to_arrays(reply, calls[position])
            size = len(points[position]) + sum(a.size for a in arrays.values())
            if arrays and size <= room:
                outputs = {name: array.tolist() for name, array in arrays.items()}
                store.journal.add(Simulation(points[position], outputs))
        return [replies[position] for position in range(len(calls))]

    def _run(self, calls: Sequence[Call]) -> Iterator[tuple[int, Reply]]:
        """Yield each reply as it comes, with the position of its call."""
        if not calls:
            return
        with closing(self._simulator.map(self._task, calls)) as replies:
            for position, reply in replies:
                value, digests = reply.value or (None, {})
                self._digests |= digests
                for store in self._stores.values() if digests else ():
                    store.journal.add_digests(digests)
                yield position, reply._replace(value=value)

    def _find_store(self, call: Call) -> Store | None:
        """Return the store of the calls like one, unless numbers do not describe it."""
        numeric = _select_numbers(call.inputs)
        # Another discipline may give the same file name for another content.
        if not self._computed.isdisjoint(call.inputs.keys() - numeric.keys()):
            return None
        if any(map(np.iscomplexobj, call.inputs.values())):
            return None
        layout = [(name, a.shape, a.dtype.kind) for name, a in numeric.items()]
        traits = {"the call": [layout, call.input_names, call.output_names]}
        if (key := repr([call.position, traits])) not in self._stores:
            subject = Subject([self._loaded[call.position]], numeric, traits)
            self._stores[key] = self._simulator.open_store(subject, _SUBFOLDER)
            self._stores[key].journal.add_digests(self._digests)
        return self._stores[key]

    def _check(self, series: Series, like: Call) -> str:
        """Run a little of a series again, and say why it is stale if it is."""
        stored = {p: _flatten(p, s.outputs) for p, s in series.successes.items()}
        points = choose_check_points([*stored.values()])
        names = [*stored[points[0]].outputs]

        def repeat() -> list[Simulation]:
            replies = sorted(self._run([_to_call(point, like) for point in points]))
            found = (_flatten(points[p], _to_arrays(r, like)) for p, r in replies)
            return [
                s if s.outputs.keys() == {*names} else s._replace(error="it failed")
                for s in found
            ]

        return find_difference(stored, repeat(), repeat, names)


def _select_numbers(values: dict[str, Any]) -> dict[str, np.ndarray]:
    """Return the values that are real numbers or arrays of them, sorted by name."""
    types = int, float, np.number, np.ndarray
    arrays = {n: np.asarray(v) for n, v in values.items() if isinstance(v, types)}
    return {n: arrays[n] for n in sorted(arrays) if arrays[n].dtype.kind in "fiub"}


def _to_point(call: Call) -> Point:
    arrays = _select_numbers(call.inputs).values()
    return tuple(number for array in arrays for number in array.ravel().tolist())


def _to_call(point: Point, like: Call) -> Call:
    """Return the call that is like another, but at some point."""
    inputs, numbers = like.inputs.copy(), iter(point)
    for name, array in _select_numbers(inputs).items():
        value = np.fromiter(numbers, array.dtype, array.size).reshape(array.shape)
        inputs[name] = value if array.ndim else value.item()
    return like._replace(inputs=inputs)


def _to_arrays(reply: Reply, call: Call) -> dict[str, np.ndarray]:
    """Return the outputs or the blocks of a reply, or none unless all are finite."""
    values = reply.value or {}
    if values and call.input_names:
        values = {
            f"d {output} / d {name}": values.get(output, {}).get(name)
            for output in call.output_names
            for name in call.input_names
        }
    arrays = _select_numbers(values)
    is_finite = all(np.isfinite(array).all() for array in arrays.values())
    return arrays if is_finite and len(arrays) == len(values) else {}


def _decode(outputs: dict[str, Any], call: Call) -> dict[str, Any]:
    """Return the value of a reply, from the nested lists that were stored."""
    values = {n: np.array(v) if isinstance(v, list) else v for n, v in outputs.items()}
    if not call.input_names:
        return values
    return {
        output: {name: values[f"d {output} / d {name}"] for name in call.input_names}
        for output in call.output_names
    }


def _flatten(point: Point, outputs: dict[str, Any]) -> Simulation:
    return Simulation(point, {n: np.ravel(v).tolist() for n, v in outputs.items()})

"""Disciplines that a scenario executes in the workers."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.core.discipline import Discipline

from gemseo_clustering.gemseo_internals import has_default_differences
from gemseo_clustering.study.samples import (
    Variables,
    join_variables,
    split_jacobian,
    split_variables,
)
from gemseo_clustering.study.simulation.caller import Caller
from gemseo_clustering.study.simulation.differences import FiniteDifferences
from gemseo_clustering.study.simulation.journal import format_failure
from gemseo_clustering.study.simulation.simulator import SimulationError
from gemseo_clustering.study.simulation.tasks import Call

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from gemseo.algos.design_space import DesignSpace

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.simulator import Simulator


class RemoteDiscipline(Discipline):
    """A proxy for a discipline, which raises if that one crashes or times out."""

    # The discipline itself validates its data.
    validate_input_data = validate_output_data = False

    n_calls = 0
    """The number of times that the discipline was run, or found in the store."""

    def __init__(
        self,
        original: Discipline,
        caller: Caller,
        position: int,
        space: DesignSpace,
        step: float | None,
    ) -> None:
        """Create a proxy.

        Args:
            original: The discipline.
            caller: What runs it.
            position: Its position among the disciplines of the caller.
            space: The types and the bounds of the design variables.
            step: The step of finite differences as a share of the ranges, if it is set.
        """
        super().__init__(original.name)
        self._caller, self._position = caller, position
        self._space = space
        self._integers = {name for name in space if space.get_type(name) == "integer"}
        self._is_approximated = has_default_differences(original)
        self._differences: dict[tuple[str, ...], FiniteDifferences]
        self._differences = defaultdict(lambda: FiniteDifferences(step))
        copy_grammars(original, self)

    def evaluate(self, inputs: Variables, data: Mapping[str, Any] = {}) -> Variables:
        """Return the numeric outputs at several points, with NaN where it fails.

        Args:
            inputs: The inputs that vary, each shaped (points, components).
            data: The other inputs, if not the default ones.
        """
        convert = self.io.input_grammar.data_converter.convert_array_to_value
        points = [
            {name: convert(name, row) for name, row in zip(inputs, rows, strict=True)}
            for rows in zip(*inputs.values(), strict=True)
        ]
        calls = [self._create_call({**data, **point}) for point in points]
        replies = [reply.value for reply in self._caller.call(calls)]
        grammar, outputs = self.io.output_grammar, {}
        for name in filter(grammar.data_converter.is_numeric, grammar):
            rows = [np.ravel(r[name]).real if r else np.nan for r in replies]
            outputs[name] = np.vstack(np.broadcast_arrays(*rows)).astype(float)
        return outputs

    def _create_call(self, inputs: Mapping[str, Any], *names: list[str]) -> Call:
        self.n_calls += 1
        # GEMSEO hands an integer variable over as a float.
        integers = {
            name: np.rint(value).astype(int) if np.ndim(value) else round(value)
            for name, value in inputs.items()
            if name in self._integers
        }
        return Call(self._position, {**inputs, **integers}, *names)

    def _call(self, call: Call) -> dict[str, Any]:
        (reply,) = self._caller.call([call])
        if reply.error:
            raise SimulationError(format_failure(*reply[1:]))
        return reply.value

    def _run(self, input_data: Any) -> dict[str, Any]:
        call = self._create_call(self.io.get_input_data())
        outputs = self._call(call)
        return {name: outputs[name] for name in self.io.output_grammar}

    def _compute_jacobian(
        self, input_names: Iterable[str] = (), output_names: Iterable[str] = ()
    ) -> None:
        data = self.io.get_input_data()
        input_names, output_names = sorted(input_names), sorted(output_names)
        if not self._is_approximated:
            call = self._create_call(data, input_names, output_names)
            self.jac = self._call(call)
            return

        inputs = {name: np.ravel(data[name]).real for name in input_names}
        outputs = {name: np.ravel(self.io.data[name]).real for name in output_names}

        def simulate(points: Array) -> Array:
            results = self.evaluate(split_variables(points, inputs), data)
            return np.hstack(
                [
                    np.broadcast_to(results[name], (len(points), len(value)))
                    for name, value in outputs.items()
                ]
            )

        lower, upper = np.hstack([self._find_bounds(*item) for item in inputs.items()])
        jacobian = self._differences[*input_names].differentiate(
            simulate, join_variables(inputs), join_variables(outputs), (lower, upper)
        )
        if np.isnan(jacobian).any():
            raise SimulationError(f"{self.name} fails on both sides of a point")
        self.jac = split_jacobian(jacobian, outputs, inputs)

    def _find_bounds(self, name: str, value: Array) -> Array:
        """Return the bounds of a finite difference, which leaves integers alone."""
        space = self._space
        if name in self._integers:
            return np.array([value, value])
        if name in space:
            return np.array([space.get_lower_bound(name), space.get_upper_bound(name)])
        return np.full((2, len(value)), [[-np.inf], [np.inf]])


def copy_grammars(source: Discipline, target: Discipline) -> None:
    """Give a discipline the inputs, the outputs and the states of another."""
    target.io.input_grammar = source.io.input_grammar.copy()
    target.io.output_grammar = source.io.output_grammar.copy()
    target.io.residual_to_state_variable = source.io.residual_to_state_variable
    target.io.state_equations_are_solved = source.io.state_equations_are_solved


def create_remote_disciplines(
    loaded: Sequence[LoadedDiscipline],
    simulator: Simulator,
    space: DesignSpace,
    step: float | None,
) -> list[RemoteDiscipline]:
    """Return a proxy for each discipline, from the folder of the study."""
    if not loaded:
        return []
    caller = Caller(loaded, simulator)
    return [
        RemoteDiscipline(item.discipline, caller, position, space, step)
        for position, item in enumerate(loaded)
    ]

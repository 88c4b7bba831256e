"""Disciplines that a scenario executes in the workers."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemseo.core.discipline import Discipline

from gemseo_clustering.gemseo_internals import get_jacobian_approximation
from gemseo_clustering.study.simulation.tasks import Call, CallTask

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.simulator import Simulator


class RemoteDiscipline(Discipline):
    """A stand-in for a discipline, which raises if that one crashes or times out."""

    # The discipline itself validates its data.
    validate_input_data = validate_output_data = False

    def __init__(
        self, original: Discipline, simulator: Simulator, task: CallTask, position: int
    ) -> None:
        super().__init__(original.name)
        self._simulator, self._task, self._position = simulator, task, position
        self.io.input_grammar = original.io.input_grammar.copy()
        self.io.output_grammar = original.io.output_grammar.copy()
        self.io.residual_to_state_variable = original.io.residual_to_state_variable
        self.io.state_equations_are_solved = original.io.state_equations_are_solved
        if approximation := get_jacobian_approximation(original):
            # Each step is then one simulation, with its own timeout.
            self.set_jacobian_approximation(*approximation)

    def _run(self, input_data: Any) -> dict[str, Any]:
        call = Call(self._position, self.io.get_input_data())
        return self._simulator.call(self._task, call)

    def _compute_jacobian(
        self, input_names: Iterable[str] = (), output_names: Iterable[str] = ()
    ) -> None:
        inputs = self.io.get_input_data()
        call = Call(self._position, inputs, [*input_names], [*output_names])
        self.jac = self._simulator.call(self._task, call)


def create_remote_disciplines(
    loaded: Sequence[LoadedDiscipline], simulator: Simulator
) -> list[RemoteDiscipline]:
    """Return a stand-in for each discipline, from the folder of the study."""
    if not loaded:
        return []
    sections = [item.section for item in loaded]
    task = CallTask(Path.cwd(), sections, loaded[0].default_inputs)
    return [
        RemoteDiscipline(item.discipline, simulator, task, position)
        for position, item in enumerate(loaded)
    ]

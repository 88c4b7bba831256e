"""Disciplines as one function of a point, with their couplings solved."""

from __future__ import annotations

from math import isfinite
from typing import TYPE_CHECKING

from gemseo_clustering.study.errors import check_names
from gemseo_clustering.study.simulation.couplings import find_mdas
from gemseo_clustering.study.simulation.disciplines import check_inputs
from gemseo_clustering.study.simulation.subject import Subject
from gemseo_clustering.study.simulation.tasks import (
    InputSlice,
    PointTask,
    create_process,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo.algos.design_space import DesignSpace

    from gemseo_clustering.study.config.sections import Choice
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.journal import Outputs, Simulation


class System(Subject):
    """What a :class:`.Simulator` simulates; creating it checks it and runs nothing."""

    output_names: list[str]
    """The outputs that must be finite for a simulation to succeed."""

    task: PointTask
    """What the workers need to simulate it."""

    def __init__(
        self,
        loaded: Sequence[LoadedDiscipline],
        space: DesignSpace,
        mda: Choice,
        output_names: Sequence[str] = (),
    ) -> None:
        """Check a system, from the folder of the study.

        Args:
            loaded: The disciplines.
            space: The variables of a point, in order. Those that the disciplines
                compute or do not read are ignored.
            mda: How to solve the couplings.
            output_names: The outputs that matter; by default, all the numeric ones.
        """
        disciplines = [item.discipline for item in loaded]
        process = create_process(disciplines, mda)
        computed = {name for d in disciplines for name in d.io.output_grammar}
        inputs = [
            InputSlice(name, slice(i.start, i.stop), space.get_type(name) == "integer")
            for name, i in space.names_to_indices.items()
            if name in process.io.input_grammar and name not in computed
        ]
        check_inputs([process], (name for name, _, _ in inputs))
        numeric_names = [
            name
            for discipline in disciplines
            for name in discipline.io.output_grammar
            if discipline.io.output_grammar.data_converter.is_numeric(name)
        ]
        check_names(output_names, numeric_names, "output", "output_names")

        variables = [
            [(name, size, space.get_type(name))]
            for name, size in space.variable_sizes.items()
        ]
        traits = {"the design variables": variables, "the MDA": [mda.model_dump()]}
        super().__init__(loaded, space, traits)
        self.numeric_names = numeric_names
        self.output_names = list(output_names or numeric_names)
        self.is_coupled = any(find_mdas(process)) or bool(
            mda.settings.get("mdachain_parallelize_tasks")
        )
        self.task = PointTask.create(loaded, mda, inputs, numeric_names)

    def find_bad_output(self, outputs: Outputs) -> str:
        """Say which output makes a simulation a failure, if one does."""
        for name in self.output_names:
            values = outputs.get(name)
            if not values or not all(map(isfinite, values)):
                return f"{name} is not finite" if values else f"{name} is empty"
        return ""

    def judge(self, simulation: Simulation) -> Simulation:
        """Judge a simulation anew: other outputs may have mattered when it ran."""
        if not simulation.outputs:
            return simulation
        error = self.find_bad_output(simulation.outputs)
        is_same = error == simulation.error
        return simulation if is_same else simulation._replace(error=error)

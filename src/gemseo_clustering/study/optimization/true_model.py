"""The study's true disciplines, and every design at which they were simulated."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.goal import Evaluation

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.samples import Variables
    from gemseo_clustering.study.simulation.journal import Simulation
    from gemseo_clustering.study.simulation.simulator import Simulator
    from gemseo_clustering.study.simulation.system import System


class TrueModel:
    """What verifies a design, through the workers and the store."""

    evaluations: list[Evaluation]
    """The samples that are simulations of this model, then the new simulations."""

    n_reused = 0
    """The number of the new simulations that an earlier run had paid for."""

    def __init__(
        self,
        simulator: Simulator,
        system: System,
        box: Box,
        markers: dict[str, Array],
    ) -> None:
        """Start with no evaluation.

        Args:
            simulator: What runs the simulations.
            system: The disciplines.
            box: The variables of the system.
            markers: The values of some outputs that stand for a failure.
        """
        self.simulator, self.system, self.box = simulator, system, box
        self._markers = markers
        self._sizes: dict[str, int] = {}
        self.evaluations = []

    def adopt(self, samples: Variables, rows: Array) -> list[Evaluation]:
        """Take some successes of a DOE as evaluations."""
        samples_by_row = (
            {n: value[row] for n, value in samples.items()} for row in rows
        )
        return [
            self._add(self.box.join(values), values, "") for values in samples_by_row
        ]

    def simulate(self, points: Sequence[Array]) -> list[Evaluation]:
        """Simulate some designs at once."""
        if not points:
            return []
        return [*map(self._read, self.simulator.simulate(self.system, points))]

    def _read(self, simulation: Simulation) -> Evaluation:
        self.n_reused += simulation.is_reused
        outputs = {name: np.array(value) for name, value in simulation.outputs.items()}
        reason = simulation.reason if simulation.error else ""
        return self._add(np.array(simulation.point), outputs, reason)

    def _add(self, point: Array, outputs: Variables, error: str) -> Evaluation:
        error = error or self._find_bad_output(outputs)
        values = self.box.split(point) | ({} if error else outputs)
        self.evaluations.append(Evaluation(point, values, error))
        return self.evaluations[-1]

    def _find_bad_output(self, outputs: Variables) -> str:
        for name, markers in self._markers.items():
            for marker in np.intersect1d(outputs.get(name, ()), markers):
                return f"{name} is {marker:g}, which marks a failure"
        for name in self.system.output_names:
            if self._sizes.setdefault(name, len(outputs[name])) != len(outputs[name]):
                return f"{name} has another size than elsewhere"
        return ""

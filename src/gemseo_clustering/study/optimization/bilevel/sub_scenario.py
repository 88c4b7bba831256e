"""A sub-scenario, which is solved as a study solves any scenario."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gemseo.scenarios.mdo_scenario import MDOScenario

from gemseo_clustering.study.optimization.functions import Functions
from gemseo_clustering.study.optimization.scenario import ScenarioBuilder
from gemseo_clustering.study.optimization.search import Search, SeveralCostsError
from gemseo_clustering.study.simulation.simulator import SimulationError

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from gemseo.core.discipline import Discipline


class SubScenario(MDOScenario):
    """A scenario whose search is scaled, and goes on past failures and integers."""

    builder: ScenarioBuilder
    search: Search

    def execute(self, *args: Any, **settings: Any) -> None:
        """Optimise, and leave all at the optimum, where GEMSEO's adapter reads it."""
        problem, builder = self.formulation.optimization_problem, self.builder
        # The inputs from the system level have changed, so nothing is remembered.
        functions = Functions(self, builder)
        try:
            best = self.search.redirect(functions, builder.goal).run({})
        except SeveralCostsError:
            name = builder.goal.objective_name
            text = f"{name} is the objective of a sub-scenario, and must be one number"
            raise SimulationError(text) from None
        if best is None:
            raise SimulationError(functions.error)
        problem.design_space.set_current_value(best.design)
        problem.database.clear()
        problem.database.store(best.design, {})
        for function in (problem.objective, *problem.constraints):
            function.evaluate(best.design)


class SubScenarioBuilder(ScenarioBuilder):
    """The builder of one sub-scenario."""

    scenario_class = SubScenario

    def create_solvable(
        self, disciplines: Sequence[Discipline], margin_names: Iterable[str]
    ) -> SubScenario:
        """Create a sub-scenario with its search."""
        scenario = self.create(disciplines, margin_names, may_simulate=False)
        scenario.builder = self
        scenario.search = Search(self, disciplines, is_rough=True)
        return scenario

"""The one place where a study's scenario becomes a GEMSEO scenario."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING, Any

from gemseo.algos.opt.factory import OptimizationLibraryFactory
from gemseo.scenarios.mdo_scenario import MDOScenario

from gemseo_clustering.gemseo_internals import check_optimizer
from gemseo_clustering.study.config.algorithm_names import check_choice
from gemseo_clustering.study.config.sections import Choice
from gemseo_clustering.study.errors import (
    StudyError,
    check_name,
    check_names,
    error_context,
)
from gemseo_clustering.study.optimization.goal import Goal
from gemseo_clustering.study.simulation.couplings import (
    complete_mda_settings,
    enforce_convergence,
)
from gemseo_clustering.study.simulation.disciplines import check_inputs

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from gemseo.algos.design_space import DesignSpace
    from gemseo.core.discipline import Discipline

    from gemseo_clustering.study.config.sections import ScenarioSection

CONSTRAINT_PREFIX = "constraint_"
"""What tells the user's constraints from the others, in the names of the functions."""

_SIMULATIONS_BY_VARIABLE = 15
"""The default budget of a refinement."""


class ScenarioBuilder:
    """A checked section, from which scenarios on any disciplines are created."""

    scenario_class = MDOScenario

    optimizer_settings: dict[str, Any]
    """The settings of the optimiser, as GEMSEO takes them."""

    def __init__(self, section: ScenarioSection, space: DesignSpace) -> None:
        flags, n_objectives = section.maximize_objective, len(section.objective_names)
        if isinstance(flags, list) and len(flags) != n_objectives:
            text = f"Give one value, or one for each objective_name ({n_objectives})."
            raise StudyError(text, "maximize_objective")
        self.section, self.space, self.goal = section, space, Goal(section)
        with error_context("formulation"):
            self._formulation = check_choice("formulation", section.formulation)
            is_bilevel = section.formulation.name.startswith("BiLevel")
            if is_bilevel != bool(section.sub_scenarios):
                raise StudyError("BiLevel and sub_scenarios go together: give both.")
        with error_context("optimizer"):
            self.optimizer_settings = check_choice("optimizer", section.optimizer)

    @property
    def mda(self) -> Choice:
        """How the true model solves its couplings at a design."""
        return Choice(
            name=self._formulation.get("main_mda_name", "MDAChain"),
            settings=self._formulation.get("main_mda_settings", {}),
        )

    @property
    def output_names(self) -> list[str]:
        """The outputs that the scenario and its sub-scenarios read."""
        names = (sub.objective_name for sub in self.section.sub_scenarios)
        return list(dict.fromkeys([*self.goal.output_names, *names]))

    def find_budget(self, n_variables: int) -> int:
        """Return the number of simulations that a refinement may take."""
        budget = self.section.refinement.max_simulations
        return _SIMULATIONS_BY_VARIABLE * n_variables if budget is None else budget

    def check(self, disciplines: Sequence[Discipline]) -> None:
        """Check the scenario on some disciplines, without running them."""
        section = self.section
        outputs = [name for d in disciplines for name in d.io.output_grammar]
        for name in {name for name in outputs if outputs.count(name) > 1}:
            raise StudyError(
                f"{name!r} is computed twice. If a surrogate stands in for a "
                "discipline, name that one under the surrogate's key 'discipline'."
            )
        if isinstance(section.objective_name, list):
            check_names(section.objective_name, outputs, "output", "objective_name")
        check_name(self.goal.objective_name, outputs, "output", "objective_name")
        for position, constraint in enumerate(section.constraints):
            key = ("constraints", position, "output_name")
            check_name(constraint.output_name, outputs, "output", *key)
        check_inputs(disciplines, [*self.space, *outputs])
        with error_context("formulation"):
            scenario = self.create(disciplines, may_simulate=False)
        with error_context("optimizer"):
            library = OptimizationLibraryFactory().create(section.optimizer.name)
            check_optimizer(library, scenario.formulation.optimization_problem)

    def create(
        self,
        disciplines: Sequence[Discipline],
        margin_names: Iterable[str] = (),
        may_simulate: bool = True,
    ) -> MDOScenario:
        """Create a scenario in which a failure or an unsolved coupling raises.

        Args:
            disciplines: The disciplines, true or not.
            margin_names: More outputs that must be at most 0.
            may_simulate: Whether IDF may start at equilibrium, if the study asks.
        """
        section = self.section
        settings = _complete_settings(section.formulation.name, self._formulation)
        if not may_simulate:
            settings.pop("start_at_equilibrium", None)
        scenario = self.scenario_class(
            disciplines,
            self.goal.objective_name,
            deepcopy(self.space),
            maximize_objective=self.goal.sign < 0,
            formulation_name=section.formulation.name,
            **settings,
        )
        # GEMSEO has one direction for all objectives and, under IDF, one discipline.
        for name in self.goal.objective_names[1:]:
            scenario.add_observable(name)
        for position, constraint in enumerate(section.constraints):
            # An output may be bounded on both sides, and is stored under this name.
            name = f"{CONSTRAINT_PREFIX}{position}_{constraint.output_name}"
            scenario.add_constraint(constraint_name=name, **constraint.model_dump())
        for name in margin_names:
            scenario.add_constraint(name, constraint_type="ineq")
        for process in scenario.formulation.get_top_level_disciplines():
            enforce_convergence(process)
        return scenario


def _complete_settings(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Keep a formulation off GEMSEO's threads, which hide a discipline's failure."""
    settings = settings.copy()
    if name == "MDF" or name.startswith("BiLevel"):
        key = "main_mda_settings"
        settings[key] = complete_mda_settings(dict(settings.get(key, {})))
    elif name == "IDF":
        key = "mda_chain_settings_for_start_at_equilibrium"
        mda_settings = complete_mda_settings(dict(settings.get(key, {})))
        settings |= {key: mda_settings | {"n_processes": 1}, "n_processes": 1}
    return settings

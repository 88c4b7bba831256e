"""The optimisation step of a study."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.opt.factory import OptimizationLibraryFactory
from gemseo.algos.optimization_result import OptimizationResult
from gemseo.disciplines.surrogate import SurrogateDiscipline
from gemseo.scenarios.mdo_scenario import MDOScenario
from gemseo.utils.discipline import DummyDiscipline

from gemseo_clustering.gemseo_internals import check_optimizer
from gemseo_clustering.study.config.algorithm_names import check_choice, find_seed
from gemseo_clustering.study.config.sections import Choice
from gemseo_clustering.study.errors import (
    StudyError,
    check_name,
    describe_exception,
    error_context,
)
from gemseo_clustering.study.output.figures import plot_history
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.progress import LOGGER, create_bar
from gemseo_clustering.study.samples import TableColumns, add_columns, to_columns
from gemseo_clustering.study.simulation.couplings import (
    complete_mda_settings,
    enforce_convergence,
)
from gemseo_clustering.study.simulation.disciplines import (
    check_inputs,
    set_defaults,
)
from gemseo_clustering.study.simulation.remote_discipline import (
    create_remote_disciplines,
)
from gemseo_clustering.study.simulation.system import System
from gemseo_clustering.study.steps.verification import verify

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo.algos.design_space import DesignSpace
    from gemseo.algos.optimization_problem import OptimizationProblem
    from gemseo.core.discipline import Discipline
    from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor

    from gemseo_clustering.study.config.sections import ScenarioSection
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.simulator import Simulator
    from gemseo_clustering.study.steps.surrogate import SurrogateStep


class OptimizationStep:
    """A scenario to solve; creating the step checks it, with dummy surrogates."""

    def __init__(
        self,
        section: ScenarioSection,
        loaded: Sequence[LoadedDiscipline],
        surrogates: Sequence[SurrogateStep],
        space: DesignSpace | None,
    ) -> None:
        if space is None:
            raise StudyError("A scenario needs the study's design_space.")
        self._section, self._space = section, space
        self._loaded, self._surrogates = loaded, surrogates
        with error_context("formulation"):
            self._formulation = check_choice("formulation", section.formulation)
            if section.formulation.name.startswith("BiLevel"):
                raise StudyError("A study has no sub-scenarios, which this needs.")
        with error_context("optimizer"):
            self._optimizer = check_choice("optimizer", section.optimizer)

        disciplines = self._substitute(
            [item.discipline for item in loaded],
            [
                DummyDiscipline(s.name, s.input_names, s.output_names)
                for s in surrogates
            ],
        )
        self._check_variables(disciplines)
        with error_context("formulation"):
            # Starting at equilibrium would simulate.
            settings = self._formulation.copy()
            settings.pop("start_at_equilibrium", None)
            scenario = self._create_scenario(disciplines, settings)
        problem = scenario.formulation.optimization_problem
        with error_context("optimizer"):
            library = OptimizationLibraryFactory().create(section.optimizer.name)
            check_optimizer(library, problem)
        if library.ALGORITHM_INFOS[section.optimizer.name].require_gradient:
            # An objective in thousands beside constraints in hundredths stalls SLSQP.
            self._optimizer.setdefault("scaling_threshold", 1.0)

        self._true_system = None
        if surrogates and all(surrogate.replaced for surrogate in surrogates):
            mda = Choice(
                name=settings.get("main_mda_name", "MDAChain"),
                settings=settings.get("main_mda_settings", {}),
            )
            names = [section.objective_name]
            names += [constraint.output_name for constraint in section.constraints]
            space = problem.design_space
            self._true_system = System(loaded, space, mda, list(dict.fromkeys(names)))

    def run(self, models: Sequence[BaseRegressor], simulator: Simulator) -> StepResult:
        """Optimise, given the fitted model of each surrogate."""
        section = self._section
        LOGGER.info(
            "Optimising %s with %s", section.objective_name, section.optimizer.name
        )
        stand_ins = [
            SurrogateDiscipline(model, disc_name=surrogate.name)
            for surrogate, model in zip(self._surrogates, models, strict=True)
        ]
        for discipline in stand_ins:
            set_defaults(discipline, self._space.get_current_value(as_dict=True))
        remote = create_remote_disciplines(self._loaded, simulator)
        disciplines = self._substitute(remote, stand_ins)
        scenario = self._create_scenario(disciplines, self._formulation)
        for process in scenario.formulation.get_top_level_disciplines():
            enforce_convergence(process)
        completed, message = self._execute(scenario)

        problem = scenario.formulation.optimization_problem
        optimum = problem.optimum
        design = problem.design_space.convert_array_to_dict(optimum.design.real)
        sign = -1 if section.maximize_objective else 1
        objective = sign * _to_float(optimum.objective)
        history = _tabulate_history(problem, sign)
        summary = {
            "formulation": section.formulation.name,
            "optimizer": section.optimizer.name,
            "settings": self._optimizer,
            "seed": find_seed(self._optimizer),
            "completed": completed,
            "message": message,
            "n_iterations": len(problem.database),
            "objective_name": section.objective_name,
            "objective": objective,
            "feasible": bool(optimum.is_feasible),
            "design": {name: value.tolist() for name, value in design.items()},
            "true": self._true_system
            and verify(simulator, self._true_system, section, problem, objective),
        }
        figure = plot_history(history, section.objective_name)
        return StepResult(summary, {"history": history}, {}, {"History": figure})

    def _substitute(
        self, disciplines: Sequence[Discipline], stand_ins: Sequence[Discipline]
    ) -> list[Discipline]:
        """List the disciplines, with the surrogates in their places."""
        pairs = list(zip(self._surrogates, stand_ins, strict=True))
        places = {id(surrogate.replaced): stand_in for surrogate, stand_in in pairs}
        return [
            *map(places.get, map(id, self._loaded), disciplines),
            *(stand_in for surrogate, stand_in in pairs if surrogate.replaced is None),
        ]

    def _check_variables(self, disciplines: Sequence[Discipline]) -> None:
        """Check that every variable of the scenario comes from one place."""
        section = self._section
        outputs = [name for d in disciplines for name in d.io.output_grammar]
        for name in {name for name in outputs if outputs.count(name) > 1}:
            raise StudyError(
                f"{name!r} is computed twice. If a surrogate stands in for a "
                "discipline, name that one under the surrogate's key 'discipline'."
            )
        check_name(section.objective_name, outputs, "output", "objective_name")
        for position, constraint in enumerate(section.constraints):
            key = ("constraints", position, "output_name")
            check_name(constraint.output_name, outputs, "output", *key)
        check_inputs(disciplines, [*self._space, *outputs])

        inputs = {name for d in disciplines for name in d.io.input_grammar}
        for surrogate in self._surrogates:
            if surrogate.replaced is None:
                continue
            io = surrogate.replaced.discipline.io
            ignored = {*io.input_grammar} & {*self._space, *outputs}
            ignored -= {*surrogate.input_names}
            if ignored and not surrogate.has_chosen_inputs:
                raise StudyError(
                    f"The surrogate of {surrogate.name} would ignore {min(ignored)!r}, "
                    "which varies here: sample it, or list the surrogate's input_names."
                )
            if lost := {*io.output_grammar} & inputs - {*outputs}:
                raise StudyError(
                    f"The surrogate of {surrogate.name} does not give {min(lost)!r}, "
                    "which another discipline reads: add it to the output_names."
                )

    def _create_scenario(
        self, disciplines: Sequence[Discipline], settings: dict[str, Any]
    ) -> MDOScenario:
        section = self._section
        scenario = MDOScenario(
            disciplines,
            section.objective_name,
            deepcopy(self._space),
            maximize_objective=section.maximize_objective,
            formulation_name=section.formulation.name,
            **_complete_formulation_settings(section.formulation.name, settings),
        )
        for position, constraint in enumerate(section.constraints):
            # An output may be bounded on both sides, and is stored under this name.
            name = f"constraint_{position}_{constraint.output_name}"
            scenario.add_constraint(constraint_name=name, **constraint.model_dump())
        scenario.set_differentiation_method(section.differentiation_method)
        return scenario

    def _execute(self, scenario: MDOScenario) -> tuple[bool, str]:
        """Optimise, and say whether the optimiser ended by itself, and why."""
        problem = scenario.formulation.optimization_problem
        # Without an earlier solution, GEMSEO cannot report on scaled functions.
        problem.solution = OptimizationResult(n_obj_call=0)
        settings = {"enable_progress_bar": False} | self._optimizer
        with create_bar(settings.get("max_iter")) as bar:
            problem.add_listener(lambda _: bar.update(), at_each_iteration=True)
            try:
                scenario.execute(algo_name=self._section.optimizer.name, **settings)
                message = str(scenario.optimization_result.message or "")
            except (Exception, SystemExit) as error:
                message = f"Stopped by {describe_exception(error)}"

        values = [row.get(problem.objective.name) for row in problem.database.values()]
        if any(np.size(value) > 1 for value in values):
            raise StudyError("The objective must be one number.", "objective_name")
        if not any(value is not None and np.isfinite(value) for value in values):
            raise StudyError(f"No design could be evaluated. {message}")
        return scenario.optimization_result is not None, message


def _complete_formulation_settings(
    name: str, settings: dict[str, Any]
) -> dict[str, Any]:
    """Keep a formulation off GEMSEO's threads, which hide a discipline's failure."""
    settings = settings.copy()
    if name == "MDF":
        key = "main_mda_settings"
        settings[key] = complete_mda_settings(dict(settings.get(key, {})))
    elif name == "IDF":
        key = "mda_chain_settings_for_start_at_equilibrium"
        mda_settings = complete_mda_settings(dict(settings.get(key, {})))
        settings |= {key: mda_settings | {"n_processes": 1}, "n_processes": 1}
    return settings


def _to_float(value: Any) -> float:
    return np.asarray(value).real.item()


def _tabulate_history(problem: OptimizationProblem, sign: int) -> TableColumns:
    """Return the design, the objective and the worst violation at each iteration."""
    objective_name = problem.objective.name
    points, objectives, violations = [], [], []
    for point, values in problem.database.items():
        points.append(point.unwrap().real)
        objectives.append(sign * _to_float(values.get(objective_name, np.nan)))
        excesses = [0.0]
        for constraint in problem.constraints:
            value = np.real(values.get(constraint.name, np.nan))
            excesses.append(np.max(abs(value) if constraint.f_type == "eq" else value))
        violations.append(np.max(excesses))
    design = {
        name: np.array(points)[:, places]
        for name, places in problem.design_space.names_to_indices.items()
    }
    columns = {
        "iteration": np.arange(1, len(points) + 1),
        "objective": np.array(objectives),
        "violation": np.array(violations),
    }
    return add_columns(to_columns(design), columns)

"""The algorithms of a trade study, from the one optimiser that a scenario names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.opt.factory import OptimizationLibraryFactory

from gemseo_clustering.study.config.algorithm_names import (
    FACTORIES,
    check_choice,
    check_installed,
)
from gemseo_clustering.study.config.sections import Choice
from gemseo_clustering.study.errors import StudyError, error_context
from gemseo_clustering.study.optimization.bilevel.builder import BiLevelBuilder
from gemseo_clustering.study.optimization.scenario import ScenarioBuilder

if TYPE_CHECKING:
    from collections.abc import Mapping

    from gemseo.algos.design_space import DesignSpace

    from gemseo_clustering.study.config.sections import ScenarioSection

MNBI = "MNBI"

_SOLVER = "SLSQP"
_SOLVER_SETTINGS = {"max_iter": 100, "ftol_abs": 1e-9}
"""The defaults of a sub-problem, whose cost spans about 1."""


class TradePlan:
    """How a scenario is solved if it has several objectives, and if it has one.

    A vector objective shows itself only when it is computed, so any optimiser must
    serve in both cases. One for a single objective solves the sub-problems of MNBI.
    """

    algorithm: str
    """The name of the multi-objective algorithm."""

    settings: dict[str, Any]
    """Its settings, as GEMSEO takes them."""

    builder: ScenarioBuilder
    """The builder whose optimiser solves the sub-problems."""

    first_builder: ScenarioBuilder
    """The builder for as long as the objective may be one number."""

    def __init__(
        self,
        section: ScenarioSection,
        space: DesignSpace,
        outputs: Mapping[str, set[str]],
    ) -> None:
        """Check a section, given the outputs of each discipline and surrogate."""
        choice, n_objectives = section.optimizer, len(section.objective_names)
        is_mnbi = choice.name == MNBI
        if is_mnbi:
            settings = {"sub_optim_algo": _SOLVER} | choice.settings
            choice = Choice(name=MNBI, settings=settings)
        with error_context("optimizer"):
            self.algorithm, self.settings = (
                choice.name,
                check_choice("optimizer", choice),
            )
            solver = choice
            if is_mnbi:
                solver = _read_mnbi(self.settings, n_objectives)
            elif _finds_fronts(choice.name):
                _check_bounds(choice.name, space)
                solver = Choice(name=_SOLVER)
            else:
                self.algorithm, self.settings = MNBI, {}
                if not _describe(choice.name).handle_inequality_constraints:
                    if n_objectives > 1:
                        raise StudyError(_refuse_solver(choice.name))
                    solver = Choice(name=_SOLVER)

        def create_builder(optimizer: Choice) -> ScenarioBuilder:
            copy = section.model_copy(update={"optimizer": optimizer})
            if section.sub_scenarios:
                return BiLevelBuilder(copy, space, outputs)
            return ScenarioBuilder(copy, space)

        self.first_builder = create_builder(solver if is_mnbi else choice)
        settings = _SOLVER_SETTINGS | solver.settings
        self.builder = create_builder(Choice(name=solver.name, settings=settings))


def _describe(name: str) -> Any:
    return OptimizationLibraryFactory().create(name).ALGORITHM_INFOS[name]


def _finds_fronts(name: str) -> bool:
    # MultiStart only claims to, for the sake of the optimiser that it restarts.
    return _describe(name).handle_multiobjective and name != "MultiStart"


def _refuse_solver(name: str) -> str:
    return (
        f"{name} cannot solve the sub-problems of a Pareto front, which have one "
        "objective and inequality constraints. Use SLSQP or COBYQA."
    )


def _read_mnbi(settings: dict[str, Any], n_objectives: int) -> Choice:
    """Check the settings of MNBI, and return the optimiser of its sub-problems."""
    name = settings["sub_optim_algo"]
    if _finds_fronts(name) or not _describe(name).handle_inequality_constraints:
        raise StudyError(_refuse_solver(name), "settings", "sub_optim_algo")
    if settings.get("n_sub_optim", np.inf) <= max(n_objectives, 2):
        text = "The front needs more points than there are objectives."
        raise StudyError(text, "settings", "n_sub_optim")
    if doe := settings.get("doe_algo"):
        with error_context("settings"):
            check_installed(
                doe, FACTORIES["DOE algorithm"](), "DOE algorithm", "doe_algo"
            )
    for key in ("custom_anchor_points", "custom_phi_betas"):
        if key in settings:
            text = "A study finds the whole front: bound an objective by a constraint."
            raise StudyError(text, "settings", key)
    nested = dict(settings.get("sub_optim_algo_settings", {}))
    if limit := settings.get("sub_optim_max_iter"):
        nested["max_iter"] = limit
    return Choice(name=name, settings=nested)


def _check_bounds(algorithm: str, space: DesignSpace) -> None:
    """Refuse a space in which an evolutionary algorithm cannot draw its population."""
    for name in space:
        if np.isinf([space.get_lower_bound(name), space.get_upper_bound(name)]).any():
            raise StudyError(f"{algorithm} needs both bounds of {name!r}.")

"""The builder of a scenario that has sub-scenarios."""

from __future__ import annotations

from copy import copy, deepcopy
from typing import TYPE_CHECKING

from gemseo.algos.opt.factory import OptimizationLibraryFactory

from gemseo_clustering.study.config.sections import ProblemSection, ScenarioSection
from gemseo_clustering.study.errors import (
    StudyError,
    check_names,
    error_context,
)
from gemseo_clustering.study.optimization.bilevel.sub_scenario import SubScenarioBuilder
from gemseo_clustering.study.optimization.scenario import ScenarioBuilder
from gemseo_clustering.study.progress import silence

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from gemseo.algos.design_space import DesignSpace
    from gemseo.core.discipline import Discipline
    from gemseo.scenarios.mdo_scenario import MDOScenario

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.config.sections import Constraint
    from gemseo_clustering.study.optimization.box import Box

_FIXED_SETTINGS = {
    # The builder hands the constraints down itself, to the goals of the sub-scenarios.
    "apply_cstr_tosub_scenarios": False,
    # GEMSEO's threads hide a failure, and its processes would not find the workers.
    "parallel_scenarios": False,
    "keep_opt_history": False,
    "save_opt_history": False,
}


class BiLevelBuilder(ScenarioBuilder):
    """A checked section with sub-scenarios, whose constraints all bind the result."""

    def __init__(
        self,
        section: ScenarioSection,
        space: DesignSpace,
        outputs: Mapping[str, set[str]],
    ) -> None:
        """Check a section.

        Args:
            section: The scenario.
            space: The variables of the system and of the sub-scenarios.
            outputs: The outputs of each discipline and surrogate, by name.
        """
        subs = section.sub_scenarios
        constraints = _merge(section.constraints, *(sub.constraints for sub in subs))
        super().__init__(section.model_copy(update={"constraints": constraints}), space)
        self._own_section = section
        self._hands_down = self._formulation.get("apply_cstr_tosub_scenarios", True)
        self._formulation |= _FIXED_SETTINGS
        self._outputs: list[set[str]] = []
        self._builders: list[SubScenarioBuilder] = []
        for position, sub in enumerate(subs):
            with error_context("sub_scenarios", position):
                check_names(sub.disciplines, outputs, "discipline", "disciplines")
                self._outputs.append(
                    set().union(*map(outputs.__getitem__, sub.disciplines))
                )
                self._builders.append(self._create_builder(position))

    def check(self, disciplines: Sequence[Discipline]) -> None:
        """Check the sub-scenarios and then the system, without running anything."""
        section = self.section
        for position, sub in enumerate(section.sub_scenarios):
            with error_context("sub_scenarios", position):
                own = self._select(disciplines, position)
                inputs = {name for d in own for name in d.io.input_grammar}
                kind = "input of these disciplines"
                check_names(sub.design_variables, inputs, kind, "design_variables")
                self._builders[position].check(own)

        shared = {name for d in disciplines for name in d.io.input_grammar}
        shared.difference_update(*(d.io.output_grammar for d in disciplines))
        shared.difference_update(*(s.design_variables for s in section.sub_scenarios))
        if shared.isdisjoint(self.space):
            text = "These take every design variable, and leave none to the system."
            raise StudyError(text, "sub_scenarios")
        name = section.optimizer.name
        description = OptimizationLibraryFactory().create(name).ALGORITHM_INFOS[name]
        if description.require_gradient and section.differentiation_method == "user":
            text = "Sub-scenarios give no derivatives: use finite_differences."
            raise StudyError(text, "differentiation_method")
        super().check(disciplines)

    def create(
        self,
        disciplines: Sequence[Discipline],
        margin_names: Iterable[str] = (),
        may_simulate: bool = True,
    ) -> MDOScenario:
        """Create the system scenario, with its sub-scenarios."""
        margin_names, scenarios, taken = [*margin_names], [], []
        for position, builder in enumerate(self._builders):
            taken += (own := self._select(disciplines, position))
            margins = [n for d in own for n in margin_names if n in d.io.output_grammar]
            scenarios.append(builder.create_solvable(own, margins))
        others = [discipline for discipline in disciplines if discipline not in taken]
        # GEMSEO would warn of each coupling that it takes out of the design space.
        with silence():
            return super().create([*scenarios, *others], margin_names, may_simulate)

    def restrict(self, box: Box, start: Array) -> BiLevelBuilder:
        """Return the builder in which every level has other bounds and starts."""
        builder = copy(self)
        builder.space = space = deepcopy(self.space)
        lower, upper = box.split(box.lower), box.split(box.upper)
        for name, value in box.split(start).items():
            space.set_current_variable(name, value)
            space.set_lower_bound(name, lower[name])
            space.set_upper_bound(name, upper[name])
        builder._builders = [*map(builder._create_builder, range(len(self._builders)))]
        return builder

    def _create_builder(self, position: int) -> SubScenarioBuilder:
        *earlier, sub = self.section.sub_scenarios[: position + 1]
        if sub.optimizer.name == "MNBI":
            raise StudyError("A sub-scenario has one objective.", "optimizer")
        names = sub.design_variables
        check_names(names, self.space, "design variable", "design_variables")
        for place, name in enumerate(names):
            if any(name in other.design_variables for other in earlier):
                text = f"{name!r} already belongs to another sub-scenario."
                raise StudyError(text, "design_variables", place)
        handed = [
            constraint
            for constraint in self._own_section.constraints
            if self._hands_down and constraint.output_name in self._outputs[position]
        ]
        fields = {name: getattr(sub, name) for name in ProblemSection.model_fields}
        fields["constraints"] = _merge(sub.constraints, handed)
        section = ScenarioSection(
            **fields,
            objective_name=sub.objective_name,
            maximize_objective=sub.maximize_objective,
        )
        return SubScenarioBuilder(section, deepcopy(self.space).filter(names))

    def _select(
        self, disciplines: Sequence[Discipline], position: int
    ) -> list[Discipline]:
        """Keep the disciplines of a sub-scenario, or whatever stands in for them."""
        outputs = self._outputs[position]
        return [d for d in disciplines if not outputs.isdisjoint(d.io.output_grammar)]


def _merge(first: list[Constraint], *others: list[Constraint]) -> list[Constraint]:
    """Add new constraints to some, which keep their positions for the errors."""
    merged = [*first]
    for constraints in others:
        merged += [c for c in constraints if c not in merged]
    return merged

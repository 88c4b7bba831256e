"""The optimisation step of a study."""

from __future__ import annotations

from contextlib import suppress
from copy import deepcopy
from typing import TYPE_CHECKING

from gemseo.utils.discipline import DummyDiscipline

from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.errors import StudyError, error_context
from gemseo_clustering.study.optimization.assembly import (
    D,
    find_needed_names,
    hide_outputs,
    keep_needed,
)
from gemseo_clustering.study.optimization.bilevel.optimizer import BiLevelOptimizer
from gemseo_clustering.study.optimization.box import Box
from gemseo_clustering.study.optimization.optimizer import Optimizer, describe_scenario
from gemseo_clustering.study.optimization.paid_samples import adopt_samples
from gemseo_clustering.study.optimization.pareto.plan import TradePlan
from gemseo_clustering.study.optimization.pareto.trade_study import TradeStudy
from gemseo_clustering.study.optimization.search import SeveralCostsError
from gemseo_clustering.study.optimization.true_model import TrueModel
from gemseo_clustering.study.optimization.verdict import Verdict
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.progress import LOGGER
from gemseo_clustering.study.simulation.disciplines import find_discipline
from gemseo_clustering.study.simulation.remote_discipline import (
    copy_grammars,
    create_remote_disciplines,
)
from gemseo_clustering.study.simulation.system import System

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo.algos.design_space import DesignSpace
    from gemseo.core.discipline import Discipline

    from gemseo_clustering.study.config.sections import ScenarioSection
    from gemseo_clustering.study.samples import SampleTable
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
        outputs = {s.name: {*s.output_names} for s in surrogates}
        outputs |= {item.name: {*item.discipline.io.output_grammar} for item in loaded}
        for position, sub in enumerate(section.sub_scenarios):
            with error_context("sub_scenarios", position, "disciplines"):
                for item in loaded:
                    if item.name in sub.disciplines:
                        # This refuses a name that several disciplines have.
                        find_discipline(loaded, item.name)
        self._trade = TradePlan(section, space, outputs)
        self._builder = builder = self._trade.first_builder
        self._loaded, self._surrogates = loaded, surrogates

        proxies = [_copy_interface(item.discipline) for item in loaded]
        dummies = [
            DummyDiscipline(s.name, s.input_names, s.output_names) for s in surrogates
        ]
        for dummy, surrogate in zip(dummies, surrogates, strict=True):
            dummy.io.input_grammar.defaults = surrogate.find_defaults(space)
        disciplines = [*self._leave_to_surrogates(proxies, dummies), *dummies]
        builder.check(disciplines)
        self._check_surrogate_inputs(disciplines)
        self._needed_names = find_needed_names(disciplines, builder.output_names)

        is_true = all(surrogate.replaced for surrogate in surrogates)
        if is_true:
            disciplines = [item.discipline for item in loaded]
        inputs = {name for d in disciplines for name in d.io.input_grammar}
        inputs.difference_update(*(d.io.output_grammar for d in disciplines))
        if inputs.isdisjoint(space):
            raise StudyError("The disciplines read none of the design variables.")
        design = deepcopy(space).filter([name for name in space if name in inputs])
        self._box, self._system = Box.from_space(design), None
        if is_true:
            self._system = System(loaded, design, builder.mda, builder.output_names)

    def run(self, samples: Sequence[SampleTable], simulator: Simulator) -> StepResult:
        """Optimise once the surrogates are fitted, given the samples of the study."""
        builder, section = self._builder, self._builder.section
        LOGGER.info("Optimising %s", enumerate_names(section.objective_names))
        surrogates = [
            step.create_surrogate(builder.space, self._needed_names)
            for step in self._surrogates
        ]
        remote = create_remote_disciplines(
            self._loaded, simulator, builder.space, section.differentiation_step
        )
        others = self._leave_to_surrogates(
            remote, [s.first_stand_in for s in surrogates]
        )
        markers = {name: v for s in surrogates for name, v in s.markers.items()}

        def create_true_model() -> TrueModel | None:
            if self._system is None:
                return None
            return TrueModel(simulator, self._system, self._box, markers)

        parts = self._box, surrogates, others
        kind = BiLevelOptimizer if section.sub_scenarios else Optimizer
        # The size of an output is known only once it has been computed.
        with suppress(SeveralCostsError):
            if len(section.objective_names) == 1:
                return kind(builder, *parts, create_true_model()).run(samples)
        return TradeStudy(self._trade, *parts, create_true_model()).run(samples)

    def judge_samples(
        self,
        tables: Sequence[SampleTable],
        simulator: Simulator,
        name: str,
        samples: SampleTable,
    ) -> StepResult:
        """Give the best sample, when failures leave too few for some surrogate.

        Args:
            tables: All the samples of the study.
            simulator: What runs the simulations.
            name: The surrogate that cannot be fitted.
            samples: Its samples.
        """
        section, evaluations = self._builder.section, []
        # A sample is neither a front nor the solution of sub-scenarios.
        if (
            self._system
            and len(section.objective_names) == 1
            and not section.sub_scenarios
        ):
            true_model = TrueModel(simulator, self._system, self._box, {})
            for table in tables:
                adopt_samples(true_model, table)
            evaluations = true_model.evaluations
        text = (
            f"{len(samples.errors):,} of the {len(samples):,} samples failed, which "
            f"leaves too few for the surrogate {name}, so nothing was optimised."
        )
        error = f"{text} The first: {samples.errors[min(samples.errors)]}"
        verdict = Verdict(self._builder.goal, self._box, evaluations)
        summary = verdict.summarize(True, None) | describe_scenario(self._builder)
        summary["warnings"] = [text] if evaluations else []
        summary["error"] = None if evaluations else error
        return StepResult(summary)

    def _list_hidden(self, item: LoadedDiscipline) -> list[str]:
        """List the outputs of a discipline that surrogates give."""
        return [
            n for s in self._surrogates if s.replaced is item for n in s.output_names
        ]

    def _leave_to_surrogates(
        self, proxies: Sequence[D], stand_ins: Sequence[Discipline]
    ) -> list[D]:
        """Keep the true disciplines, those with a surrogate only for what it lacks."""
        is_replaced = []
        for item, proxy in zip(self._loaded, proxies, strict=True):
            is_replaced.append(bool(names := self._list_hidden(item)))
            hide_outputs(proxy, names)
        kept = [p for p, flag in zip(proxies, is_replaced, strict=True) if not flag]
        read = (name for d in [*kept, *stand_ins] for name in d.io.input_grammar)
        needed = keep_needed(proxies, [*self._builder.output_names, *read])
        return [proxy for proxy in proxies if proxy in kept or proxy in needed]

    def _check_surrogate_inputs(self, disciplines: Sequence[Discipline]) -> None:
        """Refuse a surrogate that has not learnt the effect of a variable."""
        varying = {*self._builder.space}.union(
            *(d.io.output_grammar for d in disciplines)
        )
        for surrogate in self._surrogates:
            if surrogate.replaced is None or surrogate.has_chosen_inputs:
                continue
            inputs = {*surrogate.replaced.discipline.io.input_grammar}
            if ignored := inputs & varying - {*surrogate.input_names}:
                raise StudyError(
                    f"The surrogate of {surrogate.name} would ignore {min(ignored)!r}, "
                    "which varies here: sample it, or list the surrogate's input_names."
                )


def _copy_interface(discipline: Discipline) -> Discipline:
    """Return a discipline with the same variables, which computes nothing."""
    copy = DummyDiscipline(discipline.name)
    copy_grammars(discipline, copy)
    return copy

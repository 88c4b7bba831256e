"""From samples and surrogates to the best design that can be vouched for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from xxhash import xxh3_64

from gemseo_clustering.study.config.algorithm_names import find_seed
from gemseo_clustering.study.optimization.descent import EDGE
from gemseo_clustering.study.optimization.goal import Evaluation, list_successes
from gemseo_clustering.study.optimization.paid_samples import (
    adopt_samples,
    find_best_sample,
)
from gemseo_clustering.study.optimization.refinement.loop import Refinement
from gemseo_clustering.study.optimization.refinement.proposals import Kind, Proposal
from gemseo_clustering.study.optimization.surrogates.surrogate_model import (
    SurrogateModel,
)
from gemseo_clustering.study.optimization.verdict import Verdict
from gemseo_clustering.study.output.figures import plot_history, plot_refinement
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.progress import LOGGER, create_bar
from gemseo_clustering.study.samples import join_variables
from gemseo_clustering.study.simulation.store import FOLDER_NAME

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.scenario import ScenarioBuilder
    from gemseo_clustering.study.optimization.surrogates.screening import Part
    from gemseo_clustering.study.optimization.surrogates.surrogate import Surrogate
    from gemseo_clustering.study.optimization.true_model import TrueModel
    from gemseo_clustering.study.samples import SampleTable
    from gemseo_clustering.study.simulation.remote_discipline import RemoteDiscipline


def describe_scenario(builder: ScenarioBuilder) -> dict[str, Any]:
    """Return the keys of a scenario's summary as they are before any search."""
    section, settings = builder.section, builder.optimizer_settings
    return {
        "objective_name": builder.goal.objective_name,
        "maximize_objective": builder.goal.sign < 0,
        "formulation": section.formulation.name,
        "optimizer": section.optimizer.name,
        "settings": settings,
        "seed": find_seed(settings),
        "completed": False,
        "message": "",
        "n_iterations": 0,
        "n_failed": 0,
        "n_discipline_runs": {},
        "surrogate_optimum": None,
        "refinement": None,
    }


class Optimizer:
    """One run of a scenario: search, then verify or refine, then report."""

    refinement_class = Refinement

    def __init__(
        self,
        builder: ScenarioBuilder,
        box: Box,
        surrogates: Sequence[Surrogate],
        others: Sequence[RemoteDiscipline],
        true_model: TrueModel | None,
    ) -> None:
        """Prepare a run.

        Args:
            builder: What creates the scenarios.
            box: The design variables, without the couplings.
            surrogates: The fitted surrogates.
            others: The true disciplines beside them.
            true_model: What verifies a design, if every surrogate has a discipline.
        """
        self._builder, self._goal, self._box = builder, builder.goal, box
        self._surrogates, self._others = surrogates, others
        self._true_model = true_model
        self._disciplines: list[Part] = [
            *others,
            *(s.first_stand_in for s in surrogates),
        ]
        self._model = SurrogateModel(builder, self._disciplines, box)

    def run(self, tables: Sequence[SampleTable]) -> StepResult:
        """Return the result of the scenario, given the samples of the study."""
        goal, box, true_model = self._goal, self._box, self._true_model
        paid = [find_best_sample(goal, box, self._disciplines, t) for t in tables]
        outliers = []
        if true_model:
            outliers = [e for t in tables for e in adopt_samples(true_model, t)]
            paid = [*true_model.evaluations, *paid]
        sample = goal.find_best(filter(None, paid))
        optimum = self._search(sample)

        refinement = None
        if true_model and self._surrogates:
            refinement = self._refine(true_model, optimum, sample)
        elif true_model:
            self._verify(true_model, optimum, sample)
        simulated = true_model.evaluations if true_model else []
        verdict = Verdict(goal, box, simulated or [*filter(None, [optimum, sample])])
        result = self._report(verdict, bool(simulated), optimum, refinement)
        if any(verdict.best is outlier for outlier in outliers):
            result.summary["warnings"].append(
                "This design is a sample that a surrogate rejected as an outlier: "
                "check that its simulation is sound."
            )
        return result

    def _search(self, sample: Evaluation | None) -> Evaluation | None:
        """Optimise from the start of the study, and from better places if cheap."""
        box, search = self._box, self._model.search
        with create_bar(None) as bar:
            search.functions.on_evaluation = bar.update
            if self._surrogates:
                starts = [{}, sample.values] if sample else [{}]
                candidates = self._model.draw(box, np.random.default_rng(0))
                return self._model.optimize(starts, box, candidates)
            optimum = search.run({})
            if (
                sample
                and self._goal.find_best(filter(None, [optimum, sample])) is sample
            ):
                return search.run(sample.values) or optimum
            return optimum

    def _verify(
        self,
        true_model: TrueModel,
        optimum: Evaluation | None,
        sample: Evaluation | None,
    ) -> None:
        """Simulate the results of a search, with the couplings solved."""
        finalists = [optimum, sample]
        successes = list_successes(self._model.search.functions.history)
        if successes and successes[-1].inconsistency:
            finalists.append(successes[-1])
        known = {e.design.tobytes() for e in true_model.evaluations}
        designs = [self._box.join(e.values) for e in filter(None, finalists)]
        new = {d.tobytes(): d for d in designs if d.tobytes() not in known}
        true_model.simulate([*new.values()])

    def _refine(
        self,
        true_model: TrueModel,
        optimum: Evaluation | None,
        sample: Evaluation | None,
    ) -> Refinement:
        if budget := self._builder.find_budget(len(self._box.widths)):
            LOGGER.info("Refining the optimum with at most %s simulations", budget)
        pairs: list[tuple[Kind, Any]] = [("global", optimum), ("sample", sample)]
        first = [Proposal(k, self._box.join(e.values), e.values) for k, e in pairs if e]
        refinement = self.refinement_class(
            self._builder, true_model, self._surrogates, self._others, first
        )
        refinement.run(budget, self._find_path(true_model))
        return refinement

    def _find_path(self, true_model: TrueModel) -> Path:
        """Name the file of the proposals after all that they depend on."""
        system, box = true_model.system, self._box
        section = self._builder.section.model_dump(exclude={"refinement"})
        digest = xxh3_64(repr([system.fingerprint, section]).encode())
        digest.update(np.r_[box.lower, box.upper].tobytes())
        for surrogate in self._surrogates:
            digest.update(surrogate.signature.encode() + surrogate.inputs.tobytes())
            digest.update(join_variables(surrogate.outputs).tobytes())
        return system.folder / FOLDER_NAME / f"refinement_{digest.hexdigest()}.txt"

    def _report(
        self,
        verdict: Verdict,
        is_true: bool,
        optimum: Evaluation | None,
        refinement: Refinement | None,
    ) -> StepResult:
        search, best = self._model.search, verdict.best
        steps = refinement.steps if refinement else []
        predicted = None
        if best and self._surrogates:
            foreseen = (p.predicted for p, evaluation in steps if evaluation is best)
            predicted = next(foreseen, None) if is_true else best.values
            predicted = predicted or self._model.predict(best.design)
        failures = [e for e in search.functions.history if e.error]
        history = verdict.tabulate(search.functions.history, search.functions.box)
        result = StepResult(verdict.summarize(is_true, predicted), {"history": history})
        result.summary |= describe_scenario(self._builder) | {
            "warnings": self._list_warnings(best, refinement) if best else [],
            "error": None if best else verdict.error or search.functions.error,
            "completed": search.is_complete,
            "message": search.message,
            "n_iterations": len(search.functions.history),
            "n_failed": len(failures),
            "n_discipline_runs": {d.name: d.n_calls for d in self._others},
        }
        if optimum and self._surrogates:
            result.summary["surrogate_optimum"] = verdict.describe_design(
                optimum.values
            )
        if refinement:
            result.summary["refinement"] = verdict.describe_refinement(refinement)
        if steps:
            result.tables["refinement"] = verdict.tabulate_steps(steps)
            rows = result.summary["refinement"]["history"]
            result.figures["Refinement"] = plot_refinement(
                rows, self._goal.objective_name
            )
            for surrogate in self._surrogates:
                result.models[f"refined_{surrogate.name}"] = surrogate.fit_all()
        elif best:
            result.figures["History"] = plot_history(history, self._goal.objective_name)
        return result

    def _list_warnings(
        self, best: Evaluation, refinement: Refinement | None
    ) -> list[str]:
        """Say what a reader must know before acting on a design."""
        search, box = self._model.search, self._box
        warnings = [
            t for s in self._surrogates for t in s.list_extrapolations(best.values)
        ]
        simulated = self._true_model.evaluations if self._true_model else []
        near = [
            e.error
            for e in [*simulated, *search.functions.history]
            if e.error
            and box.measure_distances(box.join(e.values), box.join(best.values)) < EDGE
        ]
        if near:
            warnings.append(f"A simulation failed close to this design: {near[-1]}")
        if not (refinement and refinement.steps):
            if not (search.is_complete or near):
                warnings.append(
                    "A failure stopped the optimiser, so a better design may exist: "
                    + search.message
                )
        elif refinement.is_stuck:
            warnings.append(
                "The refinement ended before it converged, because the optimisation "
                "of the surrogates failed."
            )
        elif not refinement.has_converged:
            warnings.append(
                "The refinement spent its budget before it converged. A rerun with a "
                "larger scenario.refinement.max_simulations goes on from here."
            )
        return warnings

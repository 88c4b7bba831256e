"""A scenario with several objectives: its front, verified and sorted into families."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.config.algorithm_names import find_seed
from gemseo_clustering.study.optimization.paid_samples import adopt_samples
from gemseo_clustering.study.optimization.pareto.dominance import (
    find_nondominated,
    is_valid,
    keep_front,
)
from gemseo_clustering.study.optimization.pareto.families import MAX_FAMILIES, Families
from gemseo_clustering.study.optimization.pareto.front import Front
from gemseo_clustering.study.optimization.pareto.plan import MNBI
from gemseo_clustering.study.optimization.pareto.tracing import Tracer
from gemseo_clustering.study.optimization.pareto.verification import Verification
from gemseo_clustering.study.optimization.surrogates.surrogate_model import (
    SurrogateModel,
)
from gemseo_clustering.study.optimization.verdict import Verdict
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.progress import LOGGER, create_bar, silence

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.pareto.plan import TradePlan
    from gemseo_clustering.study.optimization.surrogates.stand_in import StandIn
    from gemseo_clustering.study.optimization.surrogates.surrogate import Surrogate
    from gemseo_clustering.study.optimization.true_model import TrueModel
    from gemseo_clustering.study.samples import SampleTable, Variables
    from gemseo_clustering.study.simulation.remote_discipline import RemoteDiscipline

_MAX_REFITS = 3
"""The number of times that a front is sought again, on better surrogates."""

_RESERVE = 2 * MAX_FAMILIES
"""The simulations that are kept to check and repair the next front."""

_N_HINTS = 20
"""The number of the good designs, simulated or screened, that a search is given."""


class TradeStudy:
    """One run of a scenario: trace the front, then verify or refine it, then report."""

    def __init__(
        self,
        plan: TradePlan,
        box: Box,
        surrogates: Sequence[Surrogate],
        others: Sequence[RemoteDiscipline],
        true_model: TrueModel | None,
    ) -> None:
        """Prepare a run, with the arguments of an :class:`.Optimizer`."""
        self._plan, self._builder, self._goal = plan, plan.builder, plan.builder.goal
        self._box, self._surrogates, self._others = box, surrogates, others
        self._true_model = true_model
        self._verification: Verification | None = None
        self._front: list[Evaluation] = []

    def run(self, tables: Sequence[SampleTable]) -> StepResult:
        """Return the result of the scenario, given the samples of the study."""
        true_model = self._true_model
        # A sample need not be what the sub-scenarios would choose.
        if true_model and not self._builder.section.sub_scenarios:
            for table in tables:
                adopt_samples(true_model, table)
        self._trace([s.first_stand_in for s in self._surrogates])

        points, is_verified = self._front, np.zeros(len(self._front), bool)
        if true_model and self._surrogates:
            points, is_verified = self._refine(true_model)
        elif true_model:
            # The other formulations leave the couplings unsolved or roughly solved.
            if self._builder.section.formulation.name != "MDF":
                results = true_model.simulate([*self._join(self._list_finalists())])
                points = keep_front(self._goal, results)
            is_verified = np.ones(len(points), bool)
        result = self._report(points, is_verified) if points else self._report_none()
        self._add_course(result)
        return result

    def _join(self, points: Sequence[Evaluation]) -> Array:
        return np.array([self._box.join(point.values) for point in points])

    def _list_finalists(self) -> list[Evaluation]:
        """Return the front or, if there is none, the design nearest to feasibility."""
        if self._front:
            return self._front
        return [*filter(None, [self._goal.find_best(self._tracer.functions.history)])]

    def _trace(self, stand_ins: Sequence[StandIn]) -> None:
        """Find the front and its families, with some surrogates in their places."""
        LOGGER.info("Tracing the Pareto front with %s", self._plan.algorithm)
        model = SurrogateModel(self._builder, [*self._others, *stand_ins], self._box)
        simulated = self._true_model.evaluations if self._true_model else []
        hints = _thin([e.values for e in keep_front(self._goal, simulated)])
        if stand_ins:
            hints += _thin(self._screen(model))
        self._tracer = Tracer(self._plan, model.search)
        # GEMSEO would warn of each trial point whose couplings do not converge.
        with create_bar(None) as bar, silence():
            model.search.functions.on_evaluation = bar.update
            self._front = self._tracer.run(hints)
        if self._front:
            self._families = Families(self._join(self._front), self._box)

    def _screen(self, model: SurrogateModel) -> list[Variables]:
        """Return the feasible designs that no other dominates, among many."""
        goal = self._goal
        designs = model.draw(self._box, np.random.default_rng(0))
        values = model.screen.predict(self._box.split(designs))
        if not values.keys() >= {*goal.output_names}:
            return []
        is_usable = (goal.compute_violations(values) <= goal.tolerances).all(axis=1)
        for value in values.values():
            is_usable &= np.isfinite(value).all(axis=1)
        rows = np.flatnonzero(is_usable)
        rows = rows[find_nondominated(goal.compute_costs(values)[rows])]
        return [{name: value[row] for name, value in values.items()} for row in rows]

    def _refine(self, true_model: TrueModel) -> tuple[list[Evaluation], Array]:
        """Check each front, and seek it again while the surrogates prove wrong."""
        verification = self._verification = Verification(
            self._builder, true_model, self._surrogates, self._others
        )
        for n_left in range(_MAX_REFITS, -1, -1):
            if self._front:
                verification.check(self._front, self._families)
                if verification.is_accurate(self._tracer.scale):
                    break
            else:
                verification.checks = verification.simulate(self._list_finalists())
            if not n_left or verification.room < _RESERVE:
                break
            verification.spread(self._front, (verification.room - _RESERVE) // 2)
            self._trace([s.fit_globally() for s in self._surrogates])
        if self._front:
            verification.repair(self._front, self._families, self._tracer.scale)
            return verification.amend(self._front, self._tracer.scale)
        if points := keep_front(self._goal, true_model.evaluations):
            self._families = Families(self._join(points), self._box)
        return points, np.ones(len(points), bool)

    def _report(self, points: list[Evaluation], is_verified: Array) -> StepResult:
        front = Front(self._goal, self._box, points, is_verified, self._families)
        result = front.report()
        result.summary["warnings"] = self._list_warnings(front.representatives)
        return result

    def _report_none(self) -> StepResult:
        """Report the design that is nearest to feasibility, as for one objective."""
        simulated = self._true_model.evaluations if self._true_model else []
        history = self._tracer.functions.history
        is_true = not self._surrogates or bool(simulated)
        evaluations = simulated or history
        if not self._surrogates and self._builder.section.formulation.name == "MDF":
            evaluations = [*simulated, *history]
        verdict = Verdict(self._goal, self._box, evaluations)
        name = self._goal.objective_name
        if verdict.best and len(verdict.best.values[name]) > 1:
            name += "[0]"
        summary: dict[str, Any] = verdict.summarize(is_true, None) | {
            "objective_name": name,
            "maximize_objective": self._goal.sign < 0,
            "error": None if verdict.best else verdict.error,
            "front": None,
            "warnings": [],
        }
        return StepResult(summary)

    def _add_course(self, result: StepResult) -> None:
        """Add how the front was sought and verified."""
        plan, tracer, section = self._plan, self._tracer, self._builder.section
        history = tracer.functions.history
        result.summary |= {
            "formulation": section.formulation.name,
            "optimizer": plan.algorithm,
            "sub_optimizer": section.optimizer.name if plan.algorithm == MNBI else None,
            "settings": plan.settings,
            "seed": find_seed(plan.settings),
            "completed": tracer.is_complete,
            "message": tracer.message,
            "n_iterations": len(history),
            "n_failed": sum(bool(evaluation.error) for evaluation in history),
            "n_discipline_runs": {d.name: d.n_calls for d in self._others},
            "surrogate_optimum": None,
            "refinement": None,
        }
        if not (verification := self._verification):
            return
        steps = verification.steps
        has_front = bool(self._front)
        result.summary["refinement"] = {
            "max_simulations": verification.max_simulations,
            "n_simulations": len(steps),
            "n_failed": sum(bool(evaluation.error) for _, evaluation in steps),
            "n_reused": verification.true_model.n_reused,
            "converged": has_front and verification.is_accurate(tracer.scale),
            "largest_error": verification.measure_error(tracer.scale)
            if has_front
            else None,
            "history": [
                {"simulation": number, "kind": p.kind, "error": e.error or None}
                for number, (p, e) in enumerate(steps, start=1)
            ],
        }
        if steps:
            verdict = Verdict(self._goal, self._box, [])
            result.tables["refinement"] = verdict.tabulate_steps(steps)
            for surrogate in self._surrogates:
                result.models[f"refined_{surrogate.name}"] = surrogate.fit_all()

    def _list_warnings(self, representatives: Sequence[Evaluation]) -> list[str]:
        """Say what a reader must know before acting on the front."""
        tracer, warnings = self._tracer, []
        if not tracer.is_complete:
            warnings.append(
                f"{self._plan.algorithm} stopped early, so the front may lack some "
                f"points: {tracer.message}"
            )
        for surrogate in self._surrogates:
            texts = (surrogate.list_extrapolations(e.values) for e in representatives)
            warnings += next(filter(None, texts), [])
        if not (verification := self._verification) or not verification.checks:
            return warnings
        checks = [result for _, result in verification.checks]
        if n_invalid := sum(not is_valid(self._goal, result) for result in checks):
            warnings.append(
                f"{n_invalid} of the {len(checks)} predicted points that were checked "
                "failed or broke a constraint. Those are left out, but a point that is "
                "not verified may do the same."
            )
        if not (self._front and verification.is_accurate(tracer.scale)):
            warnings.append(
                "The simulations did not bear the surrogates out, so trust only the "
                "verified points. More samples, or a larger "
                "scenario.refinement.max_simulations, would improve the front."
            )
        return warnings


def _thin(designs: list[Any]) -> list[Any]:
    """Keep a few designs of a sorted front, evenly and with both its ends."""
    rows = np.linspace(0, len(designs) - 1, min(len(designs), _N_HINTS))
    return [designs[round(row)] for row in rows]

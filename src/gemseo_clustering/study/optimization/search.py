"""The search for the best design: descents that go on past failures and integers."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from gemseo.algos.opt.factory import OptimizationLibraryFactory
from scipy.stats.qmc import Halton

from gemseo_clustering.study.errors import describe_exception
from gemseo_clustering.study.optimization.descent import EDGE, BlockedError, Descent
from gemseo_clustering.study.optimization.failures import Border, separate
from gemseo_clustering.study.optimization.functions import Functions
from gemseo_clustering.study.optimization.goal import Evaluation, Goal
from gemseo_clustering.study.progress import silence

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo.core.discipline import Discipline

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.scenario import ScenarioBuilder
    from gemseo_clustering.study.samples import Variables

_N_OTHER_STARTS = 10
"""The number of points that are tried when the start fails."""

_MAX_RESTARTS = 60
"""The number of descents along the edge of the failures."""

_ROUGH_MAX_ITER = 40
"""The limit of a rough descent; without derivatives, this many for each variable."""

_RESOLUTION = 1e-3
"""The relative move along that edge under which the search has converged."""

_PROBE = 0.05
"""The relative step of the points that show which way that edge runs."""

_N_NEIGHBOURS = 12
"""The number of evaluations that place the edge, for each variable and one more."""


class SeveralCostsError(Exception):
    """The objective has turned out to be a vector, which asks for a Pareto front."""


class Search:
    """The study's optimiser on some disciplines, true or not."""

    functions: Functions

    message = ""
    """Why the last descent ended."""

    is_complete = True
    """Whether the last descent ended by itself, rather than by a failure."""

    def __init__(
        self,
        builder: ScenarioBuilder,
        disciplines: Sequence[Discipline],
        margin_names: Sequence[str] = (),
        is_rough: bool = False,
    ) -> None:
        """Create the scenario.

        Args:
            builder: What creates it.
            disciplines: Its disciplines.
            margin_names: More outputs that must be at most 0.
            is_rough: Whether it is one of many short searches, from known couplings.
        """
        scenario = builder.create(disciplines, margin_names, not is_rough)
        self.functions = Functions(scenario, builder)
        self._goal, self._optimizer = builder.goal, builder.section.optimizer.name
        library = OptimizationLibraryFactory().create(self._optimizer)
        self._description = library.ALGORITHM_INFOS[self._optimizer]
        self._settings = builder.optimizer_settings
        if is_rough:
            size = (
                1
                if self._description.require_gradient
                else len(self.functions.box.widths)
            )
            self._settings = {"max_iter": _ROUGH_MAX_ITER * size} | self._settings

    def redirect(self, functions: Functions, goal: Goal) -> Search:
        """Return the same optimiser on other functions of the same variables."""
        search = copy(self)
        search.functions, search._goal = functions, goal
        return search

    # GEMSEO would warn of each descent that ends badly; the verdict judges the result.
    @silence()
    def run(self, start: Variables, box: Box | None = None) -> Evaluation | None:
        """Return the best evaluation that a start leads to, unless all fail.

        Args:
            start: The start; a variable that it lacks has its value in the study.
            box: The bounds, if not those of the study.
        """
        box = box or self.functions.box
        point = box.project(box.join(start))
        if self.functions.evaluate(point)[0].error:
            others = box.locate(Halton(len(point), seed=0).random(_N_OTHER_STARTS))
            works = (p for p in others if not self.functions.evaluate(p)[0].error)
            point = next(works, point)
        if self.functions.n_costs > 1:
            raise SeveralCostsError
        if self._description.handle_integer_variables:
            return self._descend(point, box)
        return self._search_integers(point, box)

    def _search_integers(self, point: Array, box: Box) -> Evaluation | None:
        """Move one integer at a time by shrinking strides, with a descent each time."""
        tried = set()

        def descend(point: Array) -> list[Evaluation]:
            if (key := point[box.is_integer].tobytes()) in tried:
                return []
            tried.add(key)
            lower, upper = np.where(box.is_integer, point, [box.lower, box.upper])
            best = self._descend(point, replace(box, lower=lower, upper=upper))
            return [best] if best else []

        found = descend(point)
        spans = np.minimum(box.upper - box.lower, box.widths)
        strides = np.ceil(spans / 4)
        while (best := self._goal.find_best(found)) and box.is_integer.any():
            moves = np.diag(strides)[box.is_integer]
            for neighbour in box.project(best.design + np.r_[moves, -moves]):
                found += descend(neighbour)
            if self._goal.find_best(found) is best:
                if (strides[box.is_integer] <= 1).all():
                    break
                strides = np.ceil(strides / 2)
        return best

    def _descend(self, point: Array, box: Box) -> Evaluation | None:
        """Descend and, if failures block the way, go on along their edge."""
        functions = self.functions
        first, n_earlier = functions.evaluate(point)[0], len(functions.history)
        if first.error:
            return None
        best, border, probed = first, None, None
        for _ in range(_MAX_RESTARTS):
            point, n_before = best.design, len(functions.history)
            self._run_optimizer(point, box, border)
            new = np.array([point, *(e.design for e in functions.history[n_before:])])
            is_blocked = border or not self.is_complete
            if is_blocked and box.measure_distances(new, point).max() < _RESOLUTION:
                if probed is not None and box.measure_distances(point, probed) < EDGE:
                    is_blocked = False
                else:
                    # Points along one path leave the direction of the edge unknown.
                    probed, moves = point, np.diag(_PROBE * box.widths)
                    for probe in box.project(point + np.r_[moves, -moves]):
                        functions.evaluate(probe)

            met = [first, *functions.history[n_earlier:]]
            best = self._goal.find_best(met, is_strict=True) or best
            if not is_blocked or len(met) >= self._settings.get("max_iter", np.inf):
                break
            designs = np.array([e.design for e in met])
            near = box.measure_distances(designs, best.design).argsort(kind="stable")
            near = near[: _N_NEIGHBOURS * (len(point) + 1)]
            border = separate(
                designs[near], np.array([bool(met[i].error) for i in near])
            )
            if not border:
                break
        return best

    def _run_optimizer(self, start: Array, box: Box, border: Border | None) -> None:
        try:
            descent = Descent(self.functions, self._optimizer, start, box, border)
            self.message, self.is_complete = descent.run(self._settings), True
        except BlockedError:
            self.message, self.is_complete = self.functions.error, False
        except Exception as error:
            self.message, self.is_complete = describe_exception(error), False

"""The front of some disciplines, true or not.

MNBI (Shukla, 2007) is a local method that takes its objectives as they come. So the
ends of the front are first sought from several starts, which also gives its scale, and
afterwards the pieces that MNBI has stepped over are filled in.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.database import Database
from scipy.spatial import KDTree
from scipy.stats.qmc import Halton

from gemseo_clustering.study.errors import describe_exception
from gemseo_clustering.study.optimization.descent import BlockedError
from gemseo_clustering.study.optimization.goal import list_successes
from gemseo_clustering.study.optimization.pareto.dominance import (
    dominates,
    find_gaps,
    is_valid,
    keep_front,
    stack_costs,
)
from gemseo_clustering.study.optimization.pareto.plan import MNBI
from gemseo_clustering.study.optimization.pareto.subproblem import (
    Scale,
    Subproblem,
    VectorDescent,
)

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.pareto.plan import TradePlan
    from gemseo_clustering.study.optimization.search import Search
    from gemseo_clustering.study.samples import Variables

    Attempt = tuple[Array, Array, Array]
    """The start, the weights and the caps of a sub-problem."""

    Hole = tuple[Array, list[Attempt]]
    """The scaled costs where a point may lack, and the sub-problems to find it."""

_N_STARTS = 4
"""The number of the starts from which each objective is optimised alone."""

_N_DRAWS = 32
"""The number of designs that are tried to find those starts, where many fail."""

_POINTS_BY_OBJECTIVE = 15
"""The default number of the sub-problems of MNBI."""

_DOE = "Halton"
"""What spreads them over three objectives; GEMSEO's default needs another package."""

_TIE_BREAK = 1e-4
"""The weight of the other scaled costs beside one, so that ties end on the front."""

_SAME = 1e-3
"""The difference in scaled cost that is not worth a point."""

_NO_CONFLICT = 1e-7
"""The range of a cost on the front, over that in the space, which is only noise."""

_GAP = 2.5
"""The distance between neighbours that is a gap, over that of an even front."""

_NUDGE = 0.05
"""The share of the way across a gap from which it is filled."""

_MAX_FILLS = 3
"""The most sub-problems that fill the front in, for each of those of MNBI."""


class Tracer:
    """One search for the front."""

    scale: Scale

    message = ""
    """Why the multi-objective algorithm ended."""

    is_complete = True
    """Whether it ended by itself, rather than by a failure or at its limit."""

    def __init__(self, plan: TradePlan, search: Search) -> None:
        self._plan, self._goal, self._search = plan, plan.builder.goal, search
        self.functions = search.functions
        self._solutions: list[Evaluation] = []

    def run(self, hints: Sequence[Variables]) -> list[Evaluation]:
        """Return the front in order of the costs, given some promising designs."""
        if not (starts := self._find_starts(hints)):
            return []
        costs = stack_costs(self._goal, list_successes(self.functions.history))
        spreads = np.ptp(costs, axis=0)
        self._spreads = np.where(spreads > 0, spreads, 1)
        self.scale = Scale(costs.min(axis=0), self._spreads)
        self._mixtures = np.eye(len(spreads)) + _TIE_BREAK
        if self._plan.algorithm != MNBI:
            self._run_algorithm(starts[0], self._plan.settings)
            front = keep_front(self._goal, self.functions.history)
            self._rescale(front)
            return front

        n_points = _POINTS_BY_OBJECTIVE * len(spreads)
        n_points = max(
            self._plan.settings.get("n_sub_optim", n_points), len(spreads) + 1
        )
        for weights, start in product(self._mixtures, starts):
            self._solve(start.design, weights)
        ends = self._find_ends(n_points)
        if len(self._select()) > 1:
            self._run_mnbi(ends[-1], n_points)
            self._fill(n_points)
        self._rescale(front := self._select())
        return front

    def _find_starts(self, hints: Sequence[Variables]) -> list[Evaluation]:
        """Evaluate the hints, and return the study's start with some far from it."""
        box, starts = self.functions.box, []
        for values in hints:
            self.functions.evaluate(box.project(box.join(values)))
        draws = box.locate(Halton(len(box.widths), seed=0).random(_N_DRAWS))
        for point in [box.project(box.join({})), *draws]:
            starts += list_successes([self.functions.evaluate(point)[0]])
            if len(starts) == _N_STARTS:
                break
        return starts or list_successes(self.functions.history)[:_N_STARTS]

    def _measure(self, evaluations: Sequence[Evaluation]) -> Array:
        """Return the scaled costs of some successes."""
        return self.scale.apply(stack_costs(self._goal, evaluations))

    def _rescale(self, front: Sequence[Evaluation]) -> None:
        if front:
            costs = stack_costs(self._goal, front)
            ranges = np.ptp(costs, axis=0)
            is_real = ranges > _NO_CONFLICT * self._spreads
            self.scale = Scale(
                costs.min(axis=0), np.where(is_real, ranges, self._spreads)
            )

    def _solve(self, start: Array, weights: Array, caps: Any = np.inf) -> Array:
        """Solve a sub-problem, and return its scaled costs: infinite if it has none."""
        subproblem = Subproblem(self.functions, self.scale, weights, caps)
        best = subproblem.solve(self._search, self._goal, start)
        if best is None or not is_valid(self._goal, best):
            return np.inf + weights
        self._solutions.append(best)
        return self._measure([best])[0]

    def _find_ends(self, n_points: int) -> list[Evaluation]:
        """Return the best design for each objective, after a look beyond those known.

        The designs of a front lie near a curve, so other pieces are likeliest on the
        lines through its ends.
        """
        box = self.functions.box

        def pick_ends() -> list[Evaluation]:
            self._rescale(keep_front(self._goal, self._solutions))
            if not (front := keep_front(self._goal, self.functions.history)):
                return []
            rows = (self._measure(front) @ self._mixtures).argmin(axis=0)
            return [front[row] for row in rows]

        pairs = [*combinations(pick_ends(), 2)]
        for first, second in pairs:
            if (length := box.measure_distances(first.design, second.design)) > _SAME:
                reach = max(1 / length - 1, 0)
                shares = np.linspace(-reach, 1 + reach, n_points // len(pairs))
                moves = np.outer(shares, second.design - first.design)
                for point in box.project(first.design + moves):
                    self.functions.evaluate(point)
        for weights, end in zip(self._mixtures, pick_ends(), strict=False):
            self._solve(end.design, weights)
        ends, self._solutions = pick_ends(), []
        for end in ends:
            self._solve(*self._pose_improvement(end))
        return ends

    def _run_mnbi(self, start: Evaluation, n_points: int) -> None:
        """Run MNBI, and keep the solutions of its sub-problems."""
        builder = self._plan.builder
        nested = builder.optimizer_settings | {"log_problem": False}
        nested.pop("enable_progress_bar", None)
        limit = nested.pop("max_iter")
        with TemporaryDirectory() as folder:
            # Only its debugging file tells those solutions from the other iterates.
            path = Path(folder, "solutions.h5")
            # Its tolerances would end it at three failures, which have one cost.
            defaults = dict.fromkeys(
                ["max_iter", "stop_crit_n_x"], 2 * n_points * limit
            )
            settings = defaults | {"doe_algo": _DOE} | self._plan.settings
            settings |= {
                "n_sub_optim": n_points,
                "sub_optim_algo": builder.section.optimizer.name,
                "sub_optim_algo_settings": nested,
                "sub_optim_max_iter": limit,
                "n_processes": 1,
                "debug": True,
                "debug_file_path": path,
            }
            descent = self._run_algorithm(start, settings)
            self.is_complete = path.exists()
            if self.is_complete:
                points = Database.from_hdf(path).get_x_vect_history()
                # Some are short of the front; the others cost little to confirm.
                for point in keep_front(
                    self._goal, map(descent.find_evaluation, points)
                ):
                    self._solve(*self._pose_improvement(point))

    def _run_algorithm(
        self, start: Evaluation, settings: dict[str, Any]
    ) -> VectorDescent:
        box, algorithm = self.functions.box, self._plan.algorithm
        caller, mixtures = algorithm, np.eye(len(self._mixtures))
        if algorithm == MNBI:
            caller, mixtures = self._plan.builder.section.optimizer.name, self._mixtures
            # The integers are left to the searches that fill the front in.
            lower, upper = np.where(
                box.is_integer, start.design, [box.lower, box.upper]
            )
            box = replace(box, lower=lower, upper=upper)
        subproblem = Subproblem(self.functions, self.scale, mixtures[0])
        names = algorithm, caller
        descent = VectorDescent(subproblem, mixtures, names, start.design, box)
        try:
            self.message = descent.run(settings)
        except BlockedError:
            self.message, self.is_complete = self.functions.error, False
        except Exception as error:
            self.message, self.is_complete = describe_exception(error), False
        return descent

    def _select(self) -> list[Evaluation]:
        """Return the distinct solutions that no evaluation clearly dominates."""
        if not (front := keep_front(self._goal, self._solutions)):
            return []
        rivals = self._measure(keep_front(self._goal, self.functions.history))
        costs = self._measure(front)
        mixtures = self._mixtures
        is_kept: Array = ~dominates(rivals @ mixtures, costs @ mixtures, _SAME).any(
            axis=0
        )
        for row in np.argsort(costs.sum(axis=1)):
            if is_kept[row]:
                is_kept &= abs(costs - costs[row]).max(axis=1) > _SAME
                is_kept[row] = True
        return [e for e, flag in zip(front, is_kept, strict=True) if flag] or front

    def _fill(self, n_points: int) -> None:
        """Solve sub-problems where the front may lack points, until none is left."""
        gap = _GAP * n_points ** (-1 / (len(self._mixtures) - 1))
        tried: list[Array] = []

        def is_new(hole: Hole) -> bool:
            return all(np.linalg.norm(hole[0] - place) > gap / 4 for place in tried)

        n_left = _MAX_FILLS * n_points
        while n_left > 0:
            if not (hole := next(filter(is_new, self._list_holes(gap)), None)):
                return
            tried.append(hole[0])
            for attempt in hole[1]:
                n_left -= 1
                # A true gap takes every attempt, which finds the ends of its pieces.
                if np.linalg.norm(self._solve(*attempt) - hole[0]) < gap / 4:
                    break

    def _list_holes(self, gap: float) -> Iterator[Hole]:
        """Yield the evaluations that are far from the front, then its gaps."""
        front, seeds = self._select(), keep_front(self._goal, self.functions.history)
        costs, seed_costs = self._measure(front), self._measure(seeds)
        distances = KDTree(costs).query(seed_costs)[0]
        for row in np.argsort(-distances)[: (distances > gap / 2).sum()]:
            yield seed_costs[row], [self._pose_improvement(seeds[row])]

        for rows in find_gaps(costs, gap):
            ends, (first, second) = (
                np.array([front[r].design for r in rows]),
                costs[rows],
            )
            # A cost is stationary at the end of a piece, and would show no way to go.
            starts = ends + _NUDGE * (ends[::-1] - ends)
            middle, attempts = (first + second) / 2, []
            for start, free in product(starts, np.argsort(second - first)[[0, -1]]):
                caps = middle.copy()
                caps[free] = np.inf
                attempts.append((start, self._mixtures[free], caps))
            yield middle, attempts

    def _pose_improvement(self, start: Evaluation) -> Attempt:
        """Return the sub-problem that lowers the costs of a design and raises none."""
        caps = self._measure([start])[0]
        return start.design, np.ones(len(caps)), caps

"""Predictions at many designs at once, and the gain that each of them promises."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from gemseo.core.coupling_structure import CouplingStructure
from scipy.special import log_expit, log_ndtr, ndtr

from gemseo_clustering.data.columns import LARGEST
from gemseo_clustering.study.optimization.surrogates.stand_in import StandIn
from gemseo_clustering.study.samples import Variables, join_variables
from gemseo_clustering.study.simulation.remote_discipline import RemoteDiscipline

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.goal import Goal

Part = StandIn | RemoteDiscipline
"""A discipline that can be evaluated at many points at once."""

_N_SWEEPS = 3
"""The Gauss-Seidel iterations on couplings, which suffice to compare designs."""

_N_CANDIDATES = 1000

_N_CALLS = 120
"""The runs of true disciplines that one prediction of the candidates may take."""

_TINY = 1e-300

_MAX_DEVIATIONS = 1e6


class Screen:
    """Some disciplines, true or not, as one function of many designs."""

    n_candidates: int
    """The number of designs that it can predict at little cost."""

    def __init__(self, disciplines: Sequence[Part]) -> None:
        stages = CouplingStructure(disciplines).sequence
        self._sequence = [
            discipline
            for stage in stages
            for group in stage
            for discipline in group * (_N_SWEEPS if len(group) > 1 else 1)
        ]
        stand_ins = [d for d in disciplines if isinstance(d, StandIn)]
        self.has_deviations = any(d.has_deviations for d in stand_ins)
        self.margin_names = [d.margin_name for d in stand_ins if d.margin_name]
        n_calls = sum(not isinstance(d, StandIn) for d in self._sequence)
        self.n_candidates = max(_N_CALLS // n_calls, 10) if n_calls else _N_CANDIDATES

    def predict(self, designs: Variables, n_deviations: float = 0) -> Variables:
        """Return all the variables, with NaN outputs where a discipline fails.

        Args:
            designs: The design variables, each shaped (points, components).
            n_deviations: The number of standard deviations that the surrogates add.
        """
        values = dict(designs)
        for discipline in self._sequence:
            inputs = {n: values[n] for n in discipline.io.input_grammar if n in values}
            if not inputs:
                continue
            works = abs(join_variables(inputs)).max(axis=1) < LARGEST
            inputs = {name: value[works] for name, value in inputs.items()}
            if not works.any():
                outputs = dict.fromkeys(discipline.io.output_grammar, np.empty((0, 1)))
            elif isinstance(discipline, StandIn):
                outputs = discipline.evaluate(inputs, n_deviations)
            else:
                outputs = discipline.evaluate(inputs)
            for name, value in outputs.items():
                values[name] = np.full((len(works), value.shape[1]), np.nan)
                values[name][works] = value
        return values

    def rate(self, goal: Goal, designs: Variables, best_cost: float | None) -> Array:
        """Return the logarithm of the gain in cost to expect from each design.

        It is the expected improvement (Jones, Schonlau and Welch, 1998) times the
        probabilities of being feasible and of not failing. With no feasible design
        to improve on, it is those probabilities alone.
        """
        means, below, above = (self.predict(designs, n) for n in (0, -1, 1))
        with np.errstate(all="ignore"):
            ratings = np.zeros(len(join_variables(designs)))
            for name in self.margin_names:
                ratings += log_expit(-means[name][:, 0])
            for constraint, excess in zip(
                goal.constraints, goal.compute_excesses(means), strict=True
            ):
                quantiles = (v[constraint.output_name] for v in (below, means, above))
                z = -np.sign(excess) * _count_deviations(constraint.value, *quantiles)
                ratings += log_ndtr(z.clip(-_MAX_DEVIATIONS)).sum(axis=1)
            if best_cost is not None:
                costs = goal.compute_cost(means)
                hopes = np.minimum(goal.compute_cost(below), goal.compute_cost(above))
                deviations = abs(costs - hopes) + _TINY
                z = (best_cost - costs) / deviations
                density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
                gains = (best_cost - costs) * ndtr(z) + deviations * density
                ratings += np.log(gains.clip(0))
        return np.where(np.isnan(ratings), -np.inf, ratings)


def _count_deviations(limit: float, below: Array, middle: Array, above: Array) -> Array:
    """Return the standard deviations from a prediction to a limit.

    The law is the shifted log-normal one that has three given quantiles, one deviation
    apart. A normal law would leave a fair chance to a ratio that is predicted at 100.
    """
    up, down = above - middle, middle - below
    normal, skew = (limit - middle) / (up + _TINY), np.log(up / down)
    skewed = np.log1p((normal * np.expm1(skew)).clip(-1)) / skew
    return abs(np.where(np.isfinite(skew) & (skew != 0), skewed, normal))

"""The study's disciplines with the surrogates in their places, and their optimum."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.search import Search
from gemseo_clustering.study.optimization.surrogates.screening import Part, Screen
from gemseo_clustering.study.samples import Variables

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.scenario import ScenarioBuilder


class SurrogateModel:
    """One fit of the surrogates, among the true disciplines that have none."""

    def __init__(
        self,
        builder: ScenarioBuilder,
        disciplines: Sequence[Part],
        box: Box,
        is_rough: bool = False,
    ) -> None:
        """Assemble a model.

        Args:
            builder: What creates its scenario.
            disciplines: Its disciplines.
            box: The design variables, without the couplings.
            is_rough: Whether its searches are short ones, from known couplings.
        """
        self._builder, self._disciplines = builder, disciplines
        self.box, self._is_rough = box, is_rough
        self.goal, self.screen = builder.goal, Screen(disciplines)

    @cached_property
    def search(self) -> Search:
        """The study's optimiser on this model."""
        names = self.screen.margin_names
        return Search(self._builder, self._disciplines, names, self._is_rough)

    def draw(self, box: Box, generator: np.random.Generator) -> Array:
        """Draw as many designs in a box as can be screened."""
        return box.locate(generator.random((self.screen.n_candidates, len(box.widths))))

    def predict(self, design: Array) -> Variables:
        """Predict the variables at one design."""
        values = self.screen.predict(self.box.split(design[None]))
        return {name: value[0] for name, value in values.items()}

    def rate(self, designs: Array, best_cost: float | None) -> Array:
        """Return the logarithm of the gain to expect from each of some designs."""
        return self.screen.rate(self.goal, self.box.split(designs), best_cost)

    def estimate_costs(self, designs: Array) -> Array:
        """Return the cost of each design and that less a deviation, in two rows."""
        variables = self.box.split(designs)
        costs = [
            self.goal.compute_cost(self.screen.predict(variables, n)) for n in (0, 1)
        ]
        return np.array([costs[0], costs[0] - abs(costs[1] - costs[0])])

    def add_couplings(self, box: Box) -> Box:
        """Return the box of the search, given that of the design variables."""
        full = self.search.functions.box
        lower, upper = (
            full.join(full.split(bound) | box.split(part))
            for bound, part in ((full.lower, box.lower), (full.upper, box.upper))
        )
        return replace(full, lower=lower, upper=upper)

    def optimize(
        self, starts: Sequence[Variables], box: Box, candidates: Array | None = None
    ) -> Evaluation | None:
        """Return the best design that the optimiser finds, unless all fail.

        Args:
            starts: Where to start from.
            box: The bounds of the design variables.
            candidates: Some designs, the best of which is one more start.
        """
        full = self.add_couplings(box)
        if candidates is not None:
            starts = [*starts, *self._pick(candidates)]
        found = [self.search.run(start, full) for start in starts]
        return self.goal.find_best(filter(None, found), is_strict=True)

    def _pick(self, candidates: Array) -> list[Variables]:
        """Return the variables at the best candidate, if any works."""
        values = self.screen.predict(self.box.split(candidates))
        margins = sum(values[name][:, 0].clip(0) for name in self.screen.margin_names)
        if (row := self.goal.find_best_row(values, margins)) is None:
            return []
        best = {name: value[row] for name, value in values.items()}
        return [
            {name: value for name, value in best.items() if np.isfinite(value).all()}
        ]

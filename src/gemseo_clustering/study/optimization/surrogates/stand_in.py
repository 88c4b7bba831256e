"""A fitted regressor as a discipline, with derivatives that can be trusted."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.core.discipline import Discipline
from gemseo.mlearning.regression.algos.base_random_process_regressor import (
    BaseRandomProcessRegressor,
)

from gemseo_clustering.study.samples import (
    Variables,
    join_variables,
    split_jacobian,
    split_variables,
)
from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.failures import Border
    from gemseo_clustering.study.optimization.surrogates.trend import Trends

_STEPS = 1e-5, 0.1
"""The relative steps of centred differences: the second is for a model with flats."""


class StandIn(Discipline):
    """A surrogate in a scenario."""

    default_grammar_type = Discipline.GrammarType.SIMPLE
    validate_input_data = validate_output_data = False

    margin_name: str
    """The output that is positive where the discipline should fail, if there is one."""

    def __init__(
        self,
        name: str,
        defaults: Variables,
        widths: Array,
        border: Border | None,
        model: BaseRegressor,
        trends: Trends | None = None,
    ) -> None:
        """Create a discipline.

        Args:
            name: Its name.
            defaults: The default value of each input, in the order of the border's.
            widths: The range of each component of the inputs.
            border: The border of the failures, if there is one.
            model: The fitted regressor.
            trends: What was taken out of its samples, if anything.
        """
        super().__init__(name)
        self._model, self._trends, self._defaults = model, trends, defaults
        self._widths, self._border = widths, border
        self._shifts: dict[str, Any] = dict.fromkeys(model.output_names, 0)
        self.margin_name = f"failure of {name}" if border else ""
        self.io.input_grammar.update_from_names(defaults)
        self.io.input_grammar.defaults = defaults
        self.io.output_grammar.update_from_names(
            filter(None, [*model.output_names, self.margin_name])
        )

    @property
    def has_deviations(self) -> bool:
        """Whether the regressor knows its own error."""
        return isinstance(self._model, BaseRandomProcessRegressor)

    def anchor(self, values: Variables) -> None:
        """Shift the predictions so that they are exact at a simulated point."""
        predicted = self.evaluate({n: v[None] for n, v in self._read(values).items()})
        for name, shift in self._shifts.items():
            self._shifts[name] = shift + predicted[name][0] - values[name]

    def evaluate(self, inputs: Variables, n_deviations: float = 0) -> Variables:
        """Predict at several points, adding some standard deviations if there are any.

        Args:
            inputs: The inputs that vary, each shaped (points, components).
            n_deviations: The number of standard deviations to add.
        """
        size = len(next(iter(inputs.values())))
        inputs = {
            name: np.broadcast_to(value, (size, value.shape[-1]))
            for name, value in self._read(inputs).items()
        }
        points, trends = join_variables(inputs), self._trends
        if trends:
            inputs = split_variables(trends.warp(points), inputs)
        predicted = self._model.predict(inputs)
        outputs = {name: predicted[name] for name in self._shifts}
        columns = join_variables(outputs)
        if n_deviations and self.has_deviations:
            # Only an array is taken by all of GEMSEO's processes.
            features = np.hstack([inputs[name] for name in self._model.input_names])
            columns += n_deviations * self._model.predict_std(features)
        if trends:
            columns = trends.restore(points, columns)
        outputs = split_variables(columns, outputs)
        outputs = {name: outputs[name] - shift for name, shift in self._shifts.items()}
        if self._border:
            outputs[self.margin_name] = self._border(points)[:, None]
        return outputs

    def _read(self, values: Any) -> Variables:
        return {
            name: np.atleast_1d(values.get(name, default)).real.astype(float)
            for name, default in self._defaults.items()
        }

    def _run(self, input_data: Any) -> Variables:
        inputs = {name: value[None] for name, value in self._read(input_data).items()}
        return {name: value[0] for name, value in self.evaluate(inputs).items()}

    def _compute_jacobian(
        self, input_names: Iterable[str] = (), output_names: Iterable[str] = ()
    ) -> None:
        inputs = self._read(self.io.data)
        self.jac = {}
        # Several of GEMSEO's regressors have a wrong Jacobian, and the others none.
        if isinstance(self._model, FuzzyMOERegressor) and not self._trends:
            with suppress(NotImplementedError):
                self.jac = self._model.predict_jacobian(inputs)
        if not self.jac:
            self.jac = self._differentiate(
                lambda points: self.evaluate(split_variables(points, inputs)), inputs
            )
        elif border := self._border:
            self.jac |= self._differentiate(
                lambda points: {self.margin_name: border(points)[:, None]}, inputs
            )

    def _differentiate(
        self, function: Callable[[Array], Variables], inputs: Variables
    ) -> dict[str, Variables]:
        """Compute a Jacobian by centred differences, in one call to the model."""
        steps = np.outer(_STEPS, self._widths)
        moves = np.vstack([np.diag(row) for row in steps])
        outputs = function(join_variables(inputs) + np.vstack([moves, -moves]))
        above, below = join_variables(outputs).reshape(2, *steps.shape, -1)
        fine, coarse = (above - below) / (2 * steps[:, :, None])
        jacobian = np.where(fine.any(axis=0), fine, coarse).T
        return split_jacobian(jacobian, outputs, inputs)

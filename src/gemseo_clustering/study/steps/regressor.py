"""The fit of any of GEMSEO's regressors to the samples of a study."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.parameter_space import ParameterSpace
from gemseo.mlearning.regression.algos.base_fce import BaseFCERegressor
from gemseo.uncertainty.distributions.factory import DistributionFactory

from gemseo_clustering.data.tables.cells import INPUTS, OUTPUTS
from gemseo_clustering.study.errors import StudyError, describe_exception
from gemseo_clustering.study.progress import silence
from gemseo_clustering.study.samples import SampleTable, Variables
from gemseo_clustering.study.steps.folds import FOLD_SEED, choose_folds

if TYPE_CHECKING:
    from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor

_UNIFORM = "OTUniformDistribution"

_N_TRIAL_SAMPLES = 16
"""The number of samples of the first fit that checks a regressor."""


@dataclass(frozen=True)
class RegressorFitter:
    """A regressor's class, with settings that name its inputs and its outputs."""

    regressor_class: type[BaseRegressor]
    settings: dict[str, Any]

    @property
    def groups(self) -> dict[str, str]:
        """The group of each variable."""
        inputs = dict.fromkeys(self.settings["input_names"], INPUTS)
        return inputs | dict.fromkeys(self.settings["output_names"], OUTPUTS)

    def vary(self, **settings: Any) -> RegressorFitter:
        """Return the same regressor with some other settings."""
        return replace(self, settings=self.settings | settings)

    def fit(self, samples: SampleTable, rows: np.ndarray) -> BaseRegressor:
        """Fit a regressor to some rows."""
        dataset = samples.to_dataset(self.groups, rows)
        transformer = dict(self.regressor_class.DEFAULT_TRANSFORMER)
        if issubclass(self.regressor_class, BaseFCERegressor):
            # A chaos expansion scales its inputs itself, from their distributions.
            names = self.settings["input_names"]
            inputs = {name: samples.variables[name][rows] for name in names}
            dataset.misc["input_space"] = _create_uniform_space(inputs)
            transformer.pop(INPUTS, None)
        settings = {"transformer": transformer} | self.settings
        model = self.regressor_class(dataset, **settings)
        model.learn()
        return model

    def fit_variables(self, variables: Variables) -> BaseRegressor:
        """Fit a regressor to all the values of its variables."""
        table = SampleTable(variables, {}, {})
        return self.fit(table, np.arange(len(table)))

    def check(self, preview: SampleTable) -> None:
        """Refuse a regressor that is sure to fail, before anything is simulated.

        A fit to a few samples is enough to accept it. It is refused only if it fails
        with as many samples as the smallest fit of the validation will have.
        """
        is_expansion = issubclass(self.regressor_class, BaseFCERegressor)
        if is_expansion and not DistributionFactory().is_available(_UNIFORM):
            text = 'This needs openturns, as pip install "gemseo[all]" brings it.'
            raise StudyError(text, "name")
        rows, inputs = (
            preview.find_complete_rows(self.groups),
            self.settings["input_names"],
        )
        n_learnt = len(rows) - len(choose_folds(preview, rows, inputs)[0])
        rows = np.random.default_rng(FOLD_SEED).permutation(rows)[:n_learnt]
        fitter = self
        if "transformer" in self.settings:
            # The sizes of the outputs are not known yet.
            items = self.settings["transformer"].items()
            fitter = self.vary(
                transformer={k: t for k, t in items if k in {INPUTS, *inputs}}
            )
        size = _N_TRIAL_SAMPLES
        while True:
            try:
                with silence():
                    fitter.fit(preview, rows[:size])
                return
            except Exception as error:
                if size >= n_learnt:
                    raise StudyError(
                        f"{self.regressor_class.__name__} cannot learn from the "
                        f"{n_learnt:,} samples that remain while a fifth is held out. "
                        + describe_exception(error)
                    ) from error
            size *= 4


def _create_uniform_space(inputs: Variables) -> ParameterSpace:
    """Return uniform distributions over the ranges of some variables."""
    space = ParameterSpace()
    for name, values in inputs.items():
        lower, upper = values.min(axis=0), values.max(axis=0)
        upper = np.where(upper > lower, upper, lower + np.maximum(abs(lower), 1))
        space.add_random_vector(name, _UNIFORM, minimum=[*lower], maximum=[*upper])
    return space

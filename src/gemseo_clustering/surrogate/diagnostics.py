"""What the regressor says of its training: regimes, errors and rejected samples."""

from __future__ import annotations

import logging
from abc import abstractmethod

import numpy as np

from gemseo_clustering.data.columns import LARGEST
from gemseo_clustering.data.learning_set import ChangedDataError, compute_digest
from gemseo_clustering.description.printing import Findings, PrintedModel
from gemseo_clustering.description.records import Description
from gemseo_clustering.description.regimes import describe_regimes, tabulate_outputs
from gemseo_clustering.description.samples import LabelledSamples
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.fuzzy_moe_settings import FuzzyMOERegressor_Settings
from gemseo_clustering.surrogate.predictions import Predictions

LOGGER = logging.getLogger(__name__)

_POOR_ERROR = 0.5
"""The validation error above which a fit is said to explain little."""


class Diagnostics(PrintedModel, Predictions):
    """The findings of a trained :class:`.FuzzyMOERegressor`."""

    n_clusters: int
    labels: Array
    rejected_samples: Array
    rejected_values: Array
    failed_samples: Array
    validation_errors: dict[str, float]
    _settings: FuzzyMOERegressor_Settings
    _learning_samples_indices: list[int]
    _digest: int | None

    @property
    @abstractmethod
    def input_data(self) -> Array:
        """The inputs of the learning samples."""

    @property
    @abstractmethod
    def output_data(self) -> Array:
        """The outputs of the learning samples."""

    def _warn(self) -> None:
        """Tell the user what was set aside, and what the model cannot do."""
        if n_rejected := len(self.rejected_samples):
            LOGGER.warning(
                "%s of the %s samples were set aside: %s with a NaN, an infinite "
                "output or a marker of failure, and %s as outliers; "
                "see rejected_samples.",
                n_rejected,
                len(self.labels),
                len(self.failed_samples),
                n_rejected - len(self.failed_samples),
            )
        count = self._settings.clusterer_settings.get(
            "n_clusters", self._settings.n_clusters
        )
        if count != "auto" and self.n_clusters < count:
            LOGGER.warning(
                "The mixture has %s expert(s) instead of %s, "
                "because more would leave one with too few samples.",
                self.n_clusters,
                count,
            )
        errors = self.validation_errors
        if poor := [name for name in errors if errors[name] > _POOR_ERROR]:
            worst = max(poor, key=errors.__getitem__)
            LOGGER.warning(
                "The model explains little of %s output(s): the validation error of %r "
                "is %.0f%% of its standard deviation. Add samples or missing inputs; "
                "see validation_errors.",
                len(poor),
                worst,
                100 * errors[worst],
            )

    def describe(self, output: str = "") -> Description:
        """Return each regime's share and rule, and each output's validation error.

        Args:
            output: The output column whose regimes to describe, such as ``"y[1]"``.
                If empty, the first of those that have the most experts.
        """
        self._check_is_trained()
        inputs, outputs = self.input_data, self.output_data
        outputs = np.where(abs(outputs) <= LARGEST, outputs, np.nan)
        if self._digest not in (None, compute_digest(inputs, outputs)):
            msg = "The dataset has changed since the model learnt; call learn() again."
            raise ChangedDataError(msg)
        names, settings = self.output_columns.names, self._settings
        output = output or max(names, key=self._count_regimes)
        labels, column = self.predict_class(inputs, output)[:, 0], names.index(output)
        kept = ~self.rejected_values[:, column]
        return describe_regimes(
            output,
            LabelledSamples(inputs[kept], self.input_columns.names, labels[kept]),
            np.array(self._learning_samples_indices)[kept],
            self.validation_errors,
            self.algo.gains[column] if len(self.algo.gains) == len(names) else np.nan,
            settings.expert == "auto" and not settings.expert_settings,
        )

    def _count_regimes(self, output: str) -> int:
        return self._find_member(output).mixture.n_experts

    def _list_findings(self) -> Findings:
        names = self.output_columns.names
        counts = [self._count_regimes(name) for name in names]
        table = tabulate_outputs(
            names, counts, self.rejected_values, self.validation_errors
        )
        return Findings("The regimes and the relative error of each output", table)

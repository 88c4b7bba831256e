"""How every clusterer reads and scales its data, to learn and to predict."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from copy import copy
from typing import Any, TypeVar

import numpy as np
from gemseo.mlearning.clustering.algos.base_predictive_clusterer import (
    BasePredictiveClusterer,
)

from gemseo_clustering.clusterers.base_centroid_clusterer_settings import (
    BaseCentroidClusterer_Settings,
)
from gemseo_clustering.clusterers.robust_scaler import RobustScaler
from gemseo_clustering.clusterers.scaling import MAX_SPREAD_RATIO, fit_transformation
from gemseo_clustering.data.columns import Columns, Data, name_row, to_positions
from gemseo_clustering.data.learning_set import (
    ChangedDataError,
    LearningSet,
    compute_digest,
)
from gemseo_clustering.data.transformers import EVERY_COLUMN, Transformation, check_keys
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.storage import StoredModel

LOGGER = logging.getLogger(__name__)

Value = TypeVar("Value")


class BaseTabularClusterer(StoredModel, BasePredictiveClusterer):
    """A clusterer that reads and scales all its data in the same way."""

    learning_set = LearningSet()

    transformer: dict[str, Any]

    _settings: BaseCentroidClusterer_Settings

    def _post_init(self) -> None:
        super()._post_init()
        LearningSet.open(self)
        # A later change to the user's settings object must not reach the model.
        self._settings = settings = self._settings.model_copy()
        check_keys(self.transformer, Columns.select(self.learning_set))
        if self.transformer and settings.scaling == "robust":
            self.transformer.setdefault(EVERY_COLUMN, RobustScaler())
        self._weight_column = None
        if settings.weight_name is not None:
            self._weight_column = Columns.select(
                self.learning_set, [settings.weight_name]
            )
            if len(self._weight_column.keys) > 1:
                msg = f"The weight {settings.weight_name!r} must have one component."
                raise ValueError(msg)
        names = settings.var_names
        chosen = Columns.select(
            self.learning_set, [names] if isinstance(names, str) and names else names
        )
        self._columns = Columns(
            tuple(key for key in chosen.keys if key[1] != settings.weight_name)
        )
        self.var_names = list(self._columns.positions)
        self._rows: Array | None = None
        self._digest: int | None = None
        self._transformation: Transformation | None = None

    def learn(
        self, samples: Sequence[int] | Array = (), fit_transformers: bool = True
    ) -> None:
        """Find the clusters; if that fails, the model stays as it was.

        Args:
            samples: The positions of the samples to learn from; by default, all.
            fit_transformers: Whether to fit the transformers to these samples.
        """
        self._learn_on_copy(copy(self), samples, fit_transformers)

    def _learn_on_copy(self, model: Any, samples: Any, fit_transformers: bool) -> None:
        model._learn(samples, fit_transformers)
        model._trained, model.resampling_results = True, {}
        self.__dict__ = model.__dict__

    def _learn(self, indices: Sequence[int], fit_transformers: bool) -> None:
        if not (len(self.learning_set) and self._columns.keys):
            msg = "The dataset is empty; give it samples and a variable to cluster."
            raise ValueError(msg)
        self._rows = to_positions(indices, len(self.learning_set))
        data = self._columns.read(self.learning_set, self._rows)
        weights = self.learning_weights
        self._digest = compute_digest(data, weights)
        if fit_transformers or self.transformer or self._transformation is None:
            self._fit_transformation(data, weights, fit_transformers)
        points = self._once_trained(self._transformation).defer(data)
        del data
        self._fit(points)

    def _fit_transformation(
        self, data: Array, weights: Array | None, refit: bool
    ) -> None:
        settings, known_notes = self._settings, self._list_scaling_notes()
        keeps_units = settings.scaling == "auto" and settings.depends_on_units
        scaling = "none" if keeps_units else settings.scaling
        self._transformation = fit_transformation(
            scaling, self.transformer, self._columns, data, weights, refit
        )
        if self.transformer:
            self.transformer = self.transformer | self._transformation.transformers
        for note in self._list_scaling_notes():
            if note not in known_notes:
                LOGGER.info("%s: %s", type(self).__name__, note)

    def _list_scaling_notes(self) -> list[str]:
        """Say what was done to the variables that the user did not ask for."""
        notes = []
        if self.is_scaled and self._settings.scaling == "auto":
            notes.append(
                "The variables were scaled by their 10-90% ranges, which differ over "
                f'{MAX_SPREAD_RATIO} times; scaling="none" keeps their units.'
            )
        jitters = self._transformation.jitters if self._transformation else ()
        for column, value, tolerance in jitters:
            notes.append(
                f"The values of {self.column_names[column]} within {tolerance:.2g} "
                f"of {value:.6g} were taken as equal."
            )
        return notes

    def _once_trained(self, value: Value | None) -> Value:
        if value is None:
            msg = f"The {type(self).__name__} is not trained; call learn() first."
            raise RuntimeError(msg)
        return value

    @property
    def is_scaled(self) -> bool:
        """Whether the setting ``scaling`` made the model scale its variables."""
        fitted = (self._transformation or Transformation()).transformers
        return EVERY_COLUMN in fitted and EVERY_COLUMN not in self._settings.transformer

    @property
    def column_names(self) -> list[str]:
        """The names of the columns of the centroids, and of arrays to predict."""
        return self._columns.names

    @property
    def learning_samples_indices(self) -> list[int]:
        """The positions of the learning samples."""
        return self.learning_rows.tolist()

    @property
    def learning_rows(self) -> Array:
        """The same positions, in an array."""
        rows = self._rows
        return np.arange(len(self.learning_set)) if rows is None else rows.copy()

    @property
    def _learning_samples_indices(self) -> list[int]:
        return self.learning_samples_indices

    @_learning_samples_indices.setter
    def _learning_samples_indices(self, labels: object) -> None:
        """Ignore the index labels that GEMSEO's constructor offers as positions."""

    @property
    def learning_data(self) -> Array:
        """The learning samples, read-only, in the units of the data.

        The model keeps no copy of them. If the dataset has changed since :meth:`learn`,
        this raises a ``RuntimeError``, as does all that is computed from the samples.
        """
        message = (
            f"The dataset has changed since the {type(self).__name__} learnt from it. "
            "Call learn() again, or pass the new data to a method such as predict()."
        )
        try:
            data = self._columns.read(self.learning_set, self._rows).view()
            weights = self.learning_weights
        except (IndexError, ValueError) as error:
            if self._trained:
                raise ChangedDataError(message) from error
            raise
        if self._trained and not self._has_learnt_from(data, weights):
            raise ChangedDataError(message)
        data.flags.writeable = False
        return data

    def _has_learnt_from(self, data: Array, weights: Array | None) -> bool:
        if self._digest is None:  # Release 0.1.0 stored none.
            return np.array_equal(self.predict(data), self.labels)
        return compute_digest(data, weights) == self._digest

    @property
    def weight_name(self) -> str | None:
        """The variable that holds the weights, if there is one."""
        return self._settings.weight_name

    @property
    def learning_weights(self) -> Array | None:
        """The weights of the learning samples, if they have any."""
        return self.read_weights(self.learning_set, self._rows)

    def read_weights(self, data: Data, rows: Array | None = None) -> Array | None:
        """Return the weights of some data or of some rows, if the model uses any."""
        if self._weight_column is None:
            return None
        weights = self._weight_column.read(data, rows).flatten()
        if (weights < 0).any():
            position = weights.argmin() if rows is None else rows[weights.argmin()]
            msg = (
                f"The weight {self._settings.weight_name!r} is negative in row "
                f"{name_row(data, int(position))}; weights must be 0 or more."
            )
            raise ValueError(msg)
        return weights

    def read(self, data: Data) -> Array:
        """Return samples as a matrix with the columns :attr:`column_names`."""
        return np.atleast_2d(self._columns.read(data))

    def transform(self, data: Data) -> Array:
        """Return samples in the space that the model clusters in: after any scaling."""
        return self._once_trained(self._transformation).apply(self.read(data))

    def _evaluate(self, function: Any, data: Data) -> Any:
        """Apply a function of transformed samples to data, or to one point."""
        transformation = self._once_trained(self._transformation)
        # A scaler and the partition refuse what is not finite, which spares a pass.
        values = self._columns.read(data, finite=not transformation.is_scaling)
        try:
            if values.ndim == 1:
                return function(transformation.apply(values[None]))[0]
            return function(transformation.defer(values))
        except ValueError:
            self._columns.read(data)  # This names the value at fault.
            raise

    def predict(self, data: Data) -> Any:
        """Return the cluster of each point.

        Args:
            data: One point or several: an array whose columns are
                :attr:`column_names`, a dictionary by variable, or a table.

        Returns:
            An integer for one point, else an array.
        """
        labels = self._evaluate(self._predict, data)
        return labels if labels.ndim else int(labels)

    def predict_proba(self, data: Data, hard: bool = True) -> Array:
        """Return the degrees of membership, which sum to 1 for each point.

        Args:
            data: One point or several, as for :meth:`predict`.
            hard: Whether to return 1 for the point's own cluster, and 0 for the others.
        """
        function = self._predict_proba_hard if hard else self._predict_proba_soft
        return self._evaluate(function, data)

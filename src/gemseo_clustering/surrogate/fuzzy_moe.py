"""A mixture of experts with a smooth gate, as a GEMSEO regressor."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor
from gemseo.mlearning.transformers.base_transformer import BaseTransformer

from gemseo_clustering.data.columns import (
    LARGEST,
    Columns,
    Data,
    to_positions,
)
from gemseo_clustering.data.jacobians import differentiate
from gemseo_clustering.data.learning_set import LearningSet
from gemseo_clustering.data.transformers import Transformation, check_keys
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.backends.threads import serial_blas
from gemseo_clustering.spelling import suggest
from gemseo_clustering.storage import StoredModel
from gemseo_clustering.surrogate.fuzzy_moe_settings import FuzzyMOERegressor_Settings
from gemseo_clustering.surrogate.mixture import BoxedPolynomials, Mixture
from gemseo_clustering.surrogate.polynomials import Polynomials
from gemseo_clustering.surrogate.regressors import Regressors
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.delegates import Layout
from gemseo_clustering.surrogate.training.outliers import screen
from gemseo_clustering.surrogate.training.recipe import Recipe
from gemseo_clustering.surrogate.training.trainer import Training

LOGGER = logging.getLogger(__name__)


class FuzzyMOERegressor(StoredModel, BaseRegressor):
    """A surrogate for responses with regimes, which sets failed samples aside.

    It predicts Σ gₖ(x) fₖ(x), where the fₖ are the experts and the weights gₖ are
    the softmax of polynomials. Its methods take one point or several, as an array or
    by variable name, and answer in the same form.
    """

    SHORT_ALGO_NAME: ClassVar[str] = "FuzzyMoE"

    LABELS: ClassVar[str] = "labels"
    """The key under which :meth:`.predict_class` answers a dictionary."""

    Settings: ClassVar[type[FuzzyMOERegressor_Settings]] = FuzzyMOERegressor_Settings

    _RECORDS = (
        *StoredModel._RECORDS,
        BoxedPolynomials,
        Mixture,
        Polynomials,
        Regressors,
        Scaling,
    )

    _settings: FuzzyMOERegressor_Settings

    algo: Mixture
    learning_set = LearningSet()
    transformer: dict[str, BaseTransformer]
    resampling_results: dict[str, Any]

    n_clusters: int
    """The number of experts, or 0 before training."""

    labels: Array
    """The leading expert at each learning sample, the rejected ones included."""

    rejected_samples: Array
    """The positions in the dataset of the failed samples and of the outliers."""

    input_columns: Columns
    """The columns of an array of inputs."""

    output_columns: Columns
    """The columns of an array of outputs."""

    def _post_init(self) -> None:
        LearningSet.open(self)
        data = self.learning_set
        self.input_columns = _select(data, "inputs", self._settings.input_names)
        self.output_columns = _select(data, "outputs", self._settings.output_names)
        check_keys(self.transformer, Columns.select(data))
        # GEMSEO takes the bounds of the inputs next, and cannot say what is wrong.
        self.input_columns.read(data)
        super()._post_init()
        self._learning_samples_indices = list(range(len(data)))
        self.n_clusters = 0
        self.labels = self.rejected_samples = np.empty(0, dtype=int)

    @property
    def input_data(self) -> Array:
        """The inputs of the learning samples, the rejected ones included."""
        rows = np.array(self._learning_samples_indices)
        return self.input_columns.read(self.learning_set, rows)

    @property
    def output_data(self) -> Array:
        """The outputs of the learning samples, the rejected ones included."""
        rows = np.array(self._learning_samples_indices)
        return self.output_columns.read(self.learning_set, rows, finite=False)

    def learn(self, samples: Sequence[int] = (), fit_transformers: bool = True) -> None:
        """Train the mixture; if that fails, the model stays as it was.

        Args:
            samples: The positions of the learning samples. If empty, use them all.
            fit_transformers: Whether to fit the transformers,
                rather than use them as they are.

        Raises:
            ValueError: If too few samples are usable.
        """
        rows = to_positions(samples, len(self.learning_set))
        rows = np.arange(len(self.learning_set)) if rows is None else rows
        with serial_blas():
            self._learn(rows, fit_transformers)
        self._learning_samples_indices = rows.tolist()
        self.resampling_results = {}
        self._trained = True

    def _learn(self, indices: Array, fit_transformers: bool) -> None:
        inputs = self.input_columns.read(self.learning_set, indices)
        outputs = self.output_columns.read(self.learning_set, indices, finite=False)
        kept = np.flatnonzero((abs(outputs) <= LARGEST).all(axis=1))
        n_failed = len(indices) - len(kept)
        if len(kept) < 2:
            msg = (
                f"Too few usable samples: {len(kept)} of {len(indices)} "
                "have finite outputs."
            )
            raise ValueError(msg)

        transformers = self.transformer
        encoder = Transformation.fit(
            transformers,
            self.input_columns,
            inputs[kept],
            fit_transformers,
            outputs[kept],
        )
        features = encoder.apply(inputs)
        if self._settings.reject_outliers:
            kept = kept[~screen(features[kept], outputs[kept])]
        decoder = Transformation.fit(
            transformers, self.output_columns, outputs[kept], fit_transformers
        )
        self._fit(features[kept], decoder.apply(outputs[kept]))

        self._encoder, self._decoder = encoder, decoder
        # A new dictionary, because resampling shares the old one between models.
        self.transformer = transformers | encoder.transformers | decoder.transformers
        self.labels = self.algo.weigh(features).argmax(axis=1)
        self.rejected_samples = np.setdiff1d(indices, indices[kept[self._fitted_rows]])
        self.input_space_center = _split(inputs.mean(axis=0), self.input_columns)
        if n_rejected := len(indices) - len(self._fitted_rows):
            LOGGER.warning(
                "%s of the %s samples were set aside: %s with a NaN or infinite "
                "output, and %s as outliers; see rejected_samples.",
                n_rejected,
                len(indices),
                n_failed,
                n_rejected - n_failed,
            )

    def _fit(self, input_data: Array, output_data: Array) -> None:
        layout = Layout(
            _size_variables(self.input_columns, input_data, "inputs"),
            _size_variables(self.output_columns, output_data, "outputs"),
            self.learning_set.misc,
        )
        dimension = np.count_nonzero(np.ptp(input_data, axis=0))
        recipe = Recipe.from_settings(self._settings, layout, int(dimension))
        if len(input_data) < recipe.expert_size:
            msg = (
                f"Too few usable samples: {len(input_data)}, where one expert needs "
                f"{recipe.expert_size}. Add samples, or choose a simpler expert."
            )
            raise ValueError(msg)
        self.algo, self._fitted_rows = Training(recipe, input_data, output_data).run()
        self.n_clusters = self.algo.n_experts
        if self.n_clusters < (recipe.n_experts or 0):
            LOGGER.warning(
                "The mixture has %s expert(s) instead of %s, "
                "because more would leave one with too few samples.",
                self.n_clusters,
                recipe.n_experts,
            )

    def predict(self, input_data: Data) -> Any:
        """Predict the outputs."""
        inputs, features = self._read(input_data)
        return self._answer(input_data, inputs, self.algo.predict(features))

    def predict_local_model(self, input_data: Data, index: int) -> Any:
        """Predict the outputs with one expert, from 0 to ``n_clusters - 1``."""
        inputs, features = self._read(input_data)
        if not 0 <= index < self.n_clusters:
            msg = f"index must be from 0 to {self.n_clusters - 1}; got {index}."
            raise ValueError(msg)
        targets = self.algo.experts.evaluate(features)[:, index]
        return self._answer(input_data, inputs, targets)

    def predict_weights(self, input_data: Data) -> Array:
        """Predict the weights of the experts: one row by point, which sums to 1."""
        inputs, features = self._read(input_data)
        return self.algo.weigh(features).reshape(*inputs.shape[:-1], self.n_clusters)

    def predict_class(self, input_data: Data) -> Any:
        """Predict the leading expert, shaped as ``MOERegressor`` does: one column."""
        labels = self.predict_weights(input_data).argmax(axis=-1, keepdims=True)
        return {self.LABELS: labels} if isinstance(input_data, Mapping) else labels

    def predict_jacobian(self, input_data: Data) -> Any:
        """Predict the Jacobian, shaped (points, outputs, inputs) for an array.

        Raises:
            NotImplementedError: If the experts or a transformer have no Jacobian.
        """
        inputs, features = self._read(input_data)
        jacobians = (
            differentiate(self._decoder, self.algo.predict(features), inverse=True)
            @ self.algo.differentiate(features)
            @ differentiate(self._encoder, np.atleast_2d(inputs))
        )
        jacobians = jacobians[0] if inputs.ndim == 1 else jacobians
        if not isinstance(input_data, Mapping):
            return jacobians
        return {
            name: _split(jacobians[..., rows, :], self.input_columns)
            for name, rows in self.output_columns.positions.items()
        }

    def _read(self, input_data: Data) -> tuple[Array, Array]:
        """Return inputs as an array, and as a matrix of transformed inputs."""
        self._check_is_trained()
        inputs = self.input_columns.read(input_data)
        return inputs, self._encoder.apply(np.atleast_2d(inputs))

    def _answer(self, input_data: Data, inputs: Array, targets: Array) -> Any:
        """Give transformed outputs the user's units, and the form of the inputs."""
        outputs = self._decoder.invert(targets)
        outputs = outputs[0] if inputs.ndim == 1 else outputs
        if isinstance(input_data, Mapping):
            return _split(outputs, self.output_columns)
        return outputs

    def _predict(self, input_data: Array) -> Array:
        return self.algo.predict(input_data)


def _select(data: IODataset, group: str, names: Sequence[str]) -> Columns:
    """Return the columns of some variables of a group, by default all of them."""
    if group not in data.group_names:
        msg = (
            f"The dataset has no group {group!r}; use an IODataset, "
            "such as scenario.to_dataset(opt_naming=False)."
        )
        raise ValueError(msg)
    valid = data.get_variable_names(group)
    for name in names:
        if name not in valid:
            msg = f"The {group} have no variable {name!r}. {suggest(name, valid)}"
            raise ValueError(msg)
    keys = Columns.select(data, names or valid).keys
    return Columns(tuple(key for key in keys if key[0] == group))


def _size_variables(columns: Columns, matrix: Array, group: str) -> dict[str, int]:
    """Name the transformed columns: as before, unless their number has changed."""
    if matrix.shape[1] != len(columns.keys):
        return {f"reduced_{group}": matrix.shape[1]}
    return {name: len(positions) for name, positions in columns.positions.items()}


def _split(array: Array, columns: Columns) -> dict[str, Array]:
    return {name: array[..., where] for name, where in columns.positions.items()}

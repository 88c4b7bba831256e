"""The predictions of the regressor, in the user's units and in the user's form."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from gemseo.utils.seeder import Seeder

from gemseo_clustering.data.columns import Columns, Data
from gemseo_clustering.data.jacobians import differentiate
from gemseo_clustering.data.transformers import Transformation
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.spelling import suggest
from gemseo_clustering.surrogate.ensemble import UNTRAINED_PART, Ensemble, Member
from gemseo_clustering.surrogate.mixture import BoxedPolynomials, to_weights


class Predictions:
    """The methods of a trained :class:`.FuzzyMOERegressor`."""

    LABELS: ClassVar[str] = "labels"
    """The key under which :meth:`.predict_class` answers a dictionary."""

    algo: Ensemble

    input_columns: Columns
    """The columns of an array of inputs."""

    output_columns: Columns
    """The columns of an array of outputs."""

    _encoder: Transformation
    _decoder: Transformation
    _failure_scores: BoxedPolynomials | None
    _seeder: Seeder
    _check_is_trained: Callable[[], None]

    def predict(self, input_data: Data) -> Any:
        """Predict the outputs."""
        inputs, features = self._read(input_data)
        outputs = self._decoder.invert(self.algo.predict(features))
        return self._answer(input_data, inputs, outputs)

    def predict_jacobian(self, input_data: Data) -> Any:
        """Predict the Jacobian, shaped (points, outputs, inputs) for an array.

        Raises:
            NotImplementedError: If the experts or a transformer have no Jacobian.
        """
        inputs, features = self._read(input_data)
        jacobians = self.algo.differentiate(features)
        if self._decoder.stages:
            jacobians = self._differentiate_decoder(features) @ jacobians
        jacobians = jacobians @ differentiate(self._encoder, np.atleast_2d(inputs))
        jacobians = jacobians[0] if inputs.ndim == 1 else jacobians
        if not isinstance(input_data, Mapping):
            return jacobians
        return {
            name: split(jacobians[..., rows, :], self.input_columns)
            for name, rows in self.output_columns.positions.items()
        }

    def predict_std(self, input_data: Data) -> Array:
        """Predict the standard deviation of the error, shaped (points, outputs).

        It is in the user's units, whatever the transformers, and includes the noise.
        As for GEMSEO's processes, the answer is a matrix even for one point.
        """
        features = self._read(input_data)[1]
        variances = self.algo.predict_variance(features)
        if self._decoder.stages:
            squares = self._differentiate_decoder(features) ** 2
            variances = (squares @ variances[:, :, None])[:, :, 0]
        return np.sqrt(variances)

    def predict_covariance(self, input_data: Data) -> Array:
        """Predict the covariance of the errors, in the user's units.

        Returns:
            A square matrix, whose index is ``point * n_outputs + output``.
        """
        features = self._read(input_data)[1]
        slopes = self._differentiate_decoder(features)
        blocks = self.algo.predict_covariance(features)
        covariance = np.einsum(
            "iat,tij,jbt->iajb", slopes, blocks, slopes, optimize=True
        )
        return covariance.reshape(slopes.shape[0] * slopes.shape[1], -1)

    def compute_samples(
        self, input_data: Data, n_samples: int, seed: int | None = None
    ) -> Array:
        """Draw outputs from the normal law of the prediction and its covariance.

        Returns:
            The draws in the user's units, shaped (draws, points, outputs).
        """
        features = self._read(input_data)[1]
        variances, axes = np.linalg.eigh(self.algo.predict_covariance(features))
        rng = np.random.default_rng(self._seeder.get_seed(seed))
        noise = rng.standard_normal((*variances.shape, n_samples))
        errors = (axes @ (np.sqrt(variances.clip(0))[:, :, None] * noise)).T
        draws = (self.algo.predict(features) + errors).reshape(-1, len(variances))
        return self._decoder.invert(draws).reshape(n_samples, len(features), -1)

    def predict_failure(self, input_data: Data) -> Any:
        """Predict the probability that a simulation fails: one number by point.

        A simulation has failed if one of its outputs is missing or is a marker.
        """
        scores, inputs = self._get_failure_scores(), self.input_columns.read(input_data)
        probabilities = to_weights(scores.evaluate(np.atleast_2d(inputs)))[:, 1]
        return probabilities[0] if inputs.ndim == 1 else probabilities

    def predict_failure_jacobian(self, input_data: Data) -> Any:
        """Predict the gradient of that probability: (points, inputs) for an array."""
        scores, inputs = self._get_failure_scores(), self.input_columns.read(input_data)
        points = np.atleast_2d(inputs)
        slopes = np.diff(scores.differentiate(points), axis=1)[:, 0]
        gradients = to_weights(scores.evaluate(points)).prod(axis=1)[:, None] * slopes
        gradients = gradients.reshape(inputs.shape)
        is_named = isinstance(input_data, Mapping)
        return split(gradients, self.input_columns) if is_named else gradients

    def predict_weights(self, input_data: Data, output: str = "") -> Array:
        """Predict the weights of the experts: one row by point, which sums to 1.

        Args:
            input_data: The points.
            output: The name of an output column, such as ``"f"`` or ``"y[1]"``.
                If empty, the first of those that have the most experts.
        """
        inputs, features = self._read(input_data)
        weights = self._find_member(output).mixture.weigh(features)
        return weights[0] if inputs.ndim == 1 else weights

    def predict_class(self, input_data: Data, output: str = "") -> Any:
        """Predict an output's leading expert, in one column as GEMSEO's mixture."""
        labels = self.predict_weights(input_data, output).argmax(axis=-1, keepdims=True)
        return {self.LABELS: labels} if isinstance(input_data, Mapping) else labels

    def predict_local_model(
        self, input_data: Data, index: int, output: str = ""
    ) -> Any:
        """Predict the outputs as if an output's gate always chose one expert.

        The outputs that have other regimes are predicted as usual.
        """
        inputs, features = self._read(input_data)
        member = self._find_member(output)
        if not 0 <= index < (count := member.mixture.n_experts):
            msg = f"index must be from 0 to {count - 1}; got {index}."
            raise ValueError(msg)
        targets = self.algo.predict(features)
        targets[:, member.columns] = member.mixture.predict_experts(features)[:, index]
        return self._answer(input_data, inputs, self._decoder.invert(targets))

    def _read(self, input_data: Data) -> tuple[Array, Array]:
        """Return inputs as an array, and as a matrix of transformed inputs."""
        self._check_is_trained()
        inputs = self.input_columns.read(input_data)
        return inputs, self._encoder.apply(np.atleast_2d(inputs))

    def _answer(self, input_data: Data, inputs: Array, outputs: Array) -> Any:
        """Give outputs the form of the inputs."""
        outputs = outputs[0] if inputs.ndim == 1 else outputs
        is_named = isinstance(input_data, Mapping)
        return split(outputs, self.output_columns) if is_named else outputs

    def _differentiate_decoder(self, features: Array) -> Array:
        slopes = differentiate(self._decoder, self.algo.predict(features), inverse=True)
        return np.broadcast_to(slopes, (len(features), *slopes.shape[1:]))

    def _get_failure_scores(self) -> BoxedPolynomials:
        self._check_is_trained()
        if self._failure_scores is None:
            raise NotImplementedError(UNTRAINED_PART)
        return self._failure_scores

    def _find_member(self, output: str) -> Member:
        names = self.output_columns.names
        if output and output not in names:
            msg = f"The model has no output {output!r}. {suggest(output, names)}"
            raise ValueError(msg)
        # After a reduction of the outputs, the regimes are those of the components.
        is_named = output and len(names) == len(self.algo.errors)
        return self.algo.find_member(names.index(output) if is_named else None)


def split(array: Array, columns: Columns) -> dict[str, Array]:
    """Cut the last axis of an array by variable."""
    return {name: array[..., where] for name, where in columns.positions.items()}

"""A mixture of experts with a smooth gate, as a GEMSEO regressor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gemseo.algos.base_driver_library import BaseDriverLibrary
from gemseo.mlearning.regression.algos.base_random_process_regressor import (
    BaseRandomProcessRegressor,
)
from gemseo.mlearning.transformers.base_transformer import BaseTransformer
from gemseo.mlearning.transformers.scaler.scaler import Scaler
from tqdm import tqdm

from gemseo_clustering.data.categories import encode_inputs
from gemseo_clustering.data.columns import LARGEST, Columns, to_positions
from gemseo_clustering.data.learning_set import (
    LearningSet,
    compute_digest,
)
from gemseo_clustering.data.transformers import Transformation, check_keys
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.backends.threads import serial_blas
from gemseo_clustering.storage import StoredModel
from gemseo_clustering.surrogate.diagnostics import Diagnostics
from gemseo_clustering.surrogate.ensemble import Ensemble, Member
from gemseo_clustering.surrogate.fuzzy_moe_settings import FuzzyMOERegressor_Settings
from gemseo_clustering.surrogate.kernel import Kernel
from gemseo_clustering.surrogate.mixture import BoxedPolynomials, Mixture
from gemseo_clustering.surrogate.polynomials import Polynomials
from gemseo_clustering.surrogate.predictions import split
from gemseo_clustering.surrogate.process import Process
from gemseo_clustering.surrogate.regressors import Regressors
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.options import TrainingOptions
from gemseo_clustering.surrogate.training.trainer import Training, train
from gemseo_clustering.surrogate.variables import (
    add_groups,
    name_columns,
    select_columns,
)

_PROGRESS_DELAY = 2.0


class FuzzyMOERegressor(StoredModel, Diagnostics, BaseRandomProcessRegressor):
    """A surrogate that finds regimes, sets failed samples aside and knows its error.

    It predicts Σ gₖ(x) fₖ(x), where the fₖ are the experts, by default Gaussian
    processes, and the weights gₖ are smooth and sum to 1. Its methods take one point
    or several, as an array or by variable name, and answer in the same form.
    """

    SHORT_ALGO_NAME: ClassVar[str] = "FuzzyMoE"

    Settings: ClassVar[type[FuzzyMOERegressor_Settings]] = FuzzyMOERegressor_Settings

    _RECORDS = (
        *StoredModel._RECORDS,
        BoxedPolynomials,
        Ensemble,
        Kernel,
        Member,
        Mixture,
        Polynomials,
        Process,
        Regressors,
        Scaling,
    )

    _settings: FuzzyMOERegressor_Settings

    learning_set = LearningSet()
    transformer: dict[str, BaseTransformer]
    resampling_results: dict[str, Any]

    n_clusters: int
    """The number of experts of the output that has most, or 0 before training."""

    labels: Array
    """That output's leading expert at each learning sample, rejected or not."""

    rejected_samples: Array
    """The positions in the dataset of the samples with an output that was set aside."""

    rejected_values: Array
    """The mask of the values of :attr:`.output_data` that were set aside."""

    failed_samples: Array
    """The positions of the rejected samples that have a missing output or a marker."""

    trusted_samples: Array
    """The positions of the samples whose finite outputs are never set aside."""

    validation_errors: dict[str, float]
    """The leave-one-out RMSE of each output column, over its standard deviation."""

    def _post_init(self) -> None:
        LearningSet.open(self)
        inputs, outputs = self._settings.input_names, self._settings.output_names
        data = add_groups(self.learning_set, inputs, outputs)
        data = self.learning_set = encode_inputs(data, inputs)
        self.input_columns = select_columns(data, "inputs", inputs)
        self.output_columns = select_columns(data, "outputs", outputs)
        check_keys(self.transformer, Columns.select(data))
        # GEMSEO takes the bounds of the inputs next, and cannot say what is wrong.
        self.input_columns.read(data)
        super()._post_init()
        self._learning_samples_indices = list(range(len(data)))
        self.n_clusters = 0
        self.labels = self.rejected_samples = np.empty(0, dtype=int)
        self.failed_samples = self.trusted_samples = np.empty(0, dtype=int)
        self.rejected_values = np.empty((0, len(self.output_columns.keys)), dtype=bool)
        self.validation_errors = {}
        self._failure_scores = None
        self._scalers = Transformation(), Transformation()
        self._digest: int | None = None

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

    def learn(
        self,
        samples: Sequence[int] = (),
        fit_transformers: bool = True,
        trusted: Sequence[int] | None = None,
    ) -> None:
        """Train the model; if that fails, the model stays as it was.

        If the samples are those of the last training followed by a few more,
        the training starts from the last one, which is quicker and more stable.

        Args:
            samples: The positions of the learning samples. If empty, use them all.
            fit_transformers: Whether to fit the transformers,
                rather than use them as they are.
            trusted: The positions in the dataset of the samples that are never taken
                for outliers or markers. If ``None``, keep :attr:`.trusted_samples`.

        Raises:
            ValueError: If too few samples are usable.
        """
        size = len(self.learning_set)
        rows = to_positions(samples, size)
        rows = np.arange(size) if rows is None else rows
        marked = (
            self.trusted_samples if trusted is None else to_positions(trusted, size)
        )
        marked = np.empty(0, dtype=int) if marked is None else marked
        is_trusted = np.isin(rows, marked) | (not self._settings.reject_outliers)
        # GEMSEO keeps its switch for progress bars in this class.
        disable = None if BaseDriverLibrary.enable_progress_bar else True
        bar = tqdm(
            desc=self.SHORT_ALGO_NAME,
            unit=" fits",
            delay=_PROGRESS_DELAY,
            disable=disable,
        )
        with serial_blas(), bar:
            self._learn_rows(rows, is_trusted, fit_transformers, bar)
        self._learning_samples_indices = rows.tolist()
        self.trusted_samples = marked
        self.resampling_results = {}
        self._trained = True
        self._warn()

    def _learn_rows(self, rows: Array, trusted: Array, refit: bool, bar: tqdm) -> None:
        inputs = self.input_columns.read(self.learning_set, rows)
        outputs = self.output_columns.read(self.learning_set, rows, finite=False)
        outputs = np.where(abs(outputs) <= LARGEST, outputs, np.nan)
        for name, count in zip(
            self.output_columns.names, np.isfinite(outputs).sum(axis=0), strict=True
        ):
            if count < 2:
                msg = (
                    f"Too few usable samples: {count} of {len(rows)} "
                    f"have a finite {name!r}."
                )
                raise ValueError(msg)

        # Our experts scale the variables themselves, and need the user's zero.
        options = self._create_options(inputs, outputs)
        has_scalers = all(isinstance(t, Scaler) for t in self.transformer.values())
        is_direct = has_scalers and options.expert is None
        n_old = len(self._learning_samples_indices)
        is_extended = n_old < len(rows) and self._digest == compute_digest(
            inputs[:n_old], outputs[:n_old]
        )
        previous = self.algo if is_direct and is_extended else None
        first = options if is_direct else TrainingOptions(seed=options.seed)
        training = train(inputs, outputs, trusted, first, previous, bar.update)

        kept = np.where(training.rejected, np.nan, outputs)
        filled = np.where(training.rejected, np.nanmedian(kept, axis=0), outputs)
        encoder = Transformation.fit(
            self.transformer, self.input_columns, inputs, refit, filled
        )
        decoder = Transformation.fit(
            self.transformer, self.output_columns, filled, refit
        )
        identities = Transformation(), Transformation()
        if not is_direct:
            training = self._train_transformed(
                training, encoder.apply(inputs), decoder.apply(filled), decoder, bar
            )

        self.algo, self._failure_scores = training.ensemble, training.failure_scores
        self._scalers = (encoder, decoder) if is_direct else identities
        self._encoder, self._decoder = identities if is_direct else (encoder, decoder)
        self._digest = compute_digest(inputs, outputs)
        # A new dictionary, because resampling shares the old one between models.
        self.transformer = (
            self.transformer | encoder.transformers | decoder.transformers
        )
        weights = self.algo.find_member().mixture.weigh(self._encoder.apply(inputs))
        self.labels, self.n_clusters = weights.argmax(axis=1), weights.shape[1]
        self.rejected_values = training.rejected
        self.rejected_samples = np.unique(rows[training.rejected.any(axis=1)])
        self.failed_samples = np.unique(rows[training.failed.any(axis=1)])
        self.validation_errors = dict(
            zip(self.output_columns.names, training.errors.tolist(), strict=True)
        )
        self.input_space_center = split(inputs.mean(axis=0), self.input_columns)

    def _train_transformed(
        self,
        screened: Training,
        features: Array,
        targets: Array,
        decoder: Transformation,
        bar: tqdm,
    ) -> Training:
        """Train on transformed samples, which a first training has screened."""
        rejected = screened.rejected
        is_scaled = all(isinstance(t, Scaler) for t in decoder.transformers.values())
        if not is_scaled:
            rejected = rejected | rejected.any(axis=1, keepdims=True)
        targets = np.where(rejected if is_scaled else rejected[:, :1], np.nan, targets)
        options = self._create_options(features, targets)
        final = train(
            features, targets, np.ones(len(targets), bool), options, None, bar.update
        )
        errors = final.errors if is_scaled else screened.errors
        return screened._replace(
            ensemble=final.ensemble, rejected=rejected, errors=errors
        )

    def _create_options(self, features: Array, targets: Array) -> TrainingOptions:
        return TrainingOptions.from_settings(
            self._settings,
            int(np.count_nonzero(np.ptp(features, axis=0))),
            name_columns(self.input_columns, features.shape[1], "inputs"),
            name_columns(self.output_columns, targets.shape[1], "outputs"),
            self.learning_set.misc,
        )

    def _fit(self, input_data: Array, output_data: Array) -> None:
        """GEMSEO's hook is not used: the training needs the user's units."""
        raise NotImplementedError

    def _predict(self, input_data: Array) -> Array:
        encoder, decoder = self._scalers
        return decoder.apply(self.algo.predict(encoder.invert(input_data)))

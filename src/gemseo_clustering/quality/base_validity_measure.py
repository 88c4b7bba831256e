"""The evaluation of a validity index, written once for all the indices."""

from __future__ import annotations

import sys
from abc import abstractmethod
from copy import deepcopy
from typing import TYPE_CHECKING

import numpy as np
from gemseo.mlearning.clustering.quality.base_predictive_clusterer_quality import (
    BasePredictiveClustererQuality,
)
from gemseo.mlearning.resampling.bootstrap import Bootstrap
from gemseo.mlearning.resampling.cross_validation import CrossValidation
from gemseo.utils.seeder import Seeder

from gemseo_clustering.data.columns import to_positions
from gemseo_clustering.engine.validity import IndexTerms
from gemseo_clustering.quality.adapter import adapt
from gemseo_clustering.quality.indices import read_samples

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo.datasets.dataset import Dataset
    from gemseo.mlearning.clustering.algos.base_predictive_clusterer import (
        BasePredictiveClusterer,
    )
    from gemseo.mlearning.resampling.base_resampler import BaseResampler

    from gemseo_clustering.engine.partition import Partition

WORST = sys.float_info.max
"""The measure of a model that separates nothing.

It is finite because ``MLAlgoSelection`` fails on a candidate that cannot beat infinity.
"""


class BaseValidityMeasure(BasePredictiveClustererQuality):
    """A validity index as a quality measure, for any predictive clusterer.

    Smaller is always better, since ``MLAlgoCalibration`` keeps the smallest value
    whatever a measure says. An index is one number, so ``multioutput`` has no effect.
    """

    def __init__(
        self, algo: BasePredictiveClusterer, fit_transformers: bool = True
    ) -> None:
        super().__init__(algo, fit_transformers=fit_transformers)
        self._seeder = Seeder()

    @staticmethod
    @abstractmethod
    def _compute_terms(
        partition: Partition, points: np.ndarray, weights: np.ndarray
    ) -> IndexTerms:
        """Compute each point's term, of which the measure is the weighted mean."""

    def compute_learning_measure(
        self, samples: Sequence[int] = (), multioutput: bool = True
    ) -> float:
        rows = self._select(samples)
        if to_positions(samples, len(self.algo.learning_set)) is None:
            return self._compute_measure(None)
        return self._compute_measure(self.algo.learning_set.iloc[rows])

    def compute_test_measure(
        self, test_data: Dataset, samples: Sequence[int] = (), multioutput: bool = True
    ) -> float:
        self._select(samples)
        return self._compute_measure(test_data)

    def compute_leave_one_out_measure(
        self,
        samples: Sequence[int] = (),
        multioutput: bool = True,
        store_resampling_result: bool = False,
    ) -> float:
        rows = self._select(samples)
        return self._resample(CrossValidation(rows, len(rows)), store_resampling_result)

    def compute_cross_validation_measure(
        self,
        n_folds: int = 5,
        samples: Sequence[int] = (),
        multioutput: bool = True,
        randomize: bool = True,
        seed: int | None = None,
        store_resampling_result: bool = False,
    ) -> float:
        rows = self._select(samples)
        if not 2 <= n_folds <= len(rows):
            msg = f"n_folds must be from 2 to the {len(rows)} samples; got {n_folds}."
            raise ValueError(msg)
        folds = CrossValidation(rows, n_folds, randomize, self._seeder.get_seed(seed))
        return self._resample(folds, store_resampling_result)

    def compute_bootstrap_measure(
        self,
        n_replicates: int = 100,
        samples: Sequence[int] = (),
        multioutput: bool = True,
        seed: int | None = None,
        store_resampling_result: bool = False,
    ) -> float:
        if n_replicates < 1:
            msg = f"n_replicates must be at least 1; got {n_replicates}."
            raise ValueError(msg)
        rows = self._select(samples)
        replicates = Bootstrap(rows, n_replicates, self._seeder.get_seed(seed))
        return self._resample(replicates, store_resampling_result)

    def _select(self, samples: Sequence[int]) -> np.ndarray:
        """Train the model if it is not, and return the positions of the samples."""
        rows = to_positions(samples, len(self.algo.learning_set))
        if not self.algo.is_trained:
            self.algo.learn([] if rows is None else rows.tolist())
        if rows is None:
            return np.asarray(adapt(self.algo).learning_samples_indices)
        return rows

    def _compute_measure(self, data: Dataset | None) -> float:
        """Measure the model on some data, or on its learning samples."""
        view = adapt(self.algo)
        return _bound(self._assess(view.partition, *read_samples(view, data)).mean())

    def _assess(
        self, partition: Partition, points: np.ndarray, weights: np.ndarray
    ) -> IndexTerms:
        """Compute the terms; one cluster gets the worst, or it would always win."""
        if len(partition.centroids) == 1:
            return IndexTerms(np.full(len(points), np.inf), weights)
        return self._compute_terms(partition, points, weights)

    def _resample(self, resampler: BaseResampler, store: bool) -> float:
        """Average over held-out samples, each under a model trained without it.

        Labels of different splits cannot be compared, so each split's model partitions
        all the samples, and only the terms of those that it left out are kept.
        """
        rows = resampler.sample_indices
        data = self.algo.learning_set.iloc[rows]
        positions = np.empty(len(self.algo.learning_set), dtype=int)
        positions[rows] = np.arange(len(rows))
        means, masses, models, labels = [], [], [], []
        for split in resampler.splits:
            model = self._copy_model()
            model.learn(split.train.tolist(), fit_transformers=self._fit_transformers)
            view = adapt(model)
            points, weights = read_samples(view, data)
            terms = self._assess(view.partition, points, weights)
            test = positions[split.test]
            held_out = IndexTerms(terms.values[test], terms.weights[test])
            means.append(held_out.mean())
            masses.append(held_out.weights.sum())
            if store:
                models.append(model)
                labels.append(view.partition.labels(points)[test])
        if store:
            self.algo.resampling_results[resampler.name] = (resampler, models, labels)
        return _bound(IndexTerms(np.array(means), np.array(masses)).mean())

    def _copy_model(self) -> BasePredictiveClusterer:
        """Copy the model, transformers included, to be trained on the same dataset."""
        dataset, results = self.algo.learning_set, self.algo.resampling_results
        return deepcopy(self.algo, memo={id(dataset): dataset, id(results): {}})


def _bound(measure: float) -> float:
    """Return the measure, or the worst one if it is infinite or undefined."""
    return measure if np.isfinite(measure) else WORST

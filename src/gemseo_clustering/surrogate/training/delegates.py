"""The GEMSEO regressors and clusterers that a mixture calls on."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning.clustering.algos.factory import ClustererFactory
from gemseo.mlearning.regression.algos.factory import RegressorFactory

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.surrogate.regressors import Regressors


@dataclass(frozen=True)
class Layout:
    """The names and sizes of the variables, which settings may refer to."""

    inputs: dict[str, int]
    outputs: dict[str, int]

    misc: dict[str, Any]
    """The dataset's metadata, where chaos expansions look for the input space."""

    def create_dataset(self, inputs: Array, outputs: Array) -> IODataset:
        """Name the columns of two matrices."""
        dataset = IODataset()
        dataset.add_input_group(inputs, list(self.inputs), self.inputs)
        dataset.add_output_group(outputs, list(self.outputs), self.outputs)
        dataset.misc.update(self.misc)
        return dataset


@dataclass(frozen=True)
class Delegate:
    """A GEMSEO algorithm, ready to be trained on arrays."""

    name: str
    settings: Mapping[str, Any]
    layout: Layout

    def fit_experts(self, inputs: Array, outputs: Array, labels: Array) -> Regressors:
        """Train one regressor on the samples of each label."""
        names = {
            "input_names": list(self.layout.inputs),
            "output_names": list(self.layout.outputs),
        }
        models = []
        for label in np.unique(labels):
            own = labels == label
            dataset = self.layout.create_dataset(inputs[own], outputs[own])
            settings = deepcopy({**self.settings, **names})
            models.append(RegressorFactory().create(self.name, dataset, **settings))
            models[-1].learn()
        return Regressors(tuple(models))

    def cluster(
        self, inputs: Array, outputs: Array, n_clusters: int
    ) -> tuple[Array, Array]:
        """Return the label of each sample, and its weight: 1, or its typicality."""
        dataset = self.layout.create_dataset(inputs, outputs)
        settings = deepcopy({**self.settings, "n_clusters": n_clusters})
        model = ClustererFactory().create(self.name, dataset, **settings)
        model.learn()
        typicalities = getattr(model, "typicalities", np.ones((len(inputs), 1)))
        return np.asarray(model.labels), typicalities.max(axis=1)

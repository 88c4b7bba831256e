"""What the settings ask of a training, and the GEMSEO algorithms that they name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning.clustering.algos.factory import ClustererFactory
from gemseo.mlearning.regression.algos.factory import RegressorFactory

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import ROUNDING
from gemseo_clustering.surrogate.fuzzy_moe_settings import FuzzyMOERegressor_Settings
from gemseo_clustering.surrogate.polynomials import count_terms
from gemseo_clustering.surrogate.regressors import Regressors
from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training.samples import TrainingSet


@dataclass(frozen=True)
class ModelSpec:
    """A GEMSEO algorithm, ready to be trained on arrays."""

    name: str
    settings: Mapping[str, Any]

    input_names: Sequence[str]
    """The variable of each column of the inputs; the settings may refer to it."""

    output_names: Sequence[str]

    misc: dict[str, Any]
    """The dataset's metadata, where chaos expansions look for the input space."""

    def fit_experts(self, samples: TrainingSet, labels: Array) -> Regressors:
        """Train one regressor on the samples of each label."""
        names = {
            "input_names": list(Counter(self.input_names)),
            "output_names": list(Counter(self.output_names)),
        }
        models = []
        for label in range(labels.max() + 1):
            own = samples.select(samples.known & (labels == label))
            dataset = self._create_dataset(own.inputs, own.values)
            settings = deepcopy({**self.settings, **names})
            models.append(RegressorFactory().create(self.name, dataset, **settings))
            models[-1].learn()
        return Regressors(tuple(models)).check_jacobian(samples.inputs)

    def cluster(
        self, samples: TrainingSet, n_clusters: int
    ) -> tuple[Array, TrainingSet]:
        """Return the known samples' labels, and the samples weighed by typicality."""
        known = samples.complete
        values = Scaling.from_range(known.values).apply(known.values)
        dataset = self._create_dataset((known.points + 1) / 2, (values + 1) / 2)
        settings = deepcopy({**self.settings, "n_clusters": n_clusters})
        model = ClustererFactory().create(self.name, dataset, **settings)
        model.learn()
        typicalities = getattr(model, "typicalities", np.ones((len(known), 1))).max(
            axis=1
        )
        weights = np.ones(len(samples))
        weights[samples.known] = typicalities / typicalities.mean() + ROUNDING
        return np.asarray(model.labels), replace(samples, weights=weights)

    def _create_dataset(self, inputs: Array, outputs: Array) -> IODataset:
        dataset = IODataset()
        sizes = Counter(self.input_names), Counter(self.output_names)
        dataset.add_input_group(inputs, list(sizes[0]), dict(sizes[0]))
        dataset.add_output_group(outputs, list(sizes[1]), dict(sizes[1]))
        dataset.misc.update(self.misc)
        return dataset


@dataclass(frozen=True)
class TrainingOptions:
    """How to train a surrogate."""

    n_experts: int | None = None
    """The number of experts, or ``None`` to choose it."""

    degree: int | None = None
    """The degree of the experts if they are polynomials."""

    expert: ModelSpec | None = None
    """The regressor to fit on each regime in the end, if it is not one of ours."""

    min_size: int = 1
    """The number of samples that an expert needs."""

    clusterer: ModelSpec | None = None
    hard: bool = False
    seed: int | None = None

    @classmethod
    def from_settings(
        cls, settings: FuzzyMOERegressor_Settings, dimension: int, *layout: Any
    ) -> Self:
        """Read the settings.

        Args:
            settings: The settings of the regressor.
            dimension: The number of inputs that vary.
            *layout: The last three fields of a :class:`ModelSpec`.
        """
        count = settings.clusterer_settings.get("n_clusters", settings.n_clusters)
        options = cls(
            None if count == "auto" else count,
            hard=settings.hard,
            seed=settings.random_state,
        )
        if settings.clusterer is not None:
            clusterer = ModelSpec(
                settings.clusterer, settings.clusterer_settings, *layout
            )
            options = replace(options, clusterer=clusterer)
        if settings.expert == "auto":
            return options
        model = RegressorFactory().get_class(settings.expert).Settings
        given = model(**settings.expert_settings)
        is_linear = settings.expert == "LinearRegressor"
        degree = 1 if is_linear else getattr(given, "degree", None)
        # Least-squares polynomials are processes with a polynomial kernel.
        is_ours = (is_linear or settings.expert == "PolynomialRegressor") and (
            given.fit_intercept and not given.penalty_level and not given.transformer
        )
        expert = ModelSpec(settings.expert, settings.expert_settings, *layout)
        return replace(
            options,
            degree=degree,
            expert=None if is_ours else expert,
            min_size=count_terms(dimension, degree) if degree else 2 * dimension + 2,
        )

    def select_outputs(self, columns: Array | list[int]) -> Self:
        """Return the options for some columns of the outputs."""
        expert, clusterer = (
            spec and replace(spec, output_names=[spec.output_names[i] for i in columns])
            for spec in (self.expert, self.clusterer)
        )
        return replace(self, expert=expert, clusterer=clusterer)

    @property
    def is_default_expert(self) -> bool:
        """Whether the experts are our Gaussian processes."""
        return self.degree is None and self.expert is None

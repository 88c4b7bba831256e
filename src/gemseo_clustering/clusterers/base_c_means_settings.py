"""The settings that the c-means clusterers share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    Field,
    FiniteFloat,
    PositiveInt,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from gemseo_clustering.clusterers.base_centroid_clusterer_settings import (
    BaseCentroidClusterer_Settings,
)
from gemseo_clustering.clusterers.callbacks import Callback
from gemseo_clustering.engine.solver import Stopping

Fuzzifier = Annotated[FiniteFloat, Field(gt=1)] | Literal["auto"]
Positive = Annotated[FiniteFloat, Field(gt=0)]


def none_if_auto(value: float | Literal["auto"]) -> float | None:
    """Return a setting, with ``None`` for "auto" as the engine expects."""
    return None if value == "auto" else value


class BaseCMeans_Settings(BaseCentroidClusterer_Settings):
    """The settings of a clusterer of the c-means family."""

    fuzzifier: Fuzzifier = Field(
        default="auto",
        description="The exponent m, greater than 1; the larger, the fuzzier. "
        '"auto" chooses one that keeps the clusters apart.',
    )

    distance: (
        Literal["euclidean", "manhattan", "cosine"] | SkipJsonSchema[Callable[..., Any]]
    ) = Field(
        default="euclidean",
        description="The name of a distance, or a function of the transformed points "
        "and centroids that returns their squared distances, one row by point.",
    )

    init_method: Literal["robust", "k-means++", "random"] = Field(
        default="robust", description="How to find the starting centroids."
    )

    initial_centroids: list[list[FiniteFloat]] | None = Field(
        default=None,
        description="The starting centroids, one row each, in the units of the data. "
        "They set the number of clusters.",
    )

    n_init: PositiveInt = Field(
        default=1, description="The number of starts, of which the best is kept."
    )

    max_iter: PositiveInt = Field(
        default=Stopping.max_iter, description="The maximum number of iterations."
    )

    epsilon: Annotated[FiniteFloat, Field(ge=0)] = Field(
        default=Stopping.epsilon,
        description="The move of the centroids, relative to the spread of the data, "
        "under which the fit has converged.",
    )

    patience: PositiveInt | None = Field(
        default=None,
        description="Stop after this many iterations without a lower objective.",
    )

    restore_best: bool = Field(
        default=False,
        description="Whether to keep the iterate of lowest objective, not the last.",
    )

    callbacks: Annotated[
        Sequence[Callback], WithJsonSchema({"type": "array", "maxItems": 0})
    ] = Field(
        default=(),
        description="The objects to call at the start, each iteration and the end. "
        "Callbacks are not pickled with the model.",
    )

    backend: Literal["auto", "jax", "numpy"] = Field(
        default="auto",
        description='The library that iterates; "auto" is JAX from 100,000 samples, '
        "or from fewer with hundreds of clusters or variables. "
        "NumPy always runs a distance function, and a fit in a forked process.",
    )

    dtype: Literal["float64", "float32"] = Field(
        default="float64", description="The precision of the iterations."
    )

    @property
    def depends_on_units(self) -> bool:
        return self.distance not in ("euclidean", "manhattan")

    @field_validator("initial_centroids", mode="before")
    @classmethod
    def _accept_arrays(cls, centroids: Any) -> Any:
        is_array = hasattr(centroids, "__array__")
        return np.asanyarray(centroids).tolist() if is_array else centroids

    @field_validator("parameters")
    @classmethod
    def _refuse_parameters(cls, parameters: Any) -> Any:
        if parameters:
            msg = f"Pass {', '.join(parameters)} as settings, not in parameters."
            raise ValueError(msg)
        return parameters

    @model_validator(mode="after")
    def _check_initial_centroids(self) -> Self:
        centroids = self.initial_centroids
        if centroids is None:
            return self
        if "n_clusters" not in self.model_fields_set:
            self.n_clusters = len(centroids)
        if len(centroids) != self.n_clusters:
            msg = (
                f"initial_centroids has {len(centroids)} row(s) and n_clusters is "
                f"{self.n_clusters!r}; make them agree, or leave n_clusters out."
            )
            raise ValueError(msg)
        if len({len(row) for row in centroids}) != 1:
            msg = "initial_centroids must have rows, all of the same length."
            raise ValueError(msg)
        if len({tuple(row) for row in centroids}) < len(centroids):
            msg = "initial_centroids has equal rows, which would never separate."
            raise ValueError(msg)
        return self

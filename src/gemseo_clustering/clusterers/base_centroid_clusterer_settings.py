"""The settings that all the clusterers share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from gemseo.mlearning.clustering.algos.base_clusterer_settings import (
    BaseClustererSettings,
)
from pydantic import Field, PositiveInt, field_validator, model_validator

from gemseo_clustering.clusterers.scaling import Scaling
from gemseo_clustering.data.transformers import EVERY_COLUMN, accept_lists
from gemseo_clustering.engine.problem import MAX_CLUSTERS
from gemseo_clustering.spelling import suggest

ClusterCount = Annotated[PositiveInt, Field(le=MAX_CLUSTERS)]


class BaseCentroidClusterer_Settings(BaseClustererSettings):
    """The settings of a clusterer whose clusters have centroids."""

    n_clusters: ClusterCount | Literal["auto"] = Field(  # type: ignore[assignment]
        default=5,
        description='The number of clusters, or "auto" to choose it from the data.',
    )

    n_clusters_range: tuple[ClusterCount, ClusterCount] = Field(
        default=(2, 20),
        description='The smallest and largest numbers of clusters that "auto" tries.',
    )

    scaling: Scaling = Field(
        default="auto",
        description='How to scale the variables if there is no transformer. "robust" '
        'divides each by its 10-90% range, "auto" does so if one range is over 10 '
        'times another, and "none" keeps the units of the data.',
    )

    weight_name: str | None = Field(
        default=None,
        description="The variable that holds the weights; it is not clustered.",
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_names(cls, settings: Any) -> Any:
        for name in settings if isinstance(settings, dict) else ():
            if name not in cls.model_fields:
                msg = f"There is no setting {name!r}. {suggest(name, cls.model_fields)}"
                raise ValueError(msg)
        return settings

    @field_validator("n_clusters_range")
    @classmethod
    def _check_order(cls, bounds: tuple[int, int]) -> tuple[int, int]:
        if bounds[0] > bounds[1]:
            msg = "Give the least number of clusters, then the most."
            raise ValueError(msg)
        return bounds

    @field_validator("transformer", mode="before")
    @classmethod
    def _accept_one_transformer(cls, transformer: Any) -> Any:
        if transformer is None or isinstance(transformer, Mapping):
            return transformer or {}
        return {EVERY_COLUMN: transformer}

    _accept_lists = field_validator("transformer")(accept_lists)

    @property
    def depends_on_units(self) -> bool:
        """Whether a setting would mean something else if the data were scaled."""
        return False

    @property
    def counts(self) -> int | range:
        """The number of clusters, or the numbers to choose among."""
        if self.n_clusters != "auto":
            return self.n_clusters
        least, most = self.n_clusters_range
        return range(least, most + 1)

"""The settings of SklearnKMeans."""

from __future__ import annotations

from typing import Any

from pydantic import field_validator

from gemseo_clustering.clusterers.base_centroid_clusterer_settings import (
    BaseCentroidClusterer_Settings,
)
from gemseo_clustering.spelling import suggest


class SklearnKMeans_Settings(BaseCentroidClusterer_Settings):
    """The settings of :class:`.SklearnKMeans`."""

    _TARGET_CLASS_NAME = "SklearnKMeans"

    @property
    def depends_on_units(self) -> bool:
        return not isinstance(self.parameters.get("init", ""), str)

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: Any) -> Any:
        valid_names = ("algorithm", "init", "max_iter", "n_init", "tol", "verbose")
        for name in parameters:
            if name in cls.model_fields:
                msg = f"Pass {name} as a setting, not in parameters."
                raise ValueError(msg)
            if name not in valid_names:
                msg = (
                    f"KMeans takes no parameter {name!r}. {suggest(name, valid_names)}"
                )
                raise ValueError(msg)
        return parameters

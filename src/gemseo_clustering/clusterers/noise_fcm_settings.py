"""The settings of NoiseFCM."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from gemseo_clustering.clusterers.base_c_means_settings import (
    BaseCMeans_Settings,
    Positive,
)


class NoiseFCM_Settings(BaseCMeans_Settings):
    """The settings of :class:`.NoiseFCM`."""

    _TARGET_CLASS_NAME = "NoiseFCM"

    noise_distance: Positive | Literal["auto"] = Field(
        default="auto",
        description="The distance from every sample to the noise cluster, in the space "
        'that the model clusters in. "auto" is the edge of the widest cluster.',
    )

    @property
    def depends_on_units(self) -> bool:
        return super().depends_on_units or self.noise_distance != "auto"

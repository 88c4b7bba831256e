"""The settings of GustafsonKessel."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from gemseo_clustering.clusterers.base_c_means_settings import BaseCMeans_Settings


class GustafsonKessel_Settings(BaseCMeans_Settings):
    """The settings of :class:`.GustafsonKessel`."""

    _TARGET_CLASS_NAME = "GustafsonKessel"

    distance: Literal["euclidean"] = Field(
        default="euclidean",
        description="The distance that each cluster stretches to its own shape.",
    )

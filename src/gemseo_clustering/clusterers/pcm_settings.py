"""The settings of PCM."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from gemseo_clustering.clusterers.base_c_means_settings import (
    BaseCMeans_Settings,
    Positive,
)


class PCM_Settings(BaseCMeans_Settings):
    """The settings of :class:`.PCM`."""

    _TARGET_CLASS_NAME = "PCM"

    init_method: Literal["robust", "k-means++", "random", "fcm"] = Field(  # type: ignore[assignment]
        default="robust",
        description="How to find the starting centroids and the widths gamma.",
    )

    k: Positive = Field(
        default=1.0,
        description="The ratio of gamma to a cluster's mean squared distance.",
    )

    max_drift: Annotated[FiniteFloat, Field(ge=0)] | None = Field(
        default=0.1,
        description="How far a centroid may move, as a fraction of the distance from "
        "its start to the nearest other start. Below 0.5, centroids cannot meet; "
        "None lifts the bound.",
    )

    update_gamma: bool = Field(
        default=False, description="Whether to compute gamma again at each iteration."
    )

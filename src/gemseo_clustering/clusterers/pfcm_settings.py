"""The settings of PFCM."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field, FiniteFloat

from gemseo_clustering.clusterers.base_c_means_settings import Fuzzifier, Positive
from gemseo_clustering.clusterers.pcm_settings import PCM_Settings


class PFCM_Settings(PCM_Settings):
    """The settings of :class:`.PFCM`."""

    _TARGET_CLASS_NAME = "PFCM"

    a: Annotated[FiniteFloat, Field(ge=0)] = Field(
        default=1.0, description="The weight of the memberships."
    )

    b: Positive = Field(default=1.0, description="The weight of the typicalities.")

    typicality_fuzzifier: Fuzzifier = Field(
        default="auto", description="The exponent of the typicalities, greater than 1."
    )

"""The settings of GathGeva."""

from __future__ import annotations

from gemseo_clustering.clusterers.gustafson_kessel_settings import (
    GustafsonKessel_Settings,
)


class GathGeva_Settings(GustafsonKessel_Settings):
    """The settings of :class:`.GathGeva`."""

    _TARGET_CLASS_NAME = "GathGeva"

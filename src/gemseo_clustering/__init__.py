"""Possibilistic and fuzzy clustering for GEMSEO."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gemseo.mlearning.clustering.algos.base_clusterer_settings import (
        BaseClustererSettings,
    )

    from gemseo_clustering.data.columns import Data

_MODULES = {
    "FCM": "fcm",
    "GathGeva": "gath_geva",
    "GustafsonKessel": "gustafson_kessel",
    "NoiseFCM": "noise_fcm",
    "PCM": "pcm",
    "PFCM": "pfcm",
}


def find_own_clusterer(name: str) -> Any:
    """Return the class of one of our c-means clusterers, or ``None`` for another name.

    GEMSEO's factory would import scikit-learn, which takes longer than most fits.
    """
    module = _MODULES.get(name)
    return module and getattr(import_module(f"{__name__}.clusterers.{module}"), name)


def create_clustering(
    name: str | BaseClustererSettings, data: Data, **settings: Any
) -> Any:
    """Create an untrained clusterer.

    Args:
        name: The name of a clusterer, such as ``"PCM"``, or its settings.
            ``"KMeans"`` stands for ``"SklearnKMeans"``.
        data: A GEMSEO dataset, a DataFrame, a dictionary of arrays, or an array with
            one row by sample.
        **settings: The settings, which override those of a settings object.

    Raises:
        ValueError: If the name or a setting is not valid.
    """
    # GEMSEO imports this package while it is itself half loaded.
    from gemseo.mlearning.clustering.algos.factory import ClustererFactory

    from gemseo_clustering.data.columns import to_dataset
    from gemseo_clustering.gemseo_internals import get_target_class_name
    from gemseo_clustering.spelling import suggest

    if not isinstance(name, str):
        chosen = {field: getattr(name, field) for field in name.model_fields_set}
        name, settings = get_target_class_name(name), chosen | settings
    name = "SklearnKMeans" if name == "KMeans" else name
    if own := find_own_clusterer(name):
        return own(data, **settings)
    factory = ClustererFactory()
    if not factory.is_available(name):
        msg = f"There is no clusterer {name!r}. {suggest(name, factory.class_names)}"
        raise ValueError(msg)
    return factory.create(name, to_dataset(data), **settings)

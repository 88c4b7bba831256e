"""The steps that bring the state of a stored model up to the present version.

They work on the plain dictionaries that :mod:`.storage` describes.
"""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from gemseo_clustering.data.columns import list_column_keys

KIND = "__record__"
"""The key under which a stored record gives the name of its class."""

_MOVED_SINCE_0_1_0 = {
    "engine.counting": ["Count"],
    "engine.partition": ["Leash"],
    "surrogate.delegates": ["Regressors"],
    "surrogate.samples": ["Scaling"],
}
"""The classes that the pickles of release 0.1.0 name, and that are no longer there."""


class MovedRecord:
    """What receives the fields of a class that has moved, while a pickle is read."""


def _restore_old_paths() -> None:
    """Let ``pickle.load`` find the classes that have moved.

    It imports a model's class, hence this module, before what the model holds.
    """
    for path, names in _MOVED_SINCE_0_1_0.items():
        module_name = f"{__package__}.{path}"
        try:
            module = import_module(module_name)
        except ModuleNotFoundError:
            module = sys.modules[module_name] = ModuleType(module_name)
        for name in names:
            setattr(module, name, type(name, (MovedRecord,), {}))


def _migrate_from_0_1_0(state: dict[str, Any]) -> None:
    attributes = state["attributes"]
    keys = list_column_keys(state["dataset"])
    for name in ("_columns", "_weight_column", "input_columns", "output_columns"):
        keys += (attributes.get(name) or {}).get("keys", ())
    attributes["_dataset_columns"] = {KIND: "Columns", "keys": (*dict.fromkeys(keys),)}
    if "_partition" in attributes:
        _migrate_clusterer_from_0_1_0(state)
    elif "output_columns" in attributes and attributes["algo"] is not None:
        _migrate_mixture_from_0_1_0(attributes)


def _migrate_clusterer_from_0_1_0(state: dict[str, Any]) -> None:
    state["settings"]["scaling"] = "none"
    attributes = state["attributes"]
    result = attributes.get("_result") or {}
    for partition in filter(None, [attributes["_partition"], result.get("partition")]):
        bound = partition.pop("leash")
        partition["drift_bound"] = bound and bound | {KIND: "DriftBound"}


def _migrate_mixture_from_0_1_0(attributes: dict[str, Any]) -> None:
    """Make the one mixture of all the outputs the only member of an ensemble."""
    n_outputs = len(attributes["output_columns"]["keys"])
    stages = attributes["_decoder"]["stages"]
    size = sum(len(stage["targets"]) for stage in stages) or n_outputs
    unknown = np.full(size, np.nan)
    member = {
        KIND: "Member",
        "mixture": attributes["algo"] | {"n_experts": attributes["n_clusters"]},
        "columns": np.arange(size),
        "variances": unknown,
    }
    attributes["algo"] = {
        KIND: "Ensemble",
        "members": (member,),
        "errors": unknown,
        "gains": unknown,
    }
    del attributes["_fitted_rows"]
    rejected = np.isin(
        attributes["_learning_samples_indices"], attributes["rejected_samples"]
    )
    attributes["rejected_values"] = np.tile(rejected[:, None], n_outputs)


MIGRATIONS = (_migrate_from_0_1_0,)
"""The step at position n changes a state of version n into one of version n + 1."""

_restore_old_paths()

"""The algorithms that a study can name, and their settings, from GEMSEO's factories."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.doe.factory import DOELibraryFactory
from gemseo.algos.opt.factory import OptimizationLibraryFactory
from gemseo.formulations.factory import MDOFormulationFactory
from gemseo.mda.factory import MDAFactory
from gemseo.mlearning.clustering.algos.factory import ClustererFactory
from gemseo.mlearning.regression.algos.factory import RegressorFactory
from gemseo.mlearning.transformers.base_transformer import TransformerFactory

from gemseo_clustering import find_own_clusterer
from gemseo_clustering.gemseo_internals import get_failed_imports
from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.config.sections import Choice
from gemseo_clustering.study.errors import (
    StudyError,
    check_name,
    error_context,
    validate,
)

if TYPE_CHECKING:
    from collections.abc import Collection

    from pydantic import BaseModel

FACTORIES: dict[str, Any] = {
    "clusterer": ClustererFactory,
    "regressor": RegressorFactory,
    "formulation": MDOFormulationFactory,
    "MDA": MDAFactory,
    "DOE algorithm": DOELibraryFactory,
    "optimizer": OptimizationLibraryFactory,
}
"""The factory of each kind of algorithm."""

_NESTED = (
    ("MDA", "main_mda_name", "main_mda_settings"),
    ("MDA", "inner_mda_name", "inner_mda_settings"),
    ("optimizer", "sub_optim_algo", "sub_optim_algo_settings"),
    ("regressor", "expert", "expert_settings"),
    ("clusterer", "clusterer", "clusterer_settings"),
)
"""The settings that name another algorithm, with the settings of that one."""

SEED_NAMES = ("seed", "random_state")

_SEED = 1
"""The first seed of GEMSEO's DOE algorithms, for the settings that have none."""


@cache
def list_settings(kind: str) -> dict[str, type[BaseModel]]:
    """Return the settings model of each algorithm of a kind."""
    factory = FACTORIES[kind]()
    if hasattr(factory, "algorithms"):
        return {
            name: factory.get_class(library).ALGORITHM_INFOS[name].Settings
            for name, library in factory.algo_names_to_libraries.items()
        }
    models = {name: factory.get_class(name).Settings for name in factory.class_names}
    if kind == "clusterer":
        # As in create_clustering.
        models["KMeans"] = models["SklearnKMeans"]
    return models


def find_settings(kind: str, name: str) -> type[BaseModel]:
    """Return the settings model of an algorithm, after checking its name."""
    if kind == "clusterer" and (own := find_own_clusterer(name)):
        return own.Settings
    check_installed(name, FACTORIES[kind](), kind, "name")
    return list_settings(kind)[name]


def check_choice(kind: str, choice: Choice) -> dict[str, Any]:
    """Check the name and the settings of an algorithm.

    Returns:
        The settings as GEMSEO takes them, with a seed where the algorithm has one.
    """
    model = find_settings(kind, choice.name)
    with error_context("settings"):
        settings = _check_settings(model, choice.settings)
    for name in model.model_fields.keys() & SEED_NAMES:
        default = model.model_fields[name].default
        settings.setdefault(name, _SEED if default is None else default)
    return settings


def check_installed(name: Any, factory: Any, kind: str, key: str) -> None:
    """Check a name in a factory, and say which packages would bring more names."""
    is_library = hasattr(factory, "algorithms")
    try:
        check_name(
            name, factory.algorithms if is_library else factory.class_names, kind
        )
    except StudyError as error:
        text = str(error)
        failures = get_failed_imports(factory)
        missing = re.findall(r"No module named '(\w+)", " ".join(failures.values()))
        if missing:
            packages = enumerate_names(sorted(set(missing)))
            text += f" Others need a package that is not installed: {packages}."
        raise StudyError(text, key) from None


def check_transformer_keys(settings: dict[str, Any], names: Collection[str]) -> None:
    """Refuse the transformers that GEMSEO would ignore."""
    for name in settings.get("transformer", ()):
        check_name(name, names, "variable or group", "settings", "transformer", name)


def find_seed(settings: dict[str, Any]) -> int | None:
    """Return the seed among some settings."""
    return next((settings[name] for name in SEED_NAMES if name in settings), None)


def _check_settings(model: type[BaseModel], settings: dict[str, Any]) -> dict[str, Any]:
    """Validate settings, after building the arrays and transformers that they name."""
    for name in settings:
        check_name(name, model.model_fields, "setting", name)
    settings = dict(settings)
    for kind, name_key, settings_key in _NESTED:
        field = model.model_fields.get(name_key)
        name = settings.get(name_key, field.default) if field else ""
        if name and name != "auto":
            check_installed(name, FACTORIES[kind](), kind, name_key)
            if isinstance(nested := settings.get(settings_key), dict):
                with error_context(settings_key):
                    nested_model = list_settings(kind)[name]
                    settings[settings_key] = _check_settings(nested_model, nested)

    if isinstance(settings.get("transformer"), dict):
        settings["transformer"] = {
            name: _read_transformer(name, transformer)
            for name, transformer in settings["transformer"].items()
        }
    if isinstance(settings.get("samples"), list):
        with error_context("samples"):
            settings["samples"] = np.array(settings["samples"], dtype=float, ndmin=2)
    validate(model, settings)
    return settings


def _read_transformer(key: str, data: Any) -> tuple[str, dict[str, Any]]:
    """Check a transformer: a name, or a name and settings in a mapping or a pair."""
    with error_context("transformer", key):
        if isinstance(data, list | tuple):
            if len(data) != 2:
                raise StudyError("Expected a name, or a name and its settings.")
            data = {"name": data[0], "settings": data[1]}
        choice = validate(Choice, data)
        factory = TransformerFactory()
        check_name(choice.name, factory.class_names, "transformer")
        factory.get_class(choice.name)(**choice.settings)
    return choice.name, choice.settings

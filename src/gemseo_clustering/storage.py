"""What a pickled model holds, and how it is loaded.

A model pickles as a call to :func:`load_model` on a dictionary:

- ``version``: the version of this format;
- ``class``: the model's class, by name if it is one of ours;
- ``dataset``, ``settings``: the arguments of its constructor;
- ``attributes``: the rest, such as what it has learnt.

Our records, such as a partition, are stored as dictionaries of their fields, so their
classes are free to move. Other objects, such as a user's transformers, experts or
distance function, are pickled as they are. After a release, renaming a stored record,
field or attribute takes a new version, and a step in :mod:`.migrations`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from gemseo_clustering.data.columns import Columns
from gemseo_clustering.data.jitter import Jitter
from gemseo_clustering.data.transformers import Stage, Transformation
from gemseo_clustering.migrations import KIND, MIGRATIONS, MovedRecord

VERSION = len(MIGRATIONS)
"""The version of the state; the pickles of release 0.1.0 count as version 0."""


class StoredModel:
    """A GEMSEO model that pickles as a versioned state."""

    _RECORDS: ClassVar[tuple[type, ...]] = (Columns, Jitter, Stage, Transformation)
    """The dataclasses and named tuples of this package that the attributes may hold."""

    _ATTR_NOT_TO_SERIALIZE: ClassVar[set[str]] = set()
    """The attributes that the constructor derives from the settings."""

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[dict[str, Any]]]:
        return load_model, (self._create_state(vars(self), VERSION, _read_fields),)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Load a pickle of release 0.1.0, which holds the attributes as they were."""
        state = self._create_state(attributes, 0, _read_old_fields)
        self.__dict__ = vars(load_model(state))

    def __copy__(self) -> Self:
        model = object.__new__(type(self))
        model.__dict__ = dict(vars(self))
        return model

    @classmethod
    def _create_state(
        cls,
        attributes: Mapping[str, Any],
        version: int,
        read_fields: Callable[[Any], Mapping[str, Any]],
    ) -> dict[str, Any]:
        def pack(value: Any) -> Any:
            if type(value) in cls._RECORDS or isinstance(value, MovedRecord):
                packed = {name: pack(v) for name, v in read_fields(value).items()}
                return {KIND: type(value).__name__, **packed}
            return tuple(map(pack, value)) if type(value) is tuple else value

        stored = {
            name: pack(value)
            for name, value in attributes.items()
            if name not in cls._ATTR_NOT_TO_SERIALIZE
        }
        settings = dict(stored.pop("_settings"))
        # A callback may hold a figure or a file.
        settings.pop("callbacks", None)
        is_ours = cls.__module__.startswith(f"{__package__}.")
        return {
            "version": version,
            "class": f"{cls.__module__}:{cls.__qualname__}" if is_ours else cls,
            "dataset": stored.pop("_learning_set"),
            "settings": settings,
            "attributes": stored,
        }


def load_model(state: dict[str, Any]) -> Any:
    """Rebuild a model from its state. Pickles name this function: it must stay here.

    The model goes through its constructor, so the settings and attributes that are
    newer than the state take their defaults.

    Raises:
        ValueError: If a later version of this package wrote the state.
    """
    if state["version"] > VERSION:
        msg = (
            "This model was saved by a later version of gemseo-clustering: its format "
            f"is version {state['version']}, and this one reads up to {VERSION}. "
            "Upgrade gemseo-clustering to open it."
        )
        raise ValueError(msg)
    for migrate in MIGRATIONS[state["version"] :]:
        migrate(state)
    cls = state["class"]
    cls = resolve_name(cls) if isinstance(cls, str) else cls
    records = {record.__name__: record for record in cls._RECORDS}

    def unpack(value: Any) -> Any:
        if type(value) is dict and KIND in value:
            values = {name: unpack(v) for name, v in value.items() if name != KIND}
            return records[value[KIND]](**values)
        return tuple(map(unpack, value)) if type(value) is tuple else value

    attributes = {name: unpack(value) for name, value in state["attributes"].items()}
    # The user may have edited the dataset into one that the constructor would refuse.
    dataset, keys = state["dataset"], attributes["_dataset_columns"].keys
    placeholder = type(dataset)([[0.0] * len(keys)], columns=keys)
    model = cls(placeholder, **state["settings"])
    vars(model).update(attributes, _learning_set=dataset)
    return model


def _read_fields(record: Any) -> Mapping[str, Any]:
    if is_dataclass(record):
        return {f.name: getattr(record, f.name) for f in fields(record) if f.init}
    return record._asdict()


def _read_old_fields(record: Any) -> Mapping[str, Any]:
    """Return the fields that a pickle gave to a record, whatever its class has now."""
    return _read_fields(record) if isinstance(record, tuple) else vars(record)

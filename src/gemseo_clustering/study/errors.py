"""Errors that point at a key of a study."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from gemseo_clustering.spelling import MAX_LISTED, enumerate_names, suggest

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

Key = tuple[str | int, ...]
"""The path to a value of a study, such as ``("surrogates", 0, "name")``."""

Model = TypeVar("Model", bound=BaseModel)


class Fault(NamedTuple):
    """One thing that is wrong in a study."""

    text: str
    key: Key = ()
    place: str = ""
    """The file and the line, where they are known."""

    def __str__(self) -> str:
        steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in self.key)
        key = "".join(steps).removeprefix(".")
        return ": ".join(part for part in (self.place, key, self.text) if part)


class StudyError(ValueError):
    """A study cannot be read or run; the message says where and why."""

    faults: list[Fault]

    def __init__(self, text: str, *key: str | int) -> None:
        super().__init__(text)
        self.faults = [Fault(text, key)]

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


@contextmanager
def error_context(*key: str | int) -> Iterator[None]:
    """Raise any exception of a block as a StudyError, with a key before its own."""
    try:
        yield
    except StudyError as error:
        error.faults = [f._replace(key=key + f.key) for f in error.faults]
        raise
    except Exception as error:
        text = str(error) if type(error) is ValueError else describe_exception(error)
        raise StudyError(text, *key) from error


def describe_exception(error: BaseException) -> str:
    """Return the type and the message of an exception."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def check_name(name: Any, names: Collection[str], kind: str, *key: str | int) -> None:
    """Raise an error that suggests the nearest name, unless a name is a valid one."""
    if not isinstance(name, str) or name not in names:
        raise StudyError(_describe_unknown(name, names, kind), *key)


def check_names(
    names: Iterable[str], valid_names: Collection[str], kind: str, *key: str | int
) -> None:
    """Check that the names in a list are valid, and that none is repeated."""
    seen = set()
    for position, name in enumerate(names):
        check_name(name, valid_names, kind, *key, position)
        if name in seen:
            raise StudyError(f"{name!r} is given twice.", *key, position)
        seen.add(name)


def validate(model: type[Model], data: Any) -> Model:
    """Validate data with a Pydantic model, and raise a StudyError if it is invalid."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        details = invalid.errors()[: 10 * MAX_LISTED]

    texts: dict[Key, list[str]] = {}
    # A misspelt key is also a missing one: name the cause first.
    for detail in sorted(details, key=lambda d: d["type"] != "extra_forbidden"):
        location = detail["loc"]
        key = _follow(data, location)
        if detail["type"] == "extra_forbidden":
            text = _describe_unknown(location[-1], _list_fields(model, location), "key")
        elif detail["type"] == "missing":
            key, text = (*key, location[-1]), "This key is required."
        elif detail["type"] == "model_type":
            fields = enumerate_names(_list_fields(model, (*location, "")))
            text = f"Expected a mapping with keys among {fields}."
        else:
            text = detail["msg"].removeprefix("Value error, ")
            if isinstance(detail["input"], str | int | float | None):
                text = f"{text.rstrip('.')}; got {detail['input']!r:.60}"
            text += "" if text.endswith((".", "?")) else "."
        texts.setdefault(key, []).append(text)

    # Each member of a union complains: the one that got deepest is the one meant.
    parents = {key[:size] for key in texts for size in range(len(key))}
    error = StudyError("")
    error.faults = [
        Fault(" Or: ".join(dict.fromkeys(alternatives)), key)
        for key, alternatives in texts.items()
        if key not in parents
    ][:MAX_LISTED]
    raise error


def _describe_unknown(name: Any, names: Collection[str], kind: str) -> str:
    """Say that a name is unknown, with the nearest valid one."""
    return f"Unknown {kind} {name!r:.80}. {suggest(name, names)}"


def _follow(data: Any, location: Key) -> Key:
    """Keep the steps of a Pydantic location that are in the data."""
    key = []
    for step in location:
        in_mapping = isinstance(data, dict) and step in data
        if in_mapping or (isinstance(data, list) and step in range(len(data))):
            key.append(step)
            data = data[step]
    return tuple(key)


def _list_fields(model: type[BaseModel], location: Key) -> list[str]:
    """List the fields of the model that holds the last step of a location."""
    for step in location[:-1]:
        if step in model.model_fields:
            model = next(_find_models(model.model_fields[str(step)].annotation), model)
    return list(model.model_fields)


def _find_models(annotation: Any) -> Iterator[type[BaseModel]]:
    """Find the Pydantic models in a type annotation."""
    if hasattr(annotation, "model_fields"):
        yield annotation
    for argument in get_args(annotation):
        yield from _find_models(argument)

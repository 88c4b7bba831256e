"""The disciplines of a study, from GEMSEO's factory or from users' files."""

from __future__ import annotations

import importlib
import inspect
import sys
import traceback
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemseo.core.discipline import Discipline
from gemseo.disciplines.auto_py import AutoPyDiscipline
from gemseo.disciplines.factory import DisciplineFactory
from pydantic import create_model

from gemseo_clustering.gemseo_internals import has_own_jacobian
from gemseo_clustering.study.config.algorithm_names import check_installed
from gemseo_clustering.study.errors import (
    StudyError,
    check_name,
    describe_exception,
    error_context,
    validate,
)
from gemseo_clustering.study.simulation.file_dependencies import (
    Digests,
    FileTracker,
    digest_file,
    list_own_modules,
    shorten_path,
)

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    import numpy as np

    from gemseo_clustering.study.config.sections import DisciplineSection


@dataclass
class LoadedDiscipline:
    """A discipline of a study, with the digests that tell whether it has changed."""

    section: DisciplineSection
    discipline: Discipline

    default_inputs: dict[str, np.ndarray]
    """The values of the design space that it was given."""

    package_digests: list[list[str | None]]
    """The digests of the installed packages that define its class."""

    file_digests: list[str | None]
    """The digests of the files that its section names."""

    digests: Digests
    """The files that were read to create it."""

    @property
    def declared(self) -> Digests:
        """The digests of the files that its section names, by path."""
        paths = filter(None, [self.section.file, *self.section.depends_on])
        return dict(zip(map(shorten_path, paths), self.file_digests, strict=True))

    @property
    def name(self) -> str:
        """The name by which other sections refer to it."""
        return str(self.section.settings.get("name") or self.section.name)


def load_discipline(
    section: DisciplineSection, default_inputs: dict[str, np.ndarray]
) -> LoadedDiscipline:
    """Create a discipline, from the folder of the study."""
    tracker = FileTracker(Path.cwd())
    with import_beside([section]), tracker.watch():
        definition = _find_definition(section)
        with error_context("settings"):
            discipline = _instantiate(definition, section.settings)
        packages = {c.__module__.partition(".")[0] for c in type(discipline).__mro__}
        own_modules = list_own_modules()
        if section.file or packages & own_modules.keys():
            tracker.add(own_modules.values())
        code = [_digest_package(name) for name in sorted(packages - own_modules.keys())]

    for position, path in enumerate(section.depends_on):
        if not path.is_file():
            raise StudyError(f"There is no file {path}.", "depends_on", position)
    files = [digest_file(p) for p in (section.file, *section.depends_on) if p]

    if not has_own_jacobian(discipline) and (
        discipline.linearization_mode == discipline.LinearizationMode.AUTO
    ):
        discipline.set_jacobian_approximation()
    set_defaults(discipline, default_inputs)
    digests = tracker.take_new_digests()
    return LoadedDiscipline(section, discipline, default_inputs, code, files, digests)


def set_defaults(discipline: Discipline, values: dict[str, np.ndarray]) -> None:
    """Set the default value of those inputs of a discipline that are given one."""
    grammar = discipline.io.input_grammar
    for name, value in values.items():
        if name in grammar:
            converter = grammar.data_converter
            grammar.defaults[name] = converter.convert_array_to_value(name, value)


def find_discipline(loaded: Sequence[LoadedDiscipline], name: str) -> LoadedDiscipline:
    """Return the one discipline that has a name."""
    check_name(name, [item.name for item in loaded], "discipline")
    found, *others = (item for item in loaded if item.name == name)
    if others:
        raise StudyError(f"Several disciplines are named {name!r}: set their names.")
    return found


def check_inputs(disciplines: Sequence[Discipline], names: Iterable[str]) -> None:
    """Check that every input is among some names or has a default value."""
    known = set(names)
    for discipline in disciplines:
        grammar = discipline.io.input_grammar
        if missing := sorted(set(grammar.required_names) - known - {*grammar.defaults}):
            raise StudyError(
                f"The input {missing[0]!r} of {discipline.name} has no value: "
                "add it to the design space."
            )


@contextmanager
def import_beside(sections: Iterable[DisciplineSection]) -> Iterator[None]:
    """Within a block, import afresh the modules in the folders of some disciplines.

    A module that Python holds in memory, or has compiled, may predate an edit.
    """
    folders = [section.file.resolve().parent for section in sections if section.file]

    def pop_modules() -> dict[str, Any]:
        return {
            name: sys.modules.pop(name)
            for name, file in list_own_modules().items()
            if any(_is_imported_from(folder, name, Path(file)) for folder in folders)
        }

    saved = pop_modules(), sys.path, sys.dont_write_bytecode
    sys.path, sys.dont_write_bytecode = [*map(str, folders), *sys.path], True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        pop_modules()
        modules, sys.path, sys.dont_write_bytecode = saved
        sys.modules.update(modules)


def _is_imported_from(folder: Path, name: str, file: Path) -> bool:
    """Tell whether a module is in a folder, and not in a library somewhere below."""
    package = name.partition(".")[0]
    return file.parent == folder or file.is_relative_to(folder / package)


def _find_definition(section: DisciplineSection) -> Any:
    """Return the class or the function that a section names."""
    if section.file is None:
        factory = DisciplineFactory()
        check_installed(section.name, factory, "discipline", "name")
        return factory.get_class(section.name)

    with error_context("file"):
        module = _import_file(section.file.resolve())
    definitions = {
        name: value
        for name, value in vars(module).items()
        if inspect.isfunction(value)
        or (isinstance(value, type(Discipline)) and issubclass(value, Discipline))
    }
    check_name(section.name, definitions, "discipline class or function", "name")
    return definitions[section.name]


def _import_file(path: Path) -> Any:
    """Import a Python file whose folder is on the import path."""
    if not path.is_file() or path.suffix != ".py":
        raise StudyError(f"There is no Python file {path}.")
    try:
        module = importlib.import_module(path.stem)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"Line {f.lineno}: " for f in frames if f.filename == str(path)]
        raise StudyError("".join(lines[-1:]) + describe_exception(error)) from error
    if getattr(module, "__file__", None) != str(path):
        raise StudyError(f"Another module is named {path.stem!r}: rename the file.")
    return module


def _instantiate(definition: Any, settings: dict[str, Any]) -> Discipline:
    """Create a discipline from its class, or from a function."""
    class_, arguments = definition, ()
    if inspect.isfunction(definition):
        class_, arguments = AutoPyDiscipline, (definition,)  # type: ignore[assignment]

    parameters = inspect.signature(class_).parameters
    if all(p.kind is not p.VAR_KEYWORD for p in parameters.values()):
        for name in settings:
            check_name(name, parameters, "setting", name)

    # A constructor has no settings model, but its plain annotations make one.
    fields: dict[str, Any] = {
        name: (type_, None)
        for name in settings.keys() & parameters.keys()
        for type_ in (bool, int, float, str)
        if parameters[name].annotation in (type_, type_.__name__)
        and settings[name] is not parameters[name].default
    }
    plain = validate(create_model("Settings", **fields), settings)
    return class_(*arguments, **settings | dict(plain))


@cache
def _digest_package(name: str) -> list[str | None]:
    """Digest the code of an installed package, whose version may not follow edits."""
    file = getattr(sys.modules.get(name), "__file__", None)
    if name in sys.stdlib_module_names or file is None:
        return []
    path = Path(file)
    paths = sorted(path.parent.rglob("*.py")) if path.stem == "__init__" else [path]
    return [digest_file(path) for path in paths]

"""The text of a study file: its data, and the line of each key."""

from __future__ import annotations

import re
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.resolver import VersionedResolver

from gemseo_clustering.study.errors import Fault, Key, StudyError, error_context

if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_BYTES = 200_000
"""The size of the largest study file."""

MAX_DEPTH = 20
"""The deepest nesting of mappings and lists, aliases expanded."""

MAX_VALUES = 100_000
"""The largest number of keys and values, aliases expanded."""

_NUMBER = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
"""A decimal number in the core schema of YAML 1.2."""


class Document:
    """A study as the user wrote it: a file or a dictionary."""

    folder: Path
    """What the paths in the study are relative to."""

    def __init__(self, source: Path | dict[str, Any], name: str = "study.yaml") -> None:
        self._source = source
        self._root: nodes.Node | None = None
        path = source if isinstance(source, Path) else Path(name)
        self.folder, self.name = path.absolute().parent.resolve(), path.stem
        self._place = str(source) if isinstance(source, Path) else ""

    def read(self) -> Any:
        """Return the data of the study; a file is YAML 1.2, hence also JSON."""
        if not isinstance(self._source, Path):
            return self._source
        if not self._source.is_file():
            raise StudyError("There is no such file.")
        with self._source.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise StudyError(f"A study file holds at most {MAX_BYTES:,} bytes.")

        try:
            _check_extent(_create_parser().parse(content))
            self._root = _create_parser().compose(content)
            if self._root is None:
                raise StudyError("The file is empty.")
            return _create_parser().load(content)
        except ReaderError as invalid:
            line = content[: invalid.position].count(b"\n")
            text = f"The file is not plain UTF-8 text: {invalid.reason}"
        except MarkedYAMLError as invalid:
            text = ", ".join(filter(None, [invalid.context, invalid.problem]))
            if text.startswith("mapping values"):
                text += "; check the indentation, and the space after each colon"
            line = (invalid.problem_mark or invalid.context_mark).line
        error = StudyError("")
        error.faults = [Fault(f"{text}.", (), self._name_line(line))]
        raise error

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Add the file name and the line number to any error raised in a block."""
        try:
            with error_context():
                yield
        except StudyError as error:
            error.faults = [
                fault._replace(place=fault.place or self._locate(fault.key))
                for fault in error.faults
            ]
            raise

    def _name_line(self, index: int) -> str:
        return f"{self._place}, line {index + 1}"

    def _locate(self, key: Key) -> str:
        """Name the line of a key, or of the nearest parent that the file has."""
        place, node = self._place, self._root
        for step in key:
            children = {}
            if isinstance(node, nodes.MappingNode):
                children = {str(name.value): (name, item) for name, item in node.value}
            elif isinstance(node, nodes.SequenceNode):
                children = {str(i): (item, item) for i, item in enumerate(node.value)}
            if str(step) not in children:
                break
            start, node = children[str(step)]
            place = self._name_line(start.start_mark.line)
        return place


class _Constructor(SafeConstructor):
    """A builder of plain data."""

    def construct_scalar(self, node: nodes.Node) -> str:
        # JSON escapes some characters in two halves, which the parser leaves apart.
        text = super().construct_scalar(node)
        return text.encode("utf-16", "surrogatepass").decode("utf-16")


class _Resolver(VersionedResolver):
    """The types of YAML 1.2's core schema, where the library departs from them."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        name = str(tag).rpartition(":")[2]
        if name in ("timestamp", "value"):
            return self.DEFAULT_SCALAR_TAG
        if name == "str" and implicit[0] and _NUMBER.fullmatch(value):
            return super().resolve(kind, "0.0", implicit)
        return tag


def _create_parser() -> YAML:
    """Create the parser written in Python, since the C one follows YAML 1.1."""
    parser = YAML(typ="safe", pure=True)
    parser.Constructor, parser.Resolver = _Constructor, _Resolver
    return parser


def _check_extent(stream: Iterator[events.Event]) -> None:
    """Refuse a document that is too deep or too large, before building any of it."""
    n_values = 0
    # For each open collection: its anchor, the count at its start, its height so far.
    opened: list[list[Any]] = [[None, 0, 0]]
    extents: dict[str | None, tuple[int, int]] = {}
    for event in stream:
        size, height = 0, 0
        if isinstance(event, events.CollectionStartEvent):
            # An alias inside its own anchor has no end.
            extents[event.anchor] = (0, MAX_DEPTH + 1)
            opened.append([event.anchor, n_values, 0])
            size = 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start, height = opened.pop()
            height += 1
            extents[anchor] = (n_values - start, height)
        elif isinstance(event, events.AliasEvent):
            size, height = extents.get(event.anchor, (1, 0))
        elif isinstance(event, events.ScalarEvent):
            size = 1

        n_values += size
        opened[-1][2] = max(opened[-1][2], height)
        if len(opened) - 1 + height > MAX_DEPTH:
            text = f"A study file nests at most {MAX_DEPTH} levels deep"
            raise MarkedYAMLError(problem=text, problem_mark=event.start_mark)
        if n_values > MAX_VALUES:
            text = f"A study file holds at most {MAX_VALUES:,} values, aliases expanded"
            raise MarkedYAMLError(problem=text, problem_mark=event.start_mark)

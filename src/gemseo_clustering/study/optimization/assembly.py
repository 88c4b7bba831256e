"""Which outputs come from a surrogate, and which from a true discipline."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Sequence

    from gemseo.core.discipline import Discipline

D = TypeVar("D", bound="Discipline")


def find_needed_names(
    disciplines: Sequence[Discipline], names: Iterable[str]
) -> set[str]:
    """Return some outputs with all the variables that they depend on."""
    needed, size = set(names), -1
    while len(needed) > size:
        size = len(needed)
        for discipline in disciplines:
            if not needed.isdisjoint(discipline.io.output_grammar):
                needed.update(discipline.io.input_grammar)
    return needed


def keep_needed(disciplines: Sequence[D], names: Iterable[str]) -> list[D]:
    """Keep the disciplines that some outputs depend on."""
    needed = find_needed_names(disciplines, names)
    return [d for d in disciplines if not needed.isdisjoint(d.io.output_grammar)]


def hide_outputs(discipline: Discipline, names: Collection[str]) -> None:
    """Leave to surrogates some of the outputs of a proxy for a discipline."""
    grammar = discipline.io.output_grammar
    grammar.restrict_to([name for name in grammar if name not in names])

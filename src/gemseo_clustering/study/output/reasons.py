"""The reasons of failures, grouped by what they say apart from their numbers."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

MAX_REASONS = 6
"""The number of groups, of which the last holds all the rarer reasons."""

_MAX_LENGTH = 400

_DETAILS = re.compile(r" \| Run folder: .*?(?= \| Output: |$)|(?<= \| Output: ).* / ")
"""The run folder, and all the lines of a solver's output but the last."""

_VALUE = re.compile(r"(\b[0-9a-f-]{8,}\b|(?<![\w\[])[-+]?\.?\d(?:[\w.+-]*\w)?)")
"""An identifier or a number, unless it is in a name such as ``g_1`` or ``x[0]``."""


def group_reasons(errors: Mapping[int, str]) -> dict[str, list[int]]:
    """Return the rows of each kind of reason, the most common first.

    A number that differs between the reasons of one kind is written as an ellipsis.
    """
    rows_by_text: dict[str, list[int]] = {}
    for row, reason in errors.items():
        rows_by_text.setdefault(_DETAILS.sub("", reason), []).append(row)
    kinds: dict[tuple[str, ...], list[list[str]]] = {}
    for text in rows_by_text:
        parts = _VALUE.split(text)
        kinds.setdefault(tuple(parts[::2]), []).append(parts)

    groups: dict[str, list[int]] = {}
    for texts in kinds.values():
        variants = map(set, zip(*texts, strict=True))
        text = "".join("…" if len(words) > 1 else min(words) for words in variants)
        if len(text) > _MAX_LENGTH:
            text = f"{text[: _MAX_LENGTH // 2]} … {text[-_MAX_LENGTH // 2 :]}"
        rows = (row for parts in texts for row in rows_by_text["".join(parts)])
        groups.setdefault(text, []).extend(rows)

    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    if len(ranked) > MAX_REASONS:
        rare = ranked[MAX_REASONS - 1 :]
        others = [row for _, rows in rare for row in rows]
        ranked[MAX_REASONS - 1 :] = [(f"{len(rare):,} other reasons", others)]
    return dict(ranked)

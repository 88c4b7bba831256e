"""Suggesting the name that a user meant."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches

MAX_LISTED = 12
"""The number of names or faults that a message lists."""


def enumerate_names(names: Iterable[str]) -> str:
    """Join names, up to a readable number of them."""
    names = list(names)
    more = f" and {len(names) - MAX_LISTED:,} more" * (len(names) > MAX_LISTED)
    return ", ".join(names[:MAX_LISTED]) + more


def suggest(name: object, valid_names: Iterable[str]) -> str:
    """Return a sentence with the valid name that is near, or with the nearest ones."""
    names = {valid.casefold(): valid for valid in valid_names}
    typed = str(name)[:80].casefold()
    if not names:
        return "There is none to choose from."
    if close := get_close_matches(typed, names, 1):
        return f"Did you mean {names[close[0]]!r}?"
    ranked = get_close_matches(typed, names, len(names), cutoff=0)
    return f"The nearest are: {enumerate_names(names[key] for key in ranked)}."

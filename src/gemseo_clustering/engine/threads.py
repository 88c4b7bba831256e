"""Running pieces of one job on the processor's cores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from joblib import cpu_count

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")


@cache
def count_cores() -> int:
    """Return the number of cores that this process may use."""
    return cpu_count()


def map_on_threads(
    function: Callable[[Piece], Outcome], pieces: Sequence[Piece], n_threads: int = 0
) -> list[Outcome]:
    """Apply a function to pieces, on one thread by core unless told otherwise."""
    if len(pieces) < 2:
        return [function(piece) for piece in pieces]
    # A pool that outlived the call would be dead in a forked child.
    with ThreadPoolExecutor(n_threads or count_cores()) as pool:
        return list(pool.map(function, pieces))


def split(n_items: int, longest: int, multiple: int = 1) -> list[slice]:
    """Cut a range evenly into a multiple of some number of slices, none too long."""
    n_slices = min(multiple * -(-n_items // (multiple * longest)), n_items)
    return [
        slice(index * n_items // n_slices, (index + 1) * n_items // n_slices)
        for index in range(n_slices)
    ]

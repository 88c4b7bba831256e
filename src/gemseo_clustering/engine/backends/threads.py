"""Running pieces of one job on the processor's cores."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from math import inf
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from gemseo_clustering.engine.arrays import Array

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")

_MIN_THREADED_WORK = 2**20

_MIN_BLOCK_SIZE = 64
"""The samples that make it worth going through a large model once more."""

_MAX_BLOCK_SIZE = 2**15


@cache
def count_cores() -> int:
    """Return the number of cores that this process may use."""
    return cpu_count()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _Threads:
    """The threads of one process."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(count_cores(), "gemseo-clustering")
        self.lock = Lock()
        self.n_jobs = 0
        self.blas_limit: Any = None


@cache
def _threads(process_id: int) -> _Threads:
    # A forked child needs its own: those of its parent are dead.
    return _Threads()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread until the last job that asked for it is over.

    Its threads spin after each small product, on the cores that ours need.
    """
    threads = _threads(os.getpid())
    with threads.lock:
        if not threads.n_jobs:
            threads.blas_limit = _blas().limit(limits=1)
        threads.n_jobs += 1
    try:
        yield
    finally:
        with threads.lock:
            threads.n_jobs -= 1
            if not threads.n_jobs:
                threads.blas_limit.restore_original_limits()


def map_on_threads(
    function: Callable[[Piece], Outcome], pieces: Sequence[Piece], work: float = inf
) -> list[Outcome]:
    """Apply a function to pieces, on one thread by core if that is worth waking them.

    Args:
        function: What to apply.
        pieces: What to apply it to.
        work: About how many numbers the whole job goes through.
    """
    if len(pieces) < 2 or work < _MIN_THREADED_WORK:
        return [function(piece) for piece in pieces]

    outcomes: list[Any] = [None] * len(pieces)
    queue = iter(list(enumerate(pieces)))

    def take_pieces() -> None:
        try:
            for index, piece in queue:
                outcomes[index] = function(piece)
        finally:
            deque(queue, maxlen=0)  # An error or an interruption stops every thread.

    pool, n_helpers = _threads(os.getpid()).pool, min(count_cores(), len(pieces)) - 1
    with serial_blas():
        helpers = [pool.submit(take_pieces) for _ in range(n_helpers)]
        try:
            take_pieces()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            for helper in started:
                helper.result()
    return outcomes


def map_rows(function: Callable[[Array], Array], rows: Array, width: int) -> Array:
    """Apply a function to blocks of rows, and join its results, which have as many.

    Args:
        function: What to apply.
        rows: At least one row.
        width: About how many temporary numbers the function needs for a row.
    """
    if len(rows) <= block_size(width):
        return np.ascontiguousarray(function(rows))
    template = function(rows[:1])
    result = np.empty((len(rows), *template.shape[1:]), template.dtype)

    def fill(block: slice) -> None:
        result[block] = function(rows[block])

    with serial_blas():
        map_on_threads(fill, split(len(rows), block_size(width)), len(rows) * width)
    return result


def block_size(n_temporaries: int) -> int:
    """Return how many samples fit in the cache, each needing so many numbers."""
    return min(max(2**18 // n_temporaries, _MIN_BLOCK_SIZE), _MAX_BLOCK_SIZE)


def split(n_items: int, longest: int, multiple: int = 1) -> list[slice]:
    """Cut a range evenly into a multiple of some number of slices, none too long."""
    n_slices = min(multiple * -(-n_items // (multiple * longest)), n_items)
    return [
        slice(index * n_items // n_slices, (index + 1) * n_items // n_slices)
        for index in range(n_slices)
    ]

"""Large arrays, some rows at a time, so that the temporaries stay small."""

from collections.abc import Callable

import numpy as np

from gemseo_clustering.engine.arrays import Array

_ROWS_PER_BLOCK = 2**13


def split_rows(array: Array) -> list[Array]:
    """Return views of an array's rows in blocks, of which there is at least one."""
    return np.split(array, range(_ROWS_PER_BLOCK, len(array), _ROWS_PER_BLOCK))


def map_blocks(function: Callable[[Array], Array], array: Array) -> Array:
    """Apply a function to blocks of rows, and join its results."""
    template = function(array[:1])
    result = np.empty((len(array), *template.shape[1:]), template.dtype)
    for part, block in zip(split_rows(result), split_rows(array), strict=True):
        part[:] = function(block)
    return result

"""The dataset that a model learns from, and a way to tell that it has changed."""

from __future__ import annotations

from typing import Any

import numpy as np
from gemseo.datasets.dataset import Dataset
from xxhash import xxh3_64

from gemseo_clustering.data.columns import Columns, to_dataset
from gemseo_clustering.engine.arrays import Array

_NO_DATA = Dataset()

_BLOCK_SIZE = 2**15
"""The numbers that are hashed at a time, few enough to be reordered in the cache."""


class ChangedDataError(RuntimeError):
    """The error that the dataset is no longer the one that a model learnt from."""


def compute_digest(*arrays: Array | None) -> int:
    """Return a hash of the numbers in some arrays, whatever their layout in memory."""
    digest = xxh3_64()
    for array in arrays:
        if array is not None and array.size:
            step = _BLOCK_SIZE // array[:1].size + 1
            for start in range(0, len(array), step):
                digest.update(np.ascontiguousarray(array[start : start + step]).data)
    return digest.intdigest()


class LearningSet:
    """The ``learning_set`` of a model, which looks empty to GEMSEO's constructor.

    That constructor copies every variable only to count its columns, which takes
    longer than a fit, and it fails on a dataset whose columns have been selected.
    """

    def __set__(self, model: Any, data: Dataset) -> None:
        model._learning_set = to_dataset(data)

    def __get__(self, model: Any, owner: type | None = None) -> Dataset:
        is_open = getattr(model, "_learning_set_is_open", False)
        return model._learning_set if is_open else _NO_DATA

    @staticmethod
    def open(model: Any) -> None:
        """Show the learning set and its sizes, once GEMSEO's constructor is over."""
        model._learning_set_is_open = True
        model._dataset_columns = columns = Columns.select(model.learning_set)
        model.sizes = {name: len(where) for name, where in columns.positions.items()}

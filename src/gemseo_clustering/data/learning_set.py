"""A model's learning set, kept from the faults of GEMSEO's constructor."""

from __future__ import annotations

from typing import Any

from gemseo.datasets.dataset import Dataset

from gemseo_clustering.data.columns import Columns, to_dataset

_NO_DATA = Dataset()


class LearningSet:
    """The ``learning_set`` attribute of a model, empty until the model opens it.

    GEMSEO's constructor copies every variable only to count its columns, which takes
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

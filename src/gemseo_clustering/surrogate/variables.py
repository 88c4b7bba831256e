"""The columns of a dataset that a regressor takes as its inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence

from gemseo.datasets.dataset import Dataset
from gemseo.datasets.io_dataset import IODataset
from pandas import MultiIndex

from gemseo_clustering.data.columns import Columns, list_column_keys
from gemseo_clustering.spelling import suggest


def add_groups(data: Dataset, inputs: Sequence[str], outputs: Sequence[str]) -> Dataset:
    """Give the groups of an ``IODataset`` to a table whose variables are named."""
    if not (inputs and outputs) or "inputs" in data.group_names:
        return data
    groups = dict.fromkeys(inputs, "inputs") | dict.fromkeys(outputs, "outputs")
    keys = Columns.select(data, list(groups)).keys
    columns = [(groups[name], name, component) for _, name, component in keys]
    index = MultiIndex.from_tuples(columns, names=data.columns.names)
    return IODataset(data[list(keys)].set_axis(index, axis=1))


def select_columns(data: Dataset, group: str, names: Sequence[str]) -> Columns:
    """Return the columns of some variables of a group, by default all of them."""
    valid = sorted({key[1] for key in list_column_keys(data) if key[0] == group})
    if not valid:
        msg = (
            f"The dataset has no group {group!r}; use an IODataset, "
            "such as scenario.to_dataset(opt_naming=False), "
            "or give input_names and output_names."
        )
        raise ValueError(msg)
    for name in names:
        if name not in valid:
            msg = f"The {group} have no variable {name!r}. {suggest(name, valid)}"
            raise ValueError(msg)
    keys = Columns.select(data, names or valid).keys
    return Columns(tuple(key for key in keys if key[0] == group))


def name_columns(columns: Columns, size: int, group: str) -> list[str]:
    """Name some transformed columns: as before, unless their number has changed."""
    if size != len(columns.keys):
        return [f"reduced_{group}"] * size
    return [name for _, name, _ in columns.keys]

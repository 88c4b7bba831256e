"""The columns that a model adds to the rows of a table."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.data.columns import Columns
from gemseo_clustering.study.samples import add_columns, to_columns
from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor
from gemseo_clustering.surrogate.predictions import split

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor

    from gemseo_clustering.protocols import Clustering
    from gemseo_clustering.study.samples import TableColumns

_N_DECIMALS = 8
"""The number of decimals of a degree or a probability."""

_ROWS_PER_BLOCK = 2**13


def label_rows(model: Clustering, data: np.ndarray) -> TableColumns:
    """Return the cluster, the degrees and the outlier flag of some samples."""
    partition, points = model.partition, model.transform(data)
    functions = {
        "membership": partition.memberships,
        "typicality": partition.typicalities,
    }
    columns = {"cluster": partition.labels(points)}
    for kind in model.degree_names:
        degrees = functions[kind](points).round(_N_DECIMALS)
        columns |= {f"{kind}_{label}": column for label, column in enumerate(degrees.T)}
    return columns | {"outlier": partition.outliers(points)}


def label_table(
    model: Clustering, columns: TableColumns, rows: np.ndarray
) -> Iterator[TableColumns]:
    """Yield a table in blocks, with the labels of the rows that a model learnt from."""
    data, n_rows = model.learning_data, len(next(iter(columns.values())))
    for start in range(0, n_rows, _ROWS_PER_BLOCK):
        stop = min(start + _ROWS_PER_BLOCK, n_rows)
        learnt = slice(*rows.searchsorted([start, stop]))
        labels = fill_columns(
            partial(label_rows, model), data[learnt], rows[learnt] - start, stop - start
        )
        yield add_columns({name: c[start:stop] for name, c in columns.items()}, labels)


def predict_rows(model: BaseRegressor, inputs: np.ndarray) -> TableColumns:
    """Return the predictions at some points, with what the model knows of its error."""
    outputs = model.predict(split(inputs, select_inputs(model)))
    predicted = to_columns({name: outputs[name] for name in model.output_names})
    columns = {f"predicted_{name}": values for name, values in predicted.items()}
    # GEMSEO's own processes do not give their deviations in the user's units.
    if isinstance(model, FuzzyMOERegressor):
        with suppress(NotImplementedError):  # The models of release 0.1.0.
            deviations = zip(predicted, model.predict_std(inputs).T, strict=True)
            columns |= {f"std_{name}": values for name, values in deviations}
        with suppress(NotImplementedError):
            probabilities = model.predict_failure(inputs)
            columns["failure_probability"] = probabilities.round(_N_DECIMALS)
    return columns


def select_inputs(model: BaseRegressor) -> Columns:
    """Return the columns that a regressor reads."""
    keys = Columns.select(model.learning_set, model.input_names).keys
    return Columns(tuple(key for key in keys if key[0] == "inputs"))


def fill_columns(
    function: Callable[[np.ndarray], TableColumns],
    data: np.ndarray,
    rows: np.ndarray,
    n_rows: int,
) -> TableColumns:
    """Compute the columns of a table in blocks, which bounds the temporary memory.

    Args:
        function: What gives the columns for some samples.
        data: The samples, or what stands for them, one for each of ``rows``.
        rows: Their positions in the table; the cells of its other rows are masked.
        n_rows: The length of the table.
    """
    columns: TableColumns = {}
    for start in range(0, len(rows) or 1, _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        for name, values in function(data[block]).items():
            if name not in columns:
                columns[name] = np.zeros(n_rows, values.dtype)
            columns[name][rows[block]] = values
    is_empty = np.ones(n_rows, dtype=bool)
    is_empty[rows] = False
    return {name: np.ma.array(cells, mask=is_empty) for name, cells in columns.items()}

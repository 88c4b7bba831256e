"""Scoring the rows of a table with a saved clusterer or surrogate."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from gemseo.mlearning.clustering.algos.base_predictive_clusterer import (
    BasePredictiveClusterer,
)
from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor
from gemseo.utils.pickle import from_pickle
from pandas import DataFrame

from gemseo_clustering.data.categories import find_categories
from gemseo_clustering.data.columns import LARGEST, Columns
from gemseo_clustering.data.tables.options import TableError
from gemseo_clustering.data.tables.reader import CHOOSE_COLUMNS, Table
from gemseo_clustering.description.formatting import count
from gemseo_clustering.quality.adapter import adapt
from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.errors import StudyError, describe_exception
from gemseo_clustering.study.output.csv_file import write_csv
from gemseo_clustering.study.output.predicted_columns import (
    fill_columns,
    label_rows,
    predict_rows,
    select_inputs,
)
from gemseo_clustering.study.samples import add_columns, to_columns

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from gemseo_clustering.data.tables.options import TableOptions
    from gemseo_clustering.study.samples import TableColumns


def predict_table(
    model_file: Path, options: TableOptions, output: Path, overwrite: bool = False
) -> list[str]:
    """Write the rows of a table with what a saved model says of each.

    Args:
        model_file: A pickled clusterer or regressor.
        options: The table, whose columns are matched to the model's by name.
        output: The CSV file to write.
        overwrite: Whether to replace that file if it exists.

    Returns:
        The sentences that sum up the result.
    """
    _check_output(output, overwrite, [model_file, options.file])
    model = _load_model(model_file)
    if isinstance(model, BaseRegressor):
        table, added = _predict(model, options)
    else:
        view = adapt(model)
        table, added = _score(
            options,
            view.column_names,
            [],
            lambda frame: label_rows(view, view.read(frame)),
        )

    # Written aside, so that a failure leaves neither half a file nor a spoilt one.
    output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output.parent) as folder:
        draft = Path(folder, output.name)
        write_csv(draft, add_columns(table.columns, added))
        draft.replace(output)
    return _summarize(table, added)


def _check_output(output: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    """Refuse a file that must not be written, before any work is done."""
    if output.suffix.casefold() in (".xlsx", ".xls", ".ods", ".parquet", ".h5"):
        raise StudyError(f"The predictions are CSV text: do not name them {output}.")
    if output.is_dir():
        raise StudyError(f"{output} is a folder. Give --output the name of a file.")
    if output.exists() and any(p.exists() and p.samefile(output) for p in inputs):
        raise StudyError(f"The predictions would replace {output}, which is an input.")
    if output.exists() and not overwrite:
        raise StudyError(
            f"{output} exists. Choose another file with --output, "
            "or replace it with --overwrite."
        )


def _load_model(path: Path) -> BaseRegressor | BasePredictiveClusterer:
    if not path.is_file():
        raise StudyError(f"There is no file {path.absolute()}.")
    try:
        model = from_pickle(path)
    except Exception as error:
        raise StudyError(
            f"{path} cannot be opened as a model, such as the clustering.pkl or "
            f"surrogate_*.pkl of a study. {describe_exception(error)}"
        ) from error
    if not isinstance(model, BaseRegressor | BasePredictiveClusterer):
        kind = type(model).__name__
        raise StudyError(f"{path} holds a {kind}, not a clusterer or a surrogate.")
    if not model.is_trained:
        raise StudyError(f"The model in {path} was saved before learn() was called.")
    return model


def _predict(model: BaseRegressor, options: TableOptions) -> tuple[Table, TableColumns]:
    """Read a table, and return it with a regressor's columns."""
    columns = select_inputs(model)
    categories = find_categories(columns.keys)
    names = Columns(tuple(k for k in columns.keys if k[1] not in categories)).names
    learnt = columns.read(model.learning_set, np.array(model.learning_samples_indices))
    lowest, highest = learnt.min(axis=0), learnt.max(axis=0)

    def score(frame: DataFrame) -> TableColumns:
        inputs = columns.read(frame)
        is_outside = ((inputs < lowest) | (inputs > highest)).any(axis=1)
        return predict_rows(model, inputs) | {"extrapolated": is_outside}

    return _score(options, names, list(categories), score)


def _score(
    options: TableOptions,
    names: list[str],
    categories: list[str],
    function: Callable[[DataFrame], TableColumns],
) -> tuple[Table, TableColumns]:
    """Read a table, and score the rows that have a value in each of some columns."""
    chosen = {"columns": [*names, *categories], "categories": categories}
    try:
        table = Table(options.model_copy(update=chosen))
    except TableError as error:
        # The model has chosen the columns.
        text = f"{options.file}: {error}".replace(CHOOSE_COLUMNS, "")
        if error.key[:1] == ("columns",):
            text += f" The model reads {enumerate_names(chosen['columns'])}."
        raise StudyError(text) from None
    numbers = to_columns(table.variables)
    texts = {name: table.columns[name] for name in categories}
    masks = [abs(values) <= LARGEST for values in numbers.values()]
    rows = np.flatnonzero(np.all([*masks, *(t != "" for t in texts.values())], axis=0))
    if not len(rows):
        raise StudyError(
            f"{options.file}: Every row lacks a value that the model reads."
        )

    def score(block: np.ndarray) -> TableColumns:
        cells = {name: column[block] for name, column in numbers.items()}
        cells |= {name: column[block].astype(object) for name, column in texts.items()}
        return function(DataFrame(cells, block))

    return table, fill_columns(score, rows, rows, table.n_samples)


def _summarize(table: Table, added: TableColumns) -> list[str]:
    n_scored = np.ma.count(next(iter(added.values())))
    lines = [f"Scored {n_scored:,} of {count(table.n_samples, 'row')}."]
    counts = {
        "Rows with a missing value, left empty": table.n_samples - n_scored,
        "Outliers": np.sum(added.get("outlier", 0)),
        "Rows outside the range of the learning samples": np.sum(
            added.get("extrapolated", 0)
        ),
    }
    lines += [f"  {label}: {number:,}." for label, number in counts.items() if number]
    if table.skipped:
        lines.append(f"  Skipped: {enumerate_names(table.skipped)}.")
    return lines

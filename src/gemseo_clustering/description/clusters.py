"""The description of a trained clusterer."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pandas import DataFrame

from gemseo_clustering.data.blocks import split_rows
from gemseo_clustering.data.columns import Columns
from gemseo_clustering.data.learning_set import ChangedDataError
from gemseo_clustering.description.formatting import count, format_numbers
from gemseo_clustering.description.records import Description
from gemseo_clustering.description.samples import LabelledSamples
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.protocols import Clustering


def describe_clusters(
    model: Clustering, variables: str | Sequence[str] = ()
) -> Description:
    """Describe the clusters by some variables or groups; by default, the clustered."""
    samples = read_labelled_samples(model, variables)
    positions = model.learning_rows
    return Description(
        f"{model.title} of {count(len(positions), 'sample')}",
        samples.describe(find_representatives(model), positions),
        samples.rank_variables(),
        model.notes,
    )


def read_labelled_samples(
    model: Clustering, variables: str | Sequence[str] = ()
) -> LabelledSamples:
    """Return the learning samples in some variables or groups, with their labels."""
    # Read in any case, as this checks that the rows are still those of the fit.
    values, names = model.learning_data, model.column_names
    if len(variables):
        columns = Columns.select_groups(
            model.learning_set, [variables] if isinstance(variables, str) else variables
        )
        rows = model.learning_rows
        values = columns.read(model.learning_set, rows, finite=False)
        values, names = np.where(np.isfinite(values), values, np.nan), columns.names
    return LabelledSamples(
        values, names, model.labels, model.learning_weights, model.find_outliers()
    )


def find_representatives(model: Clustering) -> Array:
    """Return the row, in the learning data, of the member nearest to each centroid."""
    data, weights = model.learning_data, model.learning_weights
    representatives = []
    for label in range(model.n_clusters):
        rows = np.flatnonzero(model.labels == label)
        if weights is not None and weights[rows].any():
            rows = rows[weights[rows] > 0]
        measure = model.partition.take(np.array([label])).squared_distances
        distances = [measure(model.transform(data[part])) for part in split_rows(rows)]
        representatives.append(rows[np.concatenate(distances).argmin()])
    return np.array(representatives)


def tabulate_centroids(model: Clustering) -> DataFrame:
    """Return the size, the outliers and the centroid of each cluster, as text."""
    columns: list[tuple[str, Any]] = [
        ("cluster", range(model.n_clusters)),
        ("size", np.bincount(model.labels)),
    ]
    # A model must print even if its data has changed, or a transformer has no inverse.
    with suppress(ChangedDataError):
        if (outliers := model.find_outliers()) is not None:
            columns += [("outliers", np.bincount(model.labels, outliers).astype(int))]
    with suppress(NotImplementedError):
        centroids = map(format_numbers, model.centroids.T)
        columns += zip(model.column_names, centroids, strict=True)
    names, cells = zip(*columns, strict=True)
    return DataFrame(zip(*cells, strict=True), columns=names).astype(str)

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gemseo import from_pickle
from gemseo.datasets.dataset import Dataset
from numpy.testing import assert_array_equal

from gemseo_clustering.plots import plot_clusters
from gemseo_clustering.quality.measures import XieBeniMeasure
from tests.samples import learn, make_blobs

POINTS, _ = make_blobs()


def set_cell(row, column, value):
    def change(dataset):
        dataset.iloc[row, column] = value

    return change


@pytest.mark.parametrize(
    "change",
    [
        set_cell(7, 0, POINTS[7, 0] + 1e-9),
        set_cell(7, 1, np.nan),
        set_cell(7, 2, 5.0),
        lambda dataset: dataset.sort_values(dataset.columns[1], inplace=True),
        lambda dataset: dataset.drop(index=3, inplace=True),
        lambda dataset: dataset.drop(columns=dataset.columns[0], inplace=True),
    ],
)
def test_nothing_is_computed_from_a_dataset_that_has_changed(change):
    dataset = Dataset.from_array(np.c_[POINTS, np.ones(300)], ["a", "b", "w"])
    model = learn("PCM", dataset, weight_name="w")
    change(dataset)
    for use in (
        lambda: model.outliers,
        lambda: model.memberships,
        lambda: model.typicalities,
        lambda: model.representatives,
        lambda: pickle.loads(pickle.dumps(model)).outliers,
        lambda: plot_clusters(model),
        model.describe,
        XieBeniMeasure(model).compute_learning_measure,
    ):
        with pytest.raises(RuntimeError, match="dataset has changed"):
            use()
    assert_array_equal(model.predict(POINTS), model.labels)
    assert "3 clusters" in repr(model)


def test_a_shuffled_array_is_noticed_until_the_model_learns_again():
    points = POINTS.copy()
    model = learn("PCM", points)
    np.random.default_rng(0).shuffle(points)
    with pytest.raises(RuntimeError, match="dataset has changed"):
        _ = model.outliers
    model.learn()
    assert_array_equal(model.memberships.argmax(axis=1), model.labels)


def test_another_layout_or_a_new_column_is_no_change():
    model = learn("PCM", np.ascontiguousarray(POINTS))
    outliers = model.outliers
    model.learning_set = np.asfortranarray(np.c_[POINTS, model.labels])
    assert_array_equal(model.outliers, outliers)


def test_a_model_of_the_first_release_notices_a_shuffle():
    model = from_pickle(Path(__file__).parents[1] / "stored/0.1.0/PCM.pkl")
    model.learning_set = model.learning_set.iloc[::-1]
    with pytest.raises(RuntimeError, match="dataset has changed"):
        _ = model.outliers


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize(
    "form", [lambda x: x, list, lambda x: {"x_0": x[:, 0], "x_1": x[:, 1]}]
)
def test_a_masked_value_is_missing(dtype, form):
    masked = np.ma.array(POINTS.astype(dtype))
    model = learn("FCM", form(masked))
    masked = masked.copy()
    masked[17, 1] = np.ma.masked
    for use in (model.predict, lambda data: learn("FCM", data)):
        with pytest.raises(ValueError, match="'x_1' is nan in row 17"):
            use(form(masked))


def test_a_repeated_name_is_refused_only_if_the_model_needs_it():
    model = learn("FCM", pd.DataFrame(POINTS, columns=["a", "b"]))
    wide = np.tile(POINTS, 2)
    labels = model.predict(pd.DataFrame(wide, columns=["a", "b", "c", "c"]))
    assert_array_equal(labels, model.labels)
    table = pd.DataFrame(wide, columns=["a", "b", "c", "a"])
    for data in (table, table.iloc[0]):
        with pytest.raises(ValueError, match="Several columns are named 'a'"):
            model.predict(data)

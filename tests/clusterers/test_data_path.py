import numpy as np
import pandas as pd
import pytest
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import create_clustering_model
from gemseo.mlearning.transformers.pipeline import Pipeline
from gemseo.mlearning.transformers.scaler.min_max_scaler import MinMaxScaler
from gemseo.mlearning.transformers.scaler.standard_scaler import StandardScaler
from numpy.testing import assert_allclose, assert_array_equal

from gemseo_clustering import create_clustering
from tests.samples import CENTERS, CLUSTERERS, agreement, learn, make_blobs, miss

POINTS, TRUTH = make_blobs()
# Unscaled, the noise in f hides the clusters in x.
F = np.random.default_rng(1).normal(0, 1e3, (len(POINTS), 1)) + 6e3 * TRUTH[:, None]

pytestmark = pytest.mark.parametrize("name", CLUSTERERS)


@pytest.fixture
def dataset():
    dataset = IODataset()
    dataset.add_input_variable("x", POINTS)
    dataset.add_output_variable("f", F)
    dataset.index += 1
    return dataset


@pytest.mark.parametrize(
    "transformer",
    [
        {"inputs": "MinMaxScaler", "outputs": "MinMaxScaler"},
        {"x": "StandardScaler", "f": StandardScaler()},
        {
            "inputs": ["PCA", {"n_components": 2}],
            "f": ("Scaler", {"coefficient": 1e-4}),
        },
    ],
)
def test_every_form_of_data_goes_through_the_transformers(name, dataset, transformer):
    model = learn(name, dataset, transformer=transformer)
    matrix = np.hstack([POINTS, F])
    table = pd.DataFrame({"f": F[:, 0], "x[1]": POINTS[:, 1], "x[0]": POINTS[:, 0]})
    assert agreement(model.labels, TRUTH) == 1
    assert miss(model.centroids[:, :2], CENTERS) < 1
    for data in (matrix, matrix.tolist(), {"f": F, "x": POINTS}, dataset, table):
        assert_array_equal(model.predict(data), model.labels)
        assert_array_equal(model.predict_proba(data).argmax(axis=1), model.labels)
        degrees = model.predict_proba(data, hard=False)
        assert_array_equal(degrees.argmax(axis=1), model.labels)


def test_one_point_gives_an_integer_and_a_vector(name, dataset):
    model = learn(name, dataset, var_names=["x"])
    for point in (POINTS[150], {"x": POINTS[150]}, dataset.iloc[150]):
        assert model.predict(point) == model.labels[150]
        assert isinstance(model.predict(point), int)
        assert model.predict_proba(point, hard=False).shape == (3,)


def test_no_point_gives_no_label(name):
    assert learn(name, POINTS).predict(np.empty((0, 2))).shape == (0,)


def test_columns_follow_var_names(name, dataset):
    model = learn(name, dataset, var_names=["f", "x"])
    assert model.column_names == ["f", "x[0]", "x[1]"]
    assert_array_equal(model.predict(np.hstack([F, POINTS])), model.labels)


def test_columns_are_not_sorted_by_name(name):
    data = {"x_2": POINTS[:, 0], "x_10": POINTS[:, 1]}
    model = learn(name, data)
    assert miss(model.centroids, CENTERS) < 1
    assert_array_equal(model.predict(data), model.labels)


def test_a_group_transformer_applies_to_the_chosen_variables(name):
    data = pd.DataFrame({"a": POINTS[:, 0], "junk": "text", "b": 1e-6 * POINTS[:, 1]})
    scaled = {"parameters": "MinMaxScaler"}
    model = learn(name, data, var_names=["a", "b"], transformer=scaled)
    assert agreement(model.labels, TRUTH) == 1


def test_centroids_come_back_from_a_reduced_space(name):
    data = POINTS @ [[1, 0, 1, 2], [0, 1, 1, -1]]
    model = learn(name, data, transformer={"parameters": ("PCA", {"n_components": 2})})
    assert model.transform(data).shape == (300, 2)
    assert_array_equal(model.predict(model.centroids), [0, 1, 2])
    assert miss(model.centroids[:, :2], CENTERS) < 1


def test_each_step_of_a_pipeline_is_fitted_on_its_own_input(name):
    pipeline = Pipeline(transformers=[StandardScaler(), MinMaxScaler()])
    scaled = learn(name, POINTS, transformer={"parameters": pipeline}).transform(POINTS)
    assert_allclose([scaled.min(), scaled.max()], [0, 1], atol=1e-12)


def test_a_selection_of_a_dataset_can_be_clustered(name, dataset):
    for view in (
        dataset.input_dataset,
        dataset.get_view(variable_names="x"),
        dataset.drop(columns="outputs", level=0),
    ):
        model = create_clustering_model(name, view, n_clusters=3)
        model.learn()
        assert agreement(model.labels, TRUTH) == 1


@pytest.mark.parametrize(
    "samples", [range(200), tuple(range(200)), np.arange(200), TRUTH < 2]
)
def test_samples_are_positions_and_alone_fit_the_transformers(name, dataset, samples):
    scaled = {"outputs": "MinMaxScaler"}
    model = create_clustering(name, dataset, n_clusters=2, transformer=scaled)
    model.learn(samples)
    assert model.learning_samples_indices == list(range(200))
    assert model.transform(model.learning_data)[:, 2].max() == pytest.approx(1)
    assert agreement(model.labels, TRUTH[:200]) == 1


def test_the_first_sample_alone_is_not_all_of_them(name):
    model = create_clustering(name, POINTS, n_clusters=1)
    model.learn(np.array([0]))
    assert_allclose(model.centroids, POINTS[:1])


def test_samples_out_of_range_are_refused(name, dataset):
    with pytest.raises(ValueError, match="positions from 0 to 299"):
        create_clustering(name, dataset).learn(dataset.index)


def test_transformers_can_be_kept_as_they_are(name):
    model = learn(name, POINTS, transformer={"parameters": "MinMaxScaler"})
    before = model.transform(POINTS)
    model.learn(range(200), fit_transformers=False)
    assert_array_equal(model.transform(POINTS), before)


def test_weights_are_not_clustered_and_zero_means_absent(name):
    decoys = np.random.default_rng(0).normal(40, 1, (300, 2))
    weights = np.repeat([1, 0], 300)
    data = np.column_stack([np.vstack([POINTS, decoys]), weights])
    model = learn(name, data, weight_name="x_2")
    assert model.centroids.shape == (3, 2)
    assert miss(model.centroids, CENTERS) < 1
    assert len(model.labels) == 600

import numpy as np
import pytest
from gemseo.datasets.dataset import Dataset
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import create_clustering_model
from sklearn.datasets import load_iris, make_blobs
from sklearn.preprocessing import minmax_scale

from gemseo_clustering import create_clustering
from gemseo_clustering.quality.indices import compute_validity

POINTS = make_blobs(90, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)[0]


def learn(name, dataset, n_clusters=3, **settings):
    model = create_clustering_model(name, dataset, n_clusters=n_clusters, **settings)
    model.learn()
    return model


def test_indices_of_fcm_on_iris_are_the_published_ones():
    model = learn("FCM", Dataset.from_array(load_iris().data), fuzzifier=2)
    assert compute_validity(model)._asdict() == pytest.approx(
        {
            "fuzzy_silhouette": 0.8091446,
            "xie_beni": 0.1369082,
            "partition_coefficient": 0.7833975,
            "partition_entropy": 0.3954916,
            "fukuyama_sugeno": -450.50348,
        },
        rel=1e-4,
    )


@pytest.mark.parametrize("name", ["FCM", "SklearnKMeans", "KMeans", "GaussianMixture"])
def test_indices_are_computed_after_the_transformers(name):
    # Sorted by name, the output would come before the input.
    dataset = IODataset()
    dataset.add_input_variable("x", POINTS[:, :1] * 1000)
    dataset.add_output_variable("f", POINTS[:, 1:])
    scalers = dict.fromkeys(["inputs", "outputs"], "MinMaxScaler")
    model = learn(name, dataset, transformer=scalers)
    expected = compute_validity(learn(name, Dataset.from_array(minmax_scale(POINTS))))
    assert compute_validity(model) == pytest.approx(expected, rel=1e-4)
    assert compute_validity(model, dataset) == pytest.approx(expected, rel=1e-4)


def test_both_k_means_get_the_same_indices_on_some_of_the_variables():
    dataset = Dataset.from_array(np.c_[np.arange(90), POINTS], ["id", "x", "y"])
    settings = {"var_names": ["y", "x"], "transformer": {"x": "StandardScaler"}}
    ours = compute_validity(learn("SklearnKMeans", dataset, **settings))
    assert compute_validity(learn("KMeans", dataset, **settings)) == pytest.approx(ours)


def test_test_data_without_weights_counts_every_sample_once():
    table = np.c_[POINTS, np.ones(90)]
    model = learn("FCM", Dataset.from_array(table, ["x", "y", "w"]), weight_name="w")
    assert compute_validity(model, POINTS) == pytest.approx(compute_validity(model))


def test_silhouette_sees_that_long_bands_suit_gustafson_kessel():
    rng = np.random.default_rng(0)
    heights = np.resize([0, 2, 4], 300) + rng.normal(0, 0.15, 300)
    dataset = Dataset.from_array(np.c_[rng.uniform(0, 20, 300), heights])
    bands = compute_validity(learn("GustafsonKessel", dataset))
    slices = compute_validity(learn("FCM", dataset))
    assert bands.fuzzy_silhouette > slices.fuzzy_silhouette


def test_untrained_model_is_refused():
    with pytest.raises(RuntimeError, match=r"call learn\(\) first"):
        compute_validity(create_clustering("FCM", POINTS))

import subprocess
import sys

import numpy as np
import pytest
from gemseo import create_design_space, create_scenario, from_pickle, to_pickle
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import (
    create_clustering_model,
    create_regression_model,
    get_clustering_models,
    get_clustering_options,
)
from gemseo.mlearning.clustering.algos.factory import ClustererFactory
from gemseo.mlearning.clustering.quality.silhouette_measure import SilhouetteMeasure
from gemseo.mlearning.resampling.cross_validation import CrossValidation
from gemseo.problems.mdo.sellar.sellar_1 import Sellar1
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from gemseo_clustering import create_clustering
from tests.samples import CLUSTERERS, learn, make_blobs, without_gemseo_jax

POINTS, TRUTH = make_blobs()
every_clusterer = pytest.mark.parametrize("name", CLUSTERERS)


def test_the_factory_lists_the_clusterers_and_no_helper():
    assert set(get_clustering_models()) == {"KMeans", "GaussianMixture", *CLUSTERERS}
    factory = ClustererFactory()
    assert factory.get_library_name("KMeans") == "gemseo"
    assert not [name for name in factory.failed_imports if "gemseo_clustering" in name]


@without_gemseo_jax
def test_importing_gemseo_loads_the_plugin_whole_but_not_jax():
    script = """
import sys, gemseo
from gemseo.scenarios.factory import ScenarioFactory
assert "gemseo_clustering.clusterers.pcm" in sys.modules
assert not [name for name in ScenarioFactory().failed_imports if "clustering" in name]
from gemseo_clustering import create_clustering
create_clustering("PCM", [[0], [1], [5]], n_clusters=2).learn()
assert not {"jax", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@every_clusterer
def test_options_are_listed_with_their_descriptions(name):
    options = get_clustering_options(name)["properties"]
    assert all(option["description"] for option in options.values())
    assert "weight_name" in options


@every_clusterer
def test_the_dataset_of_a_scenario_is_clustered_and_measured(name):
    space = create_design_space()
    space.add_variable("x_shared", 2, lower_bound=1, upper_bound=5)
    scenario = create_scenario(
        Sellar1(), "y_1", space, scenario_type="DOE", formulation_name="DisciplinaryOpt"
    )
    scenario.execute(algo_name="LHS", n_samples=40)
    dataset = scenario.to_dataset()
    model = create_clustering_model(name, dataset, n_clusters=3)
    score = SilhouetteMeasure(model).compute_learning_measure(multioutput=False)
    assert score == pytest.approx(silhouette_score(dataset.to_numpy(), model.labels))


@every_clusterer
def test_gemseos_mixture_of_experts_takes_the_clusterer(name):
    output = (POINTS[:, :1] + 1) * (TRUTH[:, None] - 1)
    dataset = IODataset()
    dataset.add_input_variable("x", POINTS)
    dataset.add_output_variable("y", output)
    mixture = create_regression_model("MOERegressor", dataset)
    mixture.set_clusterer(name, n_clusters=3)
    mixture.learn()
    assert_allclose(mixture.predict(POINTS), output, atol=1e-8)


@every_clusterer
def test_models_are_pickled_before_and_after_training(name, tmp_path):
    path = tmp_path / "model.pkl"
    scaled = {"parameters": "MinMaxScaler"}
    to_pickle(create_clustering(name, POINTS, transformer=scaled), path)
    model = from_pickle(path)
    assert model.algo is not None
    model.learn()
    to_pickle(model, path)
    degrees = from_pickle(path).predict_proba(POINTS, hard=False)
    assert_array_equal(degrees, model.predict_proba(POINTS, hard=False))
    assert "built from 300 learning samples" in repr(model)


@every_clusterer
def test_resampling_leaves_the_transformers_of_the_model_alone(name):
    model = learn(name, POINTS, transformer={"parameters": "MinMaxScaler"})
    before = model.transformer["parameters"].transform(POINTS)
    CrossValidation(np.arange(300), 2).execute(model, input_data=POINTS)
    assert_array_equal(model.transformer["parameters"].transform(POINTS), before)
    assert_array_equal(model.transform(POINTS), before)


@every_clusterer
def test_seven_numbers_give_five_clusters(name):
    model = create_clustering(name, [1, 2, 3, 4, 5, 6, 7])
    model.learn()
    assert model.n_clusters == len(set(model.labels)) == 5


def test_kmeans_is_scikit_learns_with_its_parameters():
    parameters = {"n_init": 3, "max_iter": 2, "init": "random"}
    model = learn("KMeans", POINTS, n_clusters=6, parameters=parameters)
    expected = KMeans(6, random_state=0, **parameters).fit(POINTS).cluster_centers_
    inverses = 1 / cdist(POINTS, expected)
    assert type(model).__name__ == "SklearnKMeans"
    assert_allclose(model.centroids, expected)
    assert_allclose(
        model.predict_proba(POINTS, hard=False), inverses / inverses.sum(1)[:, None]
    )

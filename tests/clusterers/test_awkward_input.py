import numpy as np
import pandas as pd
import pytest
from gemseo.datasets.dataset import Dataset
from numpy.testing import assert_allclose, assert_array_equal

from gemseo_clustering import create_clustering
from tests.samples import (
    C_MEANS,
    CENTERS,
    CLUSTERERS,
    agreement,
    learn,
    make_blobs,
    miss,
)

POINTS, TRUTH = make_blobs()
every_clusterer = pytest.mark.parametrize("name", CLUSTERERS)
every_c_means = pytest.mark.parametrize("name", C_MEANS)

DISGUISES = {
    "shifted": lambda x: x + 1e9,
    "tiny": lambda x: x * 1e-9,
    "huge": lambda x: x * 1e9,
    "extreme": lambda x: x * 1e90,
    "constant column": lambda x: np.column_stack([x, np.full(len(x), 101325)]),
    "copied column": lambda x: np.column_stack([x, x[:, 0]]),
    "repeated rows": lambda x: np.tile(x, (10, 1)),
    "integers": lambda x: (100 * x).astype(int),
    "objects": lambda x: x.astype(object),
    "complex step": lambda x: x.astype(complex),
}


@every_clusterer
@pytest.mark.parametrize("disguise", DISGUISES)
def test_disguised_blobs_give_the_same_clusters(name, disguise):
    assert agreement(learn(name, DISGUISES[disguise](POINTS)).labels, TRUTH) == 1


@every_c_means
@pytest.mark.parametrize("disguise", ["shifted", "tiny", "huge"])
def test_single_precision_copes_with_offsets_and_scales(name, disguise):
    model = learn(name, DISGUISES[disguise](POINTS), dtype="float32")
    assert model.converged
    assert agreement(model.labels, TRUTH) == 1


@every_clusterer
@pytest.mark.parametrize("scaler", ["StandardScaler", "MinMaxScaler", "RobustScaler"])
def test_scalers_do_not_magnify_a_constant(name, scaler):
    data = np.column_stack([POINTS, np.full(len(POINTS), 0.1)])
    model = learn(name, data, transformer={"parameters": scaler})
    assert agreement(model.predict(data + np.array([0, 0, 1e-9])), TRUTH) == 1
    assert_allclose(model.centroids[:, 2], 0.1)


@every_c_means
@pytest.mark.parametrize("fuzzifier", [1.0001, 10, 200])
def test_extreme_fuzzifiers_give_finite_results(name, fuzzifier):
    model = learn(name, POINTS, fuzzifier=fuzzifier)
    assert np.isfinite([model.objective, *model.centroids.ravel()]).all()
    assert_allclose(model.memberships.sum(axis=1), 1)
    if name != "GathGeva":  # A Gaussian's density is finite at its centroid.
        assert_array_equal(model.predict_proba(model.centroids, hard=False), np.eye(3))


@pytest.mark.parametrize("name", ["PCM", "PFCM", "NoiseFCM"])
@pytest.mark.parametrize("far", [1e3, 1e30])
def test_one_far_point_is_an_outlier_not_a_cluster(name, far):
    model = learn(name, np.vstack([POINTS, [far, far]]))
    assert miss(model.centroids, CENTERS) < 1.2
    assert agreement(model.labels, TRUTH) == 1
    assert model.outliers[-1]


@every_c_means
@pytest.mark.parametrize("seed", range(5))
def test_tight_clusters_far_apart_are_resolved(name, seed):
    centers = [[0, 0], [10, 0], [1e10, 0], [1e10, 10]]
    points, truth = make_blobs(centers=centers, seed=seed)
    model = learn(name, points, n_clusters=4)
    assert model.converged
    assert agreement(model.labels, truth) == 1


@every_clusterer
def test_one_cluster_takes_everything(name):
    model = learn(name, POINTS[:100], n_clusters=1)
    assert_array_equal(model.predict_proba(POINTS, hard=False), 1)
    assert miss(model.centroids, CENTERS[:1]) < 0.4


@every_clusterer
@pytest.mark.parametrize("n_samples", [1, 2, 30])
def test_each_sample_may_be_its_own_cluster(name, n_samples):
    model = learn(name, POINTS[:n_samples], n_clusters=n_samples)
    assert sorted(model.labels) == list(range(n_samples))


@every_clusterer
def test_rare_rows_among_many_repeats_are_found(name):
    data = np.zeros((50_000, 2))
    data[[7, 30_000]] = [[1, 0], [0, 1]]
    assert sorted(np.bincount(learn(name, data).labels)) == [1, 1, 49_998]


@every_clusterer
@pytest.mark.parametrize("value", [np.nan, np.inf, None, "failed", 1 + 1j, 1e300])
def test_a_bad_value_is_named_with_its_variable_and_row(name, value):
    table = pd.DataFrame(POINTS, columns=["span", "mass"]).astype({"mass": object})
    table.loc[17, "mass"] = value
    with pytest.raises(ValueError, match=r"'mass' is .* in row 17"):
        learn(name, table, transformer={"parameters": "MinMaxScaler"})


@every_clusterer
@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (np.tile(POINTS[:2], (9, 1)), {}, "2 distinct sample.*lower n_clusters"),
        (np.empty((0, 2)), {}, "empty"),
        (Dataset(), {}, "empty"),
        (POINTS * 1e-150, {}, "scale the variables"),
        (POINTS, {"n_cluster": 3}, "Did you mean 'n_clusters'"),
        (POINTS, {"n_clusters": 5000}, "less than or equal to 1000"),
        (POINTS, {"n_clusters_range": (5, 2)}, "least number of clusters"),
        (POINTS, {"var_names": ["X_1"]}, "Did you mean 'x_1'"),
        (POINTS, {"weight_name": "w"}, "no variable 'w'"),
        (POINTS, {"weight_name": "x_0"}, "negative in row"),
        (POINTS * [1, 0], {"weight_name": "x_1"}, "weighs zero"),
        (POINTS, {"transformer": {"parameter": "MinMaxScaler"}}, "mean 'parameters'"),
        (POINTS, {"transformer": {"parameters": "PCA", "x_0": "PCA"}}, "keep one"),
        (POINTS, {"parameters": {"max_iters": 3}}, "max_iters"),
        ({"a": [1, 2, 3], "w": [1e-200] * 3}, {"weight_name": "w"}, "weights sum to"),
        ({"a": [1.0, 2, "x", 4]}, {}, "'a' is 'x' in row 2"),
        ({"a": [1, 2, 3], "b": [1, 2]}, {}, "same number of samples"),
        (POINTS, {"transformer": {"parameters": "PLS"}}, "use PCA"),
        (pd.DataFrame(POINTS, columns=["a", "a"]), {}, "Several columns"),
    ],
)
def test_a_mistake_is_told_with_what_to_change(name, data, settings, message):
    with pytest.raises(ValueError, match=message):
        learn(name, data, **settings)


@every_c_means
@pytest.mark.parametrize("fuzzifier", [1, 0.5, np.inf, np.nan])
def test_the_fuzzifier_must_be_finite_and_above_one(name, fuzzifier):
    with pytest.raises(ValueError, match=r"greater than 1|finite"):
        create_clustering(name, POINTS, fuzzifier=fuzzifier)


def test_gustafson_kessel_limits_the_variables_that_it_clusters():
    wide = np.tile(POINTS, 251)
    with pytest.raises(ValueError, match="500 variables at most"):
        learn("GustafsonKessel", wide, transformer={"parameters": "MinMaxScaler"})
    reduced = {"parameters": ("PCA", {"n_components": 2})}
    model = learn("GustafsonKessel", wide, transformer=reduced)
    assert agreement(model.labels, TRUTH) == 1


def test_a_misspelt_clusterer_is_corrected():
    with pytest.raises(ValueError, match="Did you mean 'PCM'"):
        create_clustering("pcm", POINTS)


@every_clusterer
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((4, 3)), "2 column"),
        (np.zeros(1), "2 column"),
        ({"x_0": [1.0]}, "no variable 'x_1'"),
        ({"x_0": [1.0, 2], "x_1": [1.0, 2, 3]}, "same number of samples"),
        ([[0, 0], [0, np.nan]], "'x_1' is nan in row 1"),
    ],
)
def test_bad_points_to_predict_are_refused(name, data, message):
    with pytest.raises(ValueError, match=message):
        learn(name, POINTS).predict(data)


@every_clusterer
def test_an_untrained_model_asks_for_learn(name):
    model = create_clustering(name, POINTS)
    for use in (lambda: model.predict(POINTS), lambda: model.centroids):
        with pytest.raises(RuntimeError, match=r"call learn\(\)"):
            use()


@every_clusterer
def test_a_failed_learn_leaves_the_model_as_it_was(name):
    model = learn(name, POINTS, transformer={"parameters": "MinMaxScaler"})
    degrees, centroids = model.predict_proba(POINTS, hard=False), model.centroids
    with pytest.raises(ValueError, match="distinct"):
        model.learn(samples=[0, 1])
    assert_array_equal(model.predict_proba(POINTS, hard=False), degrees)
    assert_array_equal(model.centroids, centroids)
    assert len(model.labels) == len(model.learning_samples_indices) == len(POINTS)


@every_clusterer
def test_the_users_data_and_settings_are_not_changed(name):
    dataset = Dataset.from_array(POINTS.copy())
    settings = create_clustering(name, dataset).Settings(
        n_clusters=3, transformer={"parameters": "StandardScaler"}
    )
    before = settings.model_copy(deep=True)
    create_clustering(settings, dataset).learn()
    assert settings == before
    assert dataset.equals(Dataset.from_array(POINTS))


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e120, 1.7e308])
@pytest.mark.parametrize("scaling", ["none", "robust"])
@pytest.mark.parametrize("n_points", [3, 1_100_000])
def test_a_prediction_names_the_value_that_it_cannot_use(value, scaling, n_points):
    model = learn("PCM", make_blobs()[0], scaling=scaling)
    points = np.zeros((n_points, 2))
    points[2, 1] = value
    for predict in model.predict, model.predict_outliers:
        with pytest.raises(ValueError, match=r"'x_1' is .* in row 2,"):
            predict(points)

import logging
import pickle
from pathlib import Path

import numpy as np
import pytest
from gemseo import from_pickle
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning.transformers.scaler.min_max_scaler import MinMaxScaler
from numpy.testing import assert_allclose, assert_array_equal

from gemseo_clustering import create_clustering
from gemseo_clustering.clusterers.robust_scaler import RobustScaler
from tests.samples import CENTERS, CLUSTERERS, agreement, learn, make_blobs, miss

POINTS, TRUTH = make_blobs()
NOISE = np.random.default_rng(1).normal(size=len(POINTS))
MIXED = POINTS * [1e5, 1e-3]
every_clusterer = pytest.mark.parametrize("name", CLUSTERERS)


@every_clusterer
def test_mixed_units_are_scaled_and_the_model_says_so_once(name, caplog):
    caplog.set_level(logging.INFO)
    model = learn(name, MIXED)
    model.learn()
    assert agreement(model.labels, TRUTH) == 1
    assert miss(model.centroids / [1e5, 1e-3], CENTERS) < 1
    assert caplog.text.count("were scaled") == 1
    assert "were scaled" in repr(pickle.loads(pickle.dumps(model)))


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (POINTS * [5, 1], {}),
        (make_blobs(centers=[[0, 0], [100, 0], [200, 0]])[0], {}),
        (make_blobs(30, np.outer(range(12), [25, 0, 0]))[0], {}),
        (np.c_[POINTS, np.full(300, 1e5)], {}),
        (np.vstack([POINTS, [1e9, 0]]), {}),
        (MIXED, {"scaling": "none"}),
        (MIXED, {"distance": "cosine"}),
        (MIXED, {"transformer": {"x_0": "Scaler"}}),
        (MIXED, {"name": "NoiseFCM", "noise_distance": 5e5}),
        (MIXED, {"name": "KMeans", "parameters": {"init": MIXED[::100]}}),
    ],
)
def test_units_are_kept_where_they_are_alike_or_the_settings_need_them(data, settings):
    model = learn(**{"name": "PCM", "data": data} | settings)
    assert not model.is_scaled
    assert_array_equal(model.transform(data), data)


@pytest.mark.parametrize("size", [12, 10_000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.uniform(0, 30, size),
        lambda rng, size: 10 ** rng.uniform(0, 6, size),
        lambda rng, size: rng.choice([0, 3000, 11_000], size),
        lambda rng, size: rng.normal(rng.choice([0, 500], size), 20),
    ],
)
def test_a_wide_variable_of_any_distribution_is_scaled(draw, size):
    rng = np.random.default_rng(0)
    assert learn("FCM", np.c_[draw(rng, size), rng.random(size)], max_iter=1).is_scaled


def test_robust_scaling_takes_the_columns_that_have_no_transformer():
    expected = RobustScaler().fit_transform(POINTS)
    assert_allclose(learn("FCM", POINTS, scaling="robust").transform(POINTS), expected)
    model = learn("FCM", POINTS, scaling="robust", transformer={"x_0": "Scaler"})
    assert_allclose(model.transform(POINTS), np.c_[POINTS[:, 0], expected[:, 1]])


def test_samples_of_weight_zero_have_no_say_in_the_scaling():
    data = np.c_[np.vstack([POINTS, MIXED]), np.repeat([1, 0], 300)]
    assert not learn("FCM", data, weight_name="x_2").is_scaled


def test_scaling_is_decided_at_each_learn_but_kept_to_resume():
    model = learn("FCM", np.vstack([POINTS, MIXED]))
    model.learn(range(300), resume=True)
    assert model.is_scaled
    model.learn(range(300))
    assert not model.is_scaled


def test_a_model_of_the_first_release_learns_again_in_its_own_units():
    model = from_pickle(Path(__file__).parents[1] / "stored/0.1.0/PCM-units.pkl")
    model.learn()
    assert not model.is_scaled
    expected = learn("PCM", model.learning_data, scaling="none").centroids
    assert_allclose(model.centroids, expected)


@pytest.mark.parametrize(
    ("transformer", "width"),
    [("RobustScaler", 3), (MinMaxScaler(), 3), (("PCA", {"n_components": 2}), 2)],
)
def test_a_bare_transformer_takes_all_the_groups_together(transformer, width):
    dataset = IODataset()
    dataset.add_input_variable("x", POINTS)
    dataset.add_output_variable("f", POINTS.sum(axis=1, keepdims=True))
    model = learn("PCM", dataset, transformer=transformer)
    assert model.transform(dataset).shape == (300, width)
    assert agreement(model.labels, TRUTH) == 1


JITTER = {
    "last bits": 288.15 + 1e-10 * (NOISE > 0),
    "noise": 288.15 + 1e-7 * NOISE,
    "sixth digit": 288.15 + 1e-3 * (NOISE > 0),
    "sixth digit in pascals": 101_325.0 + 1 * (NOISE > 0),
    "rare flicker": 2.1e11 + 1e6 * (NOISE > 1.8),
    "residue": 1e-17 * np.sign(NOISE),
}


@pytest.mark.parametrize("jitter", JITTER)
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("PCM", {"n_clusters": "auto", "n_clusters_range": (2, 7)}),
        ("PCM", {"transformer": "RobustScaler"}),
        ("FCM", {"transformer": {"x_2": "StandardScaler"}}),
        ("GustafsonKessel", {}),
    ],
)
def test_jitter_is_not_magnified(jitter, name, settings):
    data = np.c_[POINTS / 20, JITTER[jitter]]
    model = learn(name, data, **settings)
    assert agreement(model.labels, TRUTH) == 1
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(data), model.labels)
    assert model.describe().separation["x_2"] == 0


@pytest.mark.parametrize("jitter", JITTER)
def test_the_scaler_alone_does_not_magnify_jitter(jitter):
    scaled = RobustScaler().fit_transform(np.c_[POINTS, JITTER[jitter]])
    assert np.ptp(scaled[:, 2]) < 1e-4


@pytest.mark.parametrize(
    ("offset", "unit"), [(1.7e9, 60), (1.7e9, 1), (0, 1e-12), (2e-18, 1e-19)]
)
def test_time_stamps_and_tiny_units_are_data(offset, unit):
    signal = offset + unit * (20 * TRUTH + NOISE[::-1])
    model = learn("FCM", np.c_[signal, POINTS[:, 1]], scaling="robust")
    assert agreement(model.labels, TRUTH) == 1


def test_a_real_departure_from_a_jittering_constant_is_an_outlier():
    model = learn("PCM", np.c_[POINTS, JITTER["noise"]])
    flags = model.predict_outliers([[0, 0, 288.15], [0, 0, 350]])
    assert_array_equal(flags, [False, True])


@pytest.mark.parametrize("name", ["PCM", "FCM", "GustafsonKessel", "KMeans"])
def test_data_too_large_to_copy_gives_the_same_clusters(name, monkeypatch):
    generator = np.random.default_rng(0)
    centres = generator.integers(3, size=(60_000, 1))
    points = (8 * centres + generator.normal(size=(60_000, 4))) * [1, 1e3, 1e-3, 5]
    settings = {} if name == "KMeans" else {"backend": "numpy"}

    def fit():
        model = create_clustering(
            name, points, n_clusters=3, random_state=0, **settings
        )
        model.learn()
        return model.centroids, model.labels, model.predict_proba(points, hard=False)

    expected = fit()
    for module in ("data.transformers", "engine.backends.sweep"):
        monkeypatch.setattr(f"gemseo_clustering.{module}.MAX_COPIED_VALUES", 200_000)
    for value, reference in zip(fit(), expected, strict=True):
        np.testing.assert_allclose(value, reference, rtol=1e-9)

import numpy as np
import pytest
from gemseo.datasets.io_dataset import IODataset
from gemseo.disciplines.surrogate import SurrogateDiscipline
from gemseo.mlearning.transformers.pipeline import Pipeline
from gemseo.mlearning.transformers.scaler.min_max_scaler import MinMaxScaler
from gemseo.mlearning.transformers.scaler.standard_scaler import StandardScaler

from tests.surrogate.cases import crease, create, differentiate, draw, learn, wave

X = 1 + draw(120, 3) * [1, 2, 3]
POINTS = 1 + draw(20, 3, seed=1) * [1, 2, 3]


@pytest.fixture(scope="module")
def dataset():
    dataset = IODataset()
    dataset.add_input_variable("a", X[:, :2])
    dataset.add_input_variable("b", X[:, 2])
    dataset.add_output_variable("f", np.column_stack([crease(X - 1), wave(X / 3)]))
    dataset.add_output_variable("g", X.prod(axis=1))
    return dataset


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"transformer": {}},
        {"transformer": {"a": "StandardScaler", "g": "MinMaxScaler"}},
        {"transformer": {"inputs": ("PCA", {"n_components": 2}), "f": "PCA"}},
        {"transformer": {"outputs": ("PCA", {"n_components": 2, "scale": True})}},
        {
            "transformer": {
                "inputs": Pipeline(transformers=[StandardScaler(), MinMaxScaler()])
            }
        },
        {"hard": True},
        {"clusterer": "PCM"},
        {"expert": "LinearRegressor"},
        {"expert_settings": {"degree": 3}},
        {"expert_settings": {"penalty_level": 1e-3}},
        {"expert": "RBFRegressor"},
    ],
    ids=lambda settings: str(settings).split(" object at")[0],
)
def test_the_jacobian_matches_finite_differences(dataset, settings):
    model = create(dataset, n_clusters=2, **settings)
    model.learn()
    expected = differentiate(model.predict, POINTS)
    assert model.predict_jacobian(POINTS) == pytest.approx(expected, 1e-6, 1e-6)


def test_a_discipline_gets_its_jacobian_by_name(dataset):
    discipline = SurrogateDiscipline("FuzzyMOERegressor", dataset, n_clusters=2)
    assert discipline.linearization_mode == "auto"
    jacobian = discipline.linearize({"a": POINTS[0, :2], "b": POINTS[0, 2:]})
    expected = differentiate(discipline.regression_model.predict, POINTS[:1])[0]
    assert jacobian["f"]["a"] == pytest.approx(expected[:2, :2], abs=1e-6)
    assert jacobian["g"]["b"] == pytest.approx(expected[2:, 2:], abs=1e-6)


@pytest.mark.parametrize("expert", ["SVMRegressor", "TPSRegressor"])
def test_a_missing_or_wrong_jacobian_gives_way_to_finite_differences(dataset, expert):
    discipline = SurrogateDiscipline(
        "FuzzyMOERegressor", dataset, n_clusters=2, expert=expert
    )
    assert discipline.linearization_mode == "finite_differences"
    jacobian = discipline.linearize({"a": POINTS[0, :2], "b": POINTS[0, 2:]})
    expected = differentiate(discipline.regression_model.predict, POINTS[:1])[0]
    assert jacobian["g"]["a"] == pytest.approx(expected[2:, :2], rel=1e-3)


@pytest.mark.parametrize("distance", [10, 1e6, 1e90])
def test_predictions_stay_finite_far_outside_the_training_box(distance):
    model = learn(X, wave(X / 3), n_clusters=3)
    points = distance * np.random.default_rng(0).normal(size=(50, 3))
    assert np.isfinite(model.predict(points)).all()
    assert np.isfinite(model.predict_jacobian(points)).all()
    assert model.predict_weights(points).sum(axis=1) == pytest.approx(1)

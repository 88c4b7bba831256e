import json
import pickle

import numpy as np
import pytest
from gemseo import create_discipline, create_scenario
from gemseo.algos.parameter_space import ParameterSpace
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import get_regression_options
from gemseo.mlearning.regression.algos.factory import RegressorFactory
from gemseo.mlearning.regression.quality.mse_measure import MSEMeasure
from gemseo.mlearning.resampling.cross_validation import CrossValidation
from gemseo.problems.mdo.sellar.sellar_design_space import SellarDesignSpace

from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor
from gemseo_clustering.surrogate.fuzzy_moe_settings import FuzzyMOERegressor_Settings
from tests.surrogate.cases import (
    crease,
    create,
    draw,
    learn,
    measure_error,
    step,
    to_dataset,
    wave,
)

X = draw(100)
POLYNOMIAL = {"expert": "PolynomialRegressor"}


@pytest.fixture(scope="module")
def model():
    return learn(X, crease(X), n_clusters=2)


def test_gemseo_finds_the_regressor_and_describes_its_settings():
    assert RegressorFactory().get_class("FuzzyMOERegressor") is FuzzyMOERegressor
    schema = get_regression_options("FuzzyMOERegressor", pretty_print=False)
    assert schema["properties"]["n_clusters"]["default"] == "auto"


def test_a_selection_of_a_dataset_is_learnt_like_the_same_data(model):
    dataset = to_dataset(X, crease(X))
    dataset.add_output_variable("unused", X[:, :1])
    selected = create(dataset.drop(columns="unused", level=1), n_clusters=2)
    selected.learn()
    np.testing.assert_allclose(selected.predict(X), model.predict(X))
    assert (
        selected.sizes
        == model.sizes
        == model.learning_set.variable_names_to_n_components
    )


def test_a_transformer_and_its_settings_may_come_from_json():
    transformer = {"inputs": ("PCA", {"n_components": 2})}
    first, second = (
        learn(X, crease(X), n_clusters=2, transformer=spelling)
        for spelling in (transformer, json.loads(json.dumps(transformer)))
    )
    np.testing.assert_array_equal(first.predict(X), second.predict(X))


def test_a_model_made_from_json_is_the_one_made_in_python():
    settings = {
        "n_clusters": 2,
        "expert": "RBFRegressor",
        "expert_settings": {"function": "cubic"},
        "clusterer": "PCM",
        "clusterer_settings": {"fuzzifier": 1.5},
        "transformer": {"inputs": "StandardScaler"},
    }
    parsed = FuzzyMOERegressor_Settings.model_validate_json(json.dumps(settings))
    before = parsed.model_copy(deep=True)
    model = FuzzyMOERegressor(to_dataset(X, step(X)), parsed)
    model.learn()
    assert np.array_equal(model.predict(X), learn(X, step(X), **settings).predict(X))
    assert parsed == before


def test_the_prediction_is_the_weighted_sum_of_the_experts(model):
    weights = model.predict_weights(X)
    experts = np.hstack([model.predict_local_model(X, index) for index in range(2)])
    assert weights.sum(axis=1) == pytest.approx(1)
    assert model.predict(X)[:, 0] == pytest.approx((weights * experts).sum(axis=1))
    assert np.array_equal(model.predict_class(X)[:, 0], weights.argmax(axis=1))
    assert np.array_equal(model.labels, weights.argmax(axis=1))


def test_a_hard_mixture_uses_one_expert_at_a_time():
    model = learn(X, crease(X), n_clusters=2, hard=True)
    assert set(model.predict_weights(X).ravel()) == {0, 1}
    assert measure_error(model, crease) < 0.01


def test_answers_have_the_form_of_the_question(model):
    assert model.predict(X[0]).shape == (1,)
    assert model.predict({"x": X[0]})["y"] == pytest.approx(model.predict(X)[0])
    assert model.predict({"x": X})["y"].shape == (100, 1)
    assert model.predict_weights(X[0]).shape == (2,)
    assert model.predict_class({"x": X})["labels"].shape == (100, 1)
    assert model.predict_jacobian(X[0]).shape == (1, 2)
    assert model.predict_jacobian({"x": X})["y"]["x"].shape == (100, 1, 2)


def test_columns_follow_the_given_names():
    dataset = IODataset()
    for name, column in {"b": X[:, 1], "unused": X[::-1, 0], "a": X[:, 0]}.items():
        dataset.add_input_variable(name, column)
    for name, column in {
        "g": X[:, 0],
        "lost": np.nan * X[:, 0],
        "f": crease(X),
    }.items():
        dataset.add_output_variable(name, column)
    model = create(
        dataset, n_clusters=2, input_names=["a", "b"], output_names=["f", "g"]
    )
    model.learn()
    expected = np.column_stack([crease(X), X[:, 0]])
    assert model.predict(X) == pytest.approx(expected, abs=0.01)
    by_name = model.predict({"b": X[:, 1:], "a": X[:, :1]})
    assert by_name["g"] == pytest.approx(X[:, :1], abs=1e-6)


def test_samples_give_the_model_of_those_rows():
    model = create(to_dataset(X, wave(X)), n_clusters=2)
    model.learn(samples=range(20, 90))
    expected = learn(X[20:90], wave(X[20:90]), n_clusters=2)
    assert model.predict(X) == pytest.approx(expected.predict(X))


@pytest.mark.parametrize("expert", ["PolynomialRegressor", "RBFRegressor"])
def test_a_pickle_predicts_the_same_before_and_after_training(expert):
    model = create(to_dataset(X, crease(X)), n_clusters=2, expert=expert)
    model = pickle.loads(pickle.dumps(model))
    model.learn()
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict(X), model.predict(X))


def test_resampling_scores_the_configured_model_and_leaves_it_unchanged():
    settings = {"n_clusters": 2, "expert": "LinearRegressor"}
    dataset = to_dataset(X, wave(X))
    dataset.index += 1  # As in the dataset of a scenario.
    model = create(dataset, **settings)
    model.learn()
    before = model.predict(X)
    measure = MSEMeasure(model)
    score = measure.compute_cross_validation_measure(n_folds=2, randomize=False)
    assert measure.compute_bootstrap_measure(2) < wave(X).var() / 2
    assert np.array_equal(model.predict(X), before)

    errors = [
        learn(X[split.train], wave(X[split.train]), **settings).predict(X[split.test])
        - wave(X[split.test])[:, None]
        for split in CrossValidation(np.arange(100), 2).splits
    ]
    assert score == pytest.approx(np.mean(np.square(errors)))


@pytest.mark.parametrize(
    ("expert", "settings"),
    [
        ("GradientBoostingRegressor", {"n_estimators": 30}),
        ("RandomForestRegressor", {"n_estimators": 5}),
        ("TPSRegressor", {}),
        ("GaussianProcessRegressor", {"bounds": {"x": (0.1, 10)}}),
        ("MOERegressor", {}),
    ],
)
def test_any_regressor_can_be_an_expert(expert, settings):
    model = learn(X, step(X), n_clusters=2, expert=expert, expert_settings=settings)
    assert measure_error(model, step) < 0.3


def test_chaos_experts_get_the_input_space_of_the_dataset():
    pytest.importorskip("openturns")
    dataset = to_dataset(X, crease(X))
    dataset.misc["input_space"] = space = ParameterSpace()
    space.add_random_variable("x", "OTUniformDistribution", 2)
    model = create(dataset, n_clusters=2, expert="FCERegressor", transformer={})
    model.learn()
    assert measure_error(model, crease) < 0.02


@pytest.mark.parametrize(
    "settings", [{}, {"clusterer": "KMeans"}, {"expert_settings": {"penalty_level": 1}}]
)
def test_no_expert_gets_fewer_samples_than_it_has_coefficients(settings, caplog):
    model = learn(X[:26], wave(X[:26]), n_clusters=10, **POLYNOMIAL | settings)
    assert 1 < model.n_clusters <= 26 // 6
    assert f"has {model.n_clusters} expert(s) instead of 10" in caplog.text


@pytest.mark.parametrize(
    ("inputs", "function"),
    [
        (X, lambda x: 0 * x[:, 0]),
        (X, lambda x: 0.1 + 0 * x[:, 0]),
        (X * [1, 0] + [0, 0.1], lambda x: abs(x[:, 0] - 0.5)),
        (X[:, [0, 0]], lambda x: abs(x[:, 0] - 0.5)),
        (np.tile(X[:30], (3, 1)), crease),
        (np.column_stack([X[:, 0], X[:, 1] > 0.5]), crease),
        (np.ones((30, 2)), crease),
        (X * [1e-9, 1e9] + [0, 1e12], lambda x: 1e30 * abs(x[:, 0] - 5e-10)),
        (X[:6], lambda x: x[:, 0] ** 2),
    ],
    ids=[
        "zero",
        "constant",
        "fixed",
        "twin",
        "repeats",
        "binary",
        "point",
        "scales",
        "six",
    ],
)
@pytest.mark.parametrize("n_clusters", [2, "auto"])
def test_degenerate_samples_are_fitted(inputs, function, n_clusters):
    outputs = function(inputs)
    model = learn(inputs, outputs, n_clusters=n_clusters, transformer={})
    tolerance = 0.02 * np.ptp(outputs) + 1e-9
    assert model.predict(inputs)[:, 0] == pytest.approx(outputs, abs=tolerance)


@pytest.mark.parametrize("n_finite", [0, 5])
def test_too_few_usable_samples_leave_a_trained_model_as_it_was(n_finite):
    outputs = crease(X)
    outputs[n_finite:20] = np.nan
    model = learn(X, outputs, n_clusters=2, **POLYNOMIAL)
    before = model.predict(X)
    with pytest.raises(ValueError, match=f"Too few usable samples: {n_finite}"):
        model.learn(samples=range(20))
    assert np.array_equal(model.predict(X), before)
    assert len(model.learning_samples_indices) == len(model.labels) == 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 0}, "greater than 0"),
        ({"expert": "RBFRegresor"}, "Did you mean 'RBFRegressor'"),
        ({"clusterer": "pcm"}, "Did you mean 'PCM'"),
        ({"expert_settings": {"degre": 3}}, "degre"),
        ({"expert_settings": {"input_names": ["x"]}}, "a setting of the mixture"),
        ({"clusterer_settings": {"fuzzifier": 2}}, "needs a clusterer"),
        (
            {
                "n_clusters": 2,
                "clusterer": "FCM",
                "clusterer_settings": {"n_clusters": 3},
            },
            "give it once",
        ),
        ({"parameters": {"degree": 3}}, "use expert_settings"),
        ({"input_names": ["y"]}, "The inputs have no variable 'y'"),
        ({"transformer": {"input": "MinMaxScaler"}}, "Did you mean 'inputs'"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        create(to_dataset(X, crease(X)), **settings)


def test_a_missing_input_is_named():
    inputs = X.copy()
    inputs[4, 1] = np.nan
    with pytest.raises(ValueError, match=r"'x\[1\]' is nan in row 4"):
        create(to_dataset(inputs, crease(X)))


def test_wrong_calls_are_explained(model):
    with pytest.raises(RuntimeError, match="must be trained"):
        create(to_dataset(X, crease(X))).predict(X)
    with pytest.raises(ValueError, match="index must be from 0 to 1"):
        model.predict_local_model(X, 2)
    with pytest.raises(ValueError, match="2 column"):
        model.predict(np.ones(3))


def test_the_error_on_the_dataset_of_a_scenario_gives_a_call_that_works():
    scenario = create_scenario(
        create_discipline("Sellar2"),
        "y_2",
        SellarDesignSpace(),
        scenario_type="DOE",
        formulation_name="DisciplinaryOpt",
    )
    scenario.execute(algo_name="LHS", n_samples=30)
    with pytest.raises(ValueError, match=r"to_dataset\(opt_naming=False\)"):
        create(scenario.to_dataset())
    model = create(scenario.to_dataset(opt_naming=False), n_clusters=1)
    model.learn()
    assert model.output_names == ["y_2"]

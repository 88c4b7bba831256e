from itertools import product

import numpy as np
import pytest
from gemseo import create_design_space, create_scenario
from gemseo.disciplines.surrogate import SurrogateDiscipline
from gemseo.mlearning import create_regression_model
from sklearn.metrics import adjusted_rand_score

from tests.surrogate.cases import (
    crease,
    draw,
    learn,
    measure_error,
    step,
    to_dataset,
    wave,
)

X = draw(200)
POLYNOMIAL = {"expert": "PolynomialRegressor"}
GAUSSIAN_PROCESS = {
    "expert": "GaussianProcessRegressor",
    "expert_settings": {"n_restarts_optimizer": 0},
}


def test_a_maximum_of_quadratics_is_recovered_with_its_regimes():
    model = learn(X, crease(X), n_clusters=2)
    assert measure_error(model, crease) < 0.002
    assert adjusted_rand_score(crease(X) == 1.2 - X.prod(axis=1), model.labels) > 0.95


def test_a_step_is_exact_away_from_its_edge():
    model = learn(X, step(X), n_clusters=2)
    points = draw(500, seed=1)
    points = points[abs(points @ [1, 0.3] - 0.6) > 0.1]
    assert model.predict(points)[:, 0] == pytest.approx(step(points), abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_threshold_on_one_input_is_not_tilted_by_the_others(seed):
    inputs = draw(100, 4, seed=seed)
    a, b, c, d = inputs.T
    model = learn(inputs, np.where(b < 0.3, a * d, 2 + np.sin(3 * c)))
    points = draw(200, 4, seed=9)
    points[:, 1] = np.resize([0.27, 0.33], 200)
    assert np.array_equal(model.predict(points)[:, 0] > 1.5, points[:, 1] > 0.3)


def test_a_smooth_function_gains_from_more_polynomials():
    alone, blended = (learn(X, wave(X), n_clusters=n, **POLYNOMIAL) for n in (1, 4))
    assert measure_error(blended, wave) < measure_error(alone, wave) / 30
    default = learn(X, wave(X), n_clusters=4)
    assert measure_error(default, wave) < measure_error(alone, wave) / 30


def test_one_expert_is_the_least_squares_polynomial():
    values = wave(X)
    reference = create_regression_model("PolynomialRegressor", to_dataset(X, values))
    reference.learn()
    predictions = learn(X, values, n_clusters=1, **POLYNOMIAL).predict(X)
    assert predictions == pytest.approx(reference.predict(X), abs=0.1 * values.std())


@pytest.mark.parametrize(
    ("function", "count"),
    [(lambda x: 1 + x[:, 0] * x[:, 1], 1), (lambda x: abs(x - 0.5).sum(axis=1), 4)],
)
def test_the_automatic_count_is_the_true_one(function, count):
    assert learn(X, function(X)).n_clusters == count


def test_three_curved_modes_are_found_among_dense_samples():
    def function(x):
        height, skin = 1 + x.T
        modes = 2.4 / skin**1.5, 2.6 / (height * skin**0.5), 0.55 * height * skin**0.5
        return np.max(modes, axis=0)

    inputs = draw(300)
    assert measure_error(learn(inputs, function(inputs)), function) < 0.002


def test_a_polynomial_response_on_a_grid_is_smooth_between_its_levels():
    def function(x):
        return (4 * x[:, 0] - 2) ** 4 + x[:, 0] * x[:, 1] ** 2

    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 15)] * 2), axis=-1).reshape(-1, 2)
    assert measure_error(learn(grid, function(grid)), function) < 0.001


def test_noise_is_averaged_rather_than_fitted():
    noise = np.random.default_rng(0).normal(0, 0.05, len(X))
    model = learn(X, crease(X) + noise)
    assert measure_error(model, crease) * crease(X).std() < 0.05 / 2
    assert len(model.rejected_samples) <= 2


def test_outputs_of_very_different_sizes_are_all_fitted():
    def function(x):
        return np.column_stack([1e6 * crease(x), 1e-6 * x[:, 0] ** 2, 5 + 0 * x[:, 0]])

    model, points = learn(X, function(X), n_clusters=2), draw(300, seed=1)
    errors = abs(model.predict(points) - function(points)).max(axis=0)
    assert (errors < [1e4, 1e-10, 1e-10]).all()


def test_more_samples_than_the_search_sees_are_all_used():
    inputs = draw(4000)
    outputs = crease(inputs) + np.random.default_rng(0).normal(0, 0.05, 4000)
    outputs[::100] += 3
    model = learn(inputs, outputs, n_clusters=2)
    assert model.rejected_samples.tolist() == list(range(0, 4000, 100))
    assert measure_error(model, crease) * crease(X).std() < 0.05 / 8


@pytest.mark.parametrize("clusterer", ["PCM", "FCM", "KMeans", "GaussianMixture"])
def test_any_clusterer_can_propose_the_regimes(clusterer):
    model = learn(X, step(X), n_clusters=2, clusterer=clusterer)
    assert adjusted_rand_score(step(X) > 2, model.labels) > 0.9
    assert measure_error(model, step) < 0.25


def test_typicalities_keep_outliers_from_pulling_the_experts():
    points, errors = draw(300, seed=1), {"PCM": 0, "FCM": 0}
    for seed, name in product(range(3), errors):
        outputs = step(inputs := draw(200, seed=seed))
        outputs[:6] += 6
        settings = {"n_clusters": 2, "clusterer": name, "reject_outliers": False}
        predictions = learn(inputs, outputs, **settings).predict(points)[:, 0]
        errors[name] += np.median(abs(predictions - step(points)))
    assert errors["PCM"] < errors["FCM"] / 3


def test_gaussian_process_experts_match_one_process_on_a_smooth_function():
    inputs = draw(60)
    reference = create_regression_model(
        "GaussianProcessRegressor",
        to_dataset(inputs, wave(inputs)),
        n_restarts_optimizer=0,
    )
    reference.learn()
    model = learn(inputs, wave(inputs), **GAUSSIAN_PROCESS)
    assert measure_error(model, wave) < 1.2 * measure_error(reference, wave)


def test_gaussian_process_experts_are_split_at_a_step():
    def function(x):
        return step(x) + 0.3 * wave(x)

    inputs, points = draw(120), draw(300, seed=1)
    model = learn(inputs, function(inputs), **GAUSSIAN_PROCESS)
    assert model.n_clusters > 1
    assert np.median(abs(model.predict(points)[:, 0] - function(points))) < 1e-3


def test_slsqp_finds_a_minimum_that_lies_on_a_crease():
    def function(x):
        return ((x - [0.5, 0.3]) ** 2).sum(axis=1) + 2 * abs(x[:, 0] - x[:, 1])

    space = create_design_space()
    space.add_variable("x", 2, lower_bound=0.1, upper_bound=0.9, value=[0.8, 0.2])
    surrogate = SurrogateDiscipline(learn(X, function(X), n_clusters=2))
    scenario = create_scenario(surrogate, "y", space, formulation_name="MDF")
    scenario.execute(algo_name="SLSQP", max_iter=100)
    assert scenario.optimization_result.x_opt == pytest.approx([0.4, 0.4], abs=0.01)

from dataclasses import replace

import numpy as np
import pytest
from gemseo import create_design_space, create_discipline, from_pickle
from gemseo.mlearning.regression.algos.base_random_process_regressor import (
    BaseRandomProcessRegressor,
)

from gemseo_clustering.surrogate.scaling import Scaling
from gemseo_clustering.surrogate.training import posterior, tuning
from gemseo_clustering.surrogate.training.likelihood import Likelihood
from gemseo_clustering.surrogate.training.samples import TrainingSet
from tests.surrogate.cases import create, draw, learn, step, to_dataset, wave

X, POINTS = draw(60, 3), draw(1000, 3, seed=1)
KERNEL = replace(
    tuning.create_kernel(3, None),
    own=np.full(5, 0.2),
    noise=1e-3,
    bends=np.array([0.3, -0.5, 0.1]),
)
LABELS = (X[:, 0] > 0.5).astype(int)
SAMPLES = TrainingSet(Scaling.from_range(X), X, step(X)[:, None], np.ones(60))


def bump(x):
    return 1e4 * np.cos(4 * np.linalg.norm(x - 0.2, axis=1))


def both(x):
    return np.column_stack([bump(x), step(x) + wave(x)])


def measure_coverage(model, function):
    errors = model.predict(POINTS)[:, 0] - function(POINTS)
    return np.mean(abs(errors) < 1.96 * model.predict_std(POINTS)[:, 0])


@pytest.fixture(scope="module")
def model():
    return learn(X, both(X))


@pytest.mark.parametrize(
    "settings",
    [{}, {"expert": "PolynomialRegressor"}, {"transformer": {"outputs": "PCA"}}],
)
def test_intervals_cover_new_points_in_the_users_units(settings):
    model = learn(X, bump(X), **settings)
    errors = model.predict(POINTS)[:, 0] - bump(POINTS)
    assert measure_coverage(model, bump) > 0.88
    assert model.predict_std(POINTS).mean() < 3 * errors.std()


def test_the_error_of_gemseo_experts_is_covered():
    model = learn(X, bump(X), expert="SVMRegressor")
    errors = model.predict(POINTS)[:, 0] - bump(POINTS)
    assert measure_coverage(model, bump) > 0.88
    assert model.predict_std(POINTS).mean() < 2 * errors.std()


def test_the_deviation_is_that_of_the_noise_where_samples_abound():
    inputs = draw(300, 1)
    model = learn(inputs, inputs[:, 0] + np.random.default_rng(0).normal(0, 0.1, 300))
    assert model.predict_std(inputs) == pytest.approx(0.1, rel=0.2)


def test_the_edge_of_a_step_is_in_doubt():
    model = learn(X, step(X))
    edge, inside = model.predict_std(np.array([[0.45, 0.5, 0.5], [0.9, 0.5, 0.5]]))
    assert edge > 0.5 > 50 * inside


def test_intervals_beside_a_step_are_not_too_cautious():
    def function(x):
        return np.where(x[:, 0] > 0.5, 4 + np.sqrt(x[:, 0] + x[:, 1]), np.exp(x[:, 2]))

    designs = [draw(150, 3, seed) for seed in range(3)]
    coverages = [measure_coverage(learn(x, function(x)), function) for x in designs]
    assert 0.88 < np.mean(coverages) < 0.99


def test_a_grid_is_interpolated_smoothly_and_with_honest_intervals():
    def function(x):
        return np.cos(2.5 * x[:, 0]) + x[:, 1] ** 2 * x[:, 2]

    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 5)] * 3), axis=-1).reshape(-1, 3)
    model = learn(grid, function(grid))
    assert model.predict(POINTS)[:, 0] == pytest.approx(function(POINTS), abs=0.03)
    assert measure_coverage(model, function) > 0.8


def test_the_validation_error_is_near_the_true_one():
    model = learn(X, bump(X))
    error = (model.predict(POINTS)[:, 0] - bump(POINTS)).std() / bump(POINTS).std()
    assert error / 2 < model.validation_errors["y"] < 2 * error


def test_a_fit_that_explains_little_says_so(caplog):
    learn(X, np.random.default_rng(0).normal(size=60))
    assert "explains little of 1 output(s): the validation error of 'y'" in caplog.text


def test_draws_deviations_and_covariances_agree(model):
    points = POINTS[0] + 0.03 * POINTS[:4]
    deviations, covariance = model.predict_std(points), model.predict_covariance(points)
    draws = model.compute_samples(points, 20_000, seed=1)
    assert isinstance(model, BaseRandomProcessRegressor)
    assert draws.shape == (20_000, 4, 2)
    assert covariance.diagonal() == pytest.approx(deviations.ravel() ** 2)
    standard = ((draws - model.predict(points)) / deviations).reshape(20_000, -1)
    correlation = covariance / np.outer(deviations, deviations)
    assert standard.T @ standard / 20_000 == pytest.approx(correlation, abs=0.04)
    assert correlation[0, 2] > 0.5
    assert np.array_equal(draws, model.compute_samples(points, 20_000, seed=1))
    assert model.predict_std({"x": points[0]}) == pytest.approx(deviations[:1])


def test_leaving_a_sample_out_equals_fitting_without_it():
    memberships = np.eye(2)[LABELS]
    whole = posterior.condition(KERNEL, SAMPLES, memberships, 0)
    others = posterior.condition(
        KERNEL, SAMPLES.select(slice(1, None)), memberships[1:], 0
    ).process
    assert whole.predictions[:1] == pytest.approx(others.evaluate(X[:1]), abs=1e-3)
    variance = others.compute_covariance(X[:1], memberships[:1], full=False)
    assert whole.variances[:1] == pytest.approx(variance)


def test_the_gradient_of_the_likelihood_matches_finite_differences():
    space = tuning._SearchSpace(KERNEL, np.full(3, 60), has_regimes=True)
    overlaps = 1.0 * (LABELS[:, None] == LABELS)

    def compute(position):
        return Likelihood(space.to_kernel(position), SAMPLES, wave(X), overlaps)

    expected = [
        (compute(space.start + shift).loss - compute(space.start - shift).loss) / 2e-5
        for shift in 1e-5 * np.eye(len(space.start))
    ]
    gradient = compute(space.start).differentiate()[0] * space.steps
    assert gradient == pytest.approx(expected, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("method", ["predict_std", "predict_failure"])
def test_a_model_of_the_first_release_asks_to_learn_again(method, request):
    model = from_pickle(
        request.config.rootpath / "tests/stored/0.1.0/FuzzyMOERegressor.pkl"
    )
    with pytest.raises(NotImplementedError, match=r"call learn\(\) again"):
        getattr(model, method)(X[:, :2])
    model.learn()
    assert "expert=PolynomialRegressor" in repr(model)
    assert np.isfinite(getattr(model, method)(X[:, :2])).all()


@pytest.mark.parametrize("batch_size", [1, 2])
def test_active_learning_finds_a_minimum(batch_size):
    pytest.importorskip("gemseo_mlearning")
    from gemseo_mlearning.active_learning.active_learning_algo import ActiveLearningAlgo
    from gemseo_mlearning.active_learning.distributions.kriging_distribution import (
        KrigingDistribution,
    )

    inputs = np.linspace(0, 1, 6)[:, None]
    model = create(to_dataset(inputs, (6 * inputs - 2) ** 2 * np.sin(12 * inputs - 4)))
    distribution = KrigingDistribution(model)
    distribution.learn()
    point = {"x": np.array([0.7])}
    lower, upper = distribution.compute_confidence_interval(point)
    assert lower["y"] < model.predict(point)["y"] < upper["y"]

    space = create_design_space()
    space.add_variable("x", lower_bound=0.0, upper_bound=1.0, value=0.5)
    expressions = {"y": "(6 * x - 2)**2 * sin(12 * x - 4)"}
    algo = ActiveLearningAlgo(
        "Minimum", space, model, batch_size=batch_size, mc_size=200
    )
    algo.set_acquisition_algorithm("LHS", n_samples=200)
    algo.acquire_new_points(create_discipline("AnalyticDiscipline", expressions), 14)
    assert len(model.labels) == 20
    assert model.output_data.min() == pytest.approx(-6.0207, abs=0.05)

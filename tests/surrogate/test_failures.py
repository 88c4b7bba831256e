import numpy as np
import pytest

from tests.surrogate.cases import differentiate, draw, learn, measure_error

X, POINTS = draw(200, 3), draw(500, 3, seed=1)
CHANCE = np.random.default_rng(0).random(200)
CORNER = X[:, 0] + X[:, 1] > 1.45


def smooth(x):
    return 3 + np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2]


@pytest.mark.parametrize(
    ("marker", "failed"),
    [
        (-999, CHANCE < 0.1),
        (0, CHANCE < 0.33),
        (3.5, CHANCE < 0.1),
        (1e5, CORNER),
        (-1, CORNER),
        (123456.7, CORNER),
    ],
)
def test_markers_are_failures(marker, failed):
    model = learn(X, np.where(failed, marker, smooth(X)))
    assert model.failed_samples.tolist() == np.flatnonzero(failed).tolist()
    assert measure_error(model, smooth, 3) < 0.01


@pytest.mark.parametrize(
    ("function", "limit"),
    [
        (lambda x: np.maximum(x[:, 0] - x[:, 1] - 0.2, 0) ** 1.5, 0.02),
        (lambda x: np.minimum(1000, 1500 * x[:, 0] + 300 * x[:, 1]), 0.001),
        (lambda x: np.where(x[:, 0] > 0.6, 3, x[:, 1] ** 2), 0.25),
        (lambda x: smooth(x).round(1), 0.12),
    ],
    ids=["contact", "saturation", "step", "rounding"],
)
def test_real_repeated_values_are_kept(function, limit):
    model = learn(X, function(X))
    assert not model.rejected_samples.size
    assert measure_error(model, function, 3) < limit


@pytest.mark.parametrize("rate", [0, 0.015, 0.2])
def test_scattered_failures_give_a_flat_probability(rate):
    model = learn(X, np.where(rate > CHANCE, np.nan, smooth(X)))
    assert model.predict_failure(POINTS) == pytest.approx(np.mean(rate > CHANCE))
    assert not model.predict_failure_jacobian(POINTS).any()


def test_a_region_of_failures_gives_a_smooth_border():
    model = learn(100 * X, np.where(CORNER, np.nan, smooth(X)))
    depths = POINTS[:, 0] + POINTS[:, 1] - 1.45
    probabilities = model.predict_failure(100 * POINTS)
    assert probabilities[depths > 0.15].min() > 0.9
    assert probabilities[depths < -0.15].max() < 0.1

    border = 100 * POINTS[abs(depths) < 0.05]
    gradients = model.predict_failure_jacobian(border)
    assert gradients == pytest.approx(
        differentiate(model.predict_failure, border), abs=1e-7
    )
    assert (
        model.predict_failure({"x": border[0]}) == model.predict_failure(border[:1])[0]
    )
    by_name = model.predict_failure_jacobian({"x": border[0]})
    assert by_name["x"] == pytest.approx(gradients[0])

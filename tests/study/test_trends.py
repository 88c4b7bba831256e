"""The trends that a refit takes out of the outputs."""

import numpy as np
import pytest

from gemseo_clustering.study.optimization.surrogates.trend_search import fit_trends

SAMPLES, POINTS = np.split(np.random.default_rng(0).uniform(1, 3, (240, 3)), [40])


def fit(function, floors=0.5):
    values = function(*SAMPLES.T)[:, None]
    return fit_trends(SAMPLES, values, np.full(3, floors), keep_lone_plane=True)


def predict(trends, points=POINTS):
    return trends.restore(points, np.zeros((len(points), 1)))[:, 0]


@pytest.mark.parametrize(
    ("function", "n_planes"),
    [
        (lambda a, b, c: 2e11 * a**2 / np.sqrt(b * c), 1),
        (lambda a, b, c: np.maximum(a**2 / b, 3 * b / c) / 3 - 1, 2),
        (lambda a, b, c: 1e-5 * np.minimum(np.minimum(a / b, b / c), c / a), 3),
        (lambda a, b, c: 40 * abs(a - b) - 25 * c, 2),
    ],
)
def test_the_worst_of_some_modes_is_found_in_any_units(function, n_planes):
    trends, expected = fit(function), function(*POINTS.T)
    assert len(trends.items[0].planes) == n_planes
    assert predict(trends) == pytest.approx(expected, abs=0.02 * expected.std())


def test_a_smooth_output_gets_no_crease_and_no_jump():
    trends = fit(lambda a, b, c: (a - 2) ** 2 + np.sin(b) * c)
    assert len(trends.items[0].planes) == 1


def test_a_jump_is_placed_and_each_side_can_be_extended():
    trends = fit(lambda a, b, c: a * b * np.where(a + c > 4, 0.6, 1), floors=0.5)
    point = np.ones(3)
    is_past = trends.is_past_jump(SAMPLES, point)
    assert (is_past == (SAMPLES[:, 0] + SAMPLES[:, 2] > 4)).all()
    expected = POINTS[:, 0] * POINTS[:, 1]
    assert predict(trends.confine(point)) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("outputs", [SAMPLES - 2, 0 * SAMPLES, SAMPLES.round()])
def test_a_remainder_gives_its_output_back(outputs):
    inputs = np.c_[SAMPLES, np.ones(len(SAMPLES))]
    trends = fit_trends(inputs, outputs, np.array([0.5, 0, 0.5, 0.5]), False)
    restored = trends.restore(inputs, trends.remove(inputs, outputs))
    np.testing.assert_allclose(restored, outputs, atol=1e-12)

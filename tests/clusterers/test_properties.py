"""What holds for every clusterer, on generated data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from tests.samples import C_MEANS, CLUSTERERS, learn, make_blobs, miss

quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)
every_clusterer = pytest.mark.parametrize("name", CLUSTERERS)
every_c_means = pytest.mark.parametrize("name", C_MEANS)
seeds = st.integers(0, 10_000)


@st.composite
def blobs(draw, n_variables=None):
    """Draw points around three distinct centers, and those centers."""
    seed, n_variables = draw(seeds), n_variables or draw(st.integers(1, 5))
    directions = np.random.default_rng(seed).normal(size=(3, n_variables))
    centers = directions + draw(st.floats(6, 30)) * np.arange(3)[:, None]
    return make_blobs(draw(st.integers(25, 60)), centers, seed)[0], centers


def start_at(name, centroids):
    if name == "SklearnKMeans":
        return {"parameters": {"init": centroids, "tol": 0}}
    return {"initial_centroids": centroids, "epsilon": 1e-10}


def check_degrees(model, points):
    degrees = model.predict_proba(points, hard=False)
    assert np.isfinite(model.centroids).all()
    assert_allclose(degrees.sum(axis=1), 1)
    assert degrees.min() >= 0
    assert_array_equal(model.labels, model.predict(points))
    assert_array_equal(degrees[np.arange(len(points)), model.labels], degrees.max(1))
    assert set(model.labels) == set(range(model.n_clusters))
    if hasattr(model, "predict_typicality"):
        assert 0 <= model.typicalities.min() <= model.typicalities.max() <= 1
    assert np.isfinite(getattr(model, "objective", 0))


@every_clusterer
@quick
@given(blobs(), st.integers(1, 7))
def test_degrees_and_labels_are_consistent(name, data, n_clusters):
    check_degrees(learn(name, data[0], n_clusters=n_clusters), data[0])


@every_clusterer
@quick
@given(blobs(), st.floats(-1e3, 1e3), st.integers(-12, 12))
def test_centroids_follow_a_shift_and_a_scaling(name, data, shift, exponent):
    points, scale = data[0], 3.0**exponent
    moved = learn(name, (points + shift) * scale).centroids / scale - shift
    assert miss(moved, learn(name, points).centroids) < 1e-3


@every_clusterer
@quick
@given(blobs(), seeds)
def test_a_weight_of_two_is_a_repeated_row(name, data, seed):
    points, centers = data
    counts = np.random.default_rng(seed).integers(1, 3, len(points))
    start, weight_name = start_at(name, centers), f"x_{points.shape[1]}"
    weighted = learn(name, np.c_[points, counts], weight_name=weight_name, **start)
    repeated = learn(name, np.repeat(points, counts, axis=0), **start)
    assert_allclose(weighted.centroids, repeated.centroids, atol=1e-6)


@every_c_means
@quick
@given(blobs(n_variables=3), st.floats(1.3, 1.49))
def test_the_back_ends_agree(name, data, fuzzifier):
    first, second = (
        learn(name, data[0], fuzzifier=fuzzifier, epsilon=1e-10, backend=backend)
        for backend in ("numpy", "jax")
    )
    assert_allclose(first.centroids, second.centroids, atol=1e-6)
    assert first.objective == pytest.approx(second.objective)


@every_c_means
@quick
@given(blobs(), st.integers(2, 4), st.floats(1.1, 3))
def test_the_objective_never_rises(name, data, n_clusters, fuzzifier):
    model = learn(
        name, data[0], n_clusters=n_clusters, fuzzifier=fuzzifier, init_method="random"
    )
    assert (np.diff(model.objective_history) <= 1e-9 * model.objective).all()


any_number = (
    st.floats(allow_nan=False, allow_infinity=False)
    | st.floats(-1e99, 1e99)
    | st.floats(-1, 1)
    | st.integers(-2, 2)
)


@every_clusterer
@settings(quick, max_examples=60)
@given(
    arrays(
        float, st.tuples(st.integers(1, 30), st.integers(1, 3)), elements=any_number
    ),
    st.sampled_from([1, 2, 3, "auto"]),
)
def test_finite_input_gives_a_finite_result_or_a_clear_error(name, points, n_clusters):
    try:
        model = learn(name, points, n_clusters=n_clusters, n_clusters_range=(2, 4))
    except ValueError as error:
        message = str(error)
    else:
        check_degrees(model, points)
        return
    assert any(cause in message for cause in ("distinct", "spread", "finite real"))

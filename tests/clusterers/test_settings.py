import pickle
import re
import sys
from functools import partial

import jax.numpy as jnp
import numpy as np
import pytest
from gemseo import configuration
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from gemseo_clustering import create_clustering
from gemseo_clustering.clusterers import progress
from gemseo_clustering.clusterers.callbacks import Callback
from tests.samples import C_MEANS, CENTERS, agreement, learn, make_blobs, miss

POINTS, TRUTH = make_blobs()
OVERLAPPING, _ = make_blobs(centers=CENTERS / 4)
every_c_means = pytest.mark.parametrize("name", C_MEANS)
round_c_means = pytest.mark.parametrize("name", C_MEANS[:-2])


class Recorder(Callback):
    def __init__(self):
        self.events = []

    def on_start(self, state):
        self.events.append(("start", state))

    def on_iteration(self, state):
        self.events.append(("iteration", state))

    def on_end(self, state):
        self.events.append(("end", state))


@every_c_means
@pytest.mark.parametrize("init_method", ["robust", "k-means++", "random"])
def test_every_start_finds_the_blobs(name, init_method):
    model = learn(name, POINTS, init_method=init_method, n_init=5)
    assert agreement(model.labels, TRUTH) == 1


def test_restarts_lower_the_objective():
    points, _ = make_blobs(30, np.random.default_rng(0).uniform(0, 100, (12, 2)))
    once, often = (
        learn("FCM", points, n_clusters=12, init_method="random", n_init=n_init)
        for n_init in (1, 10)
    )
    assert often.objective < once.objective


@every_c_means
def test_the_seed_decides_the_result(name):
    points = np.random.default_rng(0).random((200, 3))
    first, again, other = (
        learn(name, points, n_clusters=8, random_state=seed).centroids
        for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@every_c_means
def test_a_warm_start_is_in_the_users_units_and_keeps_its_order(name):
    model = create_clustering(
        name,
        POINTS,
        initial_centroids=CENTERS[::-1],
        transformer={"parameters": "MinMaxScaler"},
    )
    model.learn()
    assert_array_equal(model.labels, 2 - TRUTH)


@pytest.mark.parametrize(
    ("centroids", "message"),
    [
        (CENTERS[:2], "2 row"),
        (CENTERS[:, :1], "must have the columns"),
        (CENTERS[[0, 1, 1]], "equal rows"),
        ([[0, 0], [1], [2, 2]], "same length"),
    ],
)
def test_a_wrong_warm_start_is_refused(centroids, message):
    with pytest.raises(ValueError, match=message):
        learn("FCM", POINTS, initial_centroids=centroids)


def test_a_centroid_without_samples_is_dropped(caplog):
    start = [[-90, -90], *CENTERS]
    model = learn("PCM", POINTS, n_clusters=4, initial_centroids=start)
    assert "dropped 1 centroid" in caplog.text
    assert model.n_clusters == len(model.gamma) == model.typicalities.shape[1] == 3
    assert_array_equal(model.labels, TRUTH)


@every_c_means
def test_a_fit_cut_short_says_so_and_resumes_to_the_same_end(name, caplog):
    settings = {"epsilon": 1e-8, "transformer": {"parameters": "MinMaxScaler"}}
    whole = learn(name, OVERLAPPING, **settings)
    assert "did not converge" not in caplog.text
    model = learn(name, OVERLAPPING, max_iter=3, **settings)
    assert (model.converged, model.n_iter) == (False, 3)
    assert "did not converge in 3 iterations" in caplog.text
    for _ in range(60):
        model = pickle.loads(pickle.dumps(model))
        model.learn(resume=True)
    assert model.converged
    assert_allclose(model.objective_history[:3], whole.objective_history[:3])
    assert_allclose(model.centroids, whole.centroids, atol=1e-5)


def test_a_resumed_fit_keeps_its_samples():
    model = create_clustering("FCM", POINTS, n_clusters=2)
    model.learn(range(200))
    model.learn(resume=True)
    assert model.learning_samples_indices == list(range(200))


def test_only_a_trained_model_resumes():
    with pytest.raises(RuntimeError, match=r"call learn\(\)"):
        create_clustering("FCM", POINTS).learn(resume=True)


def test_patience_and_restore_best_stop_a_rising_objective():
    # A gamma that is far above the spread widens at each iteration.
    settings = {"update_gamma": True, "k": 5, "epsilon": 0, "patience": 2}
    last = learn("PCM", POINTS, **settings)
    best = learn("PCM", POINTS, restore_best=True, **settings)
    assert last.n_iter == last.objective_history.argmin() + 3
    assert best.objective == best.objective_history.min() < last.objective
    assert (best.gamma < last.gamma).all()


@every_c_means
def test_callbacks_follow_the_fit_in_the_users_units(name):
    recorder = Recorder()
    scaled = {"parameters": "MinMaxScaler"}
    model = learn(name, OVERLAPPING, callbacks=[recorder], transformer=scaled)
    events, states = zip(*recorder.events, strict=True)
    assert events == ("start", *["iteration"] * model.n_iter, "end")
    assert [state.objective for state in states[1:-1]] == list(model.objective_history)
    assert_array_equal(states[-1].centroids, model.centroids)
    assert_array_equal(states[-1].predict(states[-1].data), model.labels)
    assert b"Recorder" not in pickle.dumps(model)


def test_an_interruption_leaves_the_model_as_it_was():
    class Interrupter(Callback):
        armed = False

        def on_iteration(self, state):
            if self.armed:
                raise KeyboardInterrupt

    interrupter = Interrupter()
    model = learn("PCM", POINTS, callbacks=[interrupter])
    centroids, interrupter.armed = model.centroids, True
    with pytest.raises(KeyboardInterrupt):
        model.learn(range(150))
    assert_array_equal(model.centroids, centroids)


@pytest.mark.parametrize(
    ("delay", "enabled", "is_terminal", "shown"),
    [
        (0, True, True, True),
        (0, True, False, False),
        (0, False, True, False),
        (99, True, True, False),
    ],
)
def test_only_a_long_fit_shows_a_bar_in_a_terminal_if_gemseo_allows(
    delay, enabled, is_terminal, shown, monkeypatch, capsys
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(progress, "DELAY", delay)
    monkeypatch.setattr(configuration, "enable_progress_bar", enabled)
    learn("FCM", POINTS)
    assert ("FCM:" in capsys.readouterr().err) == shown


def test_the_bar_counts_the_iterations_of_all_the_starts(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(progress, "tqdm", partial(progress.tqdm, mininterval=0))
    monkeypatch.setattr(configuration, "enable_progress_bar", True)
    recorder = Recorder()
    learn("FCM", OVERLAPPING, n_init=3, init_method="random", callbacks=[recorder])
    counts = [int(n) for n in re.findall(r"(\d+) iterations", capsys.readouterr().err)]
    assert counts == sorted(counts)
    assert set(counts) == set(range(len(recorder.events) - 1))


@round_c_means
@pytest.mark.parametrize("backend", ["numpy", "jax"])
@pytest.mark.parametrize(
    ("distance", "function"),
    [
        ("manhattan", lambda x, v: cdist(x, v, "cityblock") ** 2),
        ("manhattan", lambda x, v: jnp.abs(x[:, None] - v).sum(axis=2) ** 2),
        ("cosine", lambda x, v: 2 * cdist(x, v, "cosine")),
    ],
)
def test_named_distances_match_functions(name, backend, distance, function):
    points, truth = make_blobs(centers=[[20, 0], [0, 20], [-20, -20]])
    named = learn(name, points, distance=distance, backend=backend)
    custom = learn(name, points, distance=function, backend=backend)
    assert named.converged
    assert agreement(named.labels, truth) == 1
    assert_allclose(named.memberships, custom.memberships, atol=1e-7)


def test_the_cosine_distance_groups_directions():
    rng = np.random.default_rng(0)
    angles = TRUTH * 0.5 + rng.normal(0, 0.03, 300)
    rays = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(
        1, 50, (300, 1)
    )
    assert agreement(learn("FCM", rays, distance="cosine").labels, TRUTH) == 1


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, v: cdist(v, x), "one row by point"),
        (lambda x, v: -cdist(x, v), "negative"),
    ],
)
def test_a_wrong_distance_function_is_refused(function, message):
    with pytest.raises(ValueError, match=message):
        learn("FCM", POINTS, distance=function)


@pytest.mark.parametrize("fuzzifier", [1.25, 1.7, 2, 3])
def test_typicalities_and_objective_follow_their_formulas(fuzzifier):
    model = learn("PCM", POINTS, fuzzifier=fuzzifier)
    squared = cdist(POINTS, model.centroids, "sqeuclidean")
    expected = 1 / (1 + (squared / model.gamma) ** (1 / (fuzzifier - 1)))
    terms = expected**fuzzifier * squared + model.gamma * (1 - expected) ** fuzzifier
    assert_allclose(model.typicalities, expected)
    assert model.objective == pytest.approx(terms.sum())


def test_gamma_is_k_times_the_mean_squared_distance():
    points, _ = make_blobs(600)
    assert_allclose(learn("PCM", points, k=3).gamma, 3 * 2, rtol=0.2)


def test_centroids_drift_no_further_than_allowed():
    start = CENTERS + 2
    model = learn("PCM", POINTS, initial_centroids=start, max_drift=0.05)
    assert_allclose(np.linalg.norm(model.centroids - start, axis=1), 0.5, rtol=1e-3)
    free = learn("PCM", POINTS, initial_centroids=start, max_drift=None)
    assert miss(free.centroids, CENTERS) < 0.5


def test_a_collapse_under_the_users_fuzzifier_is_reported(caplog):
    learn("FCM", np.random.default_rng(0).random((500, 10)), fuzzifier=2)
    assert "nearly coincide" in caplog.text

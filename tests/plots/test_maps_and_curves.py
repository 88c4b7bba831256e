import numpy as np
import pytest
from sklearn.datasets import make_blobs

from gemseo_clustering import create_clustering
from gemseo_clustering.plots import plot_map, plot_objective, plot_scores

POINTS = make_blobs(150, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)[0]


def learn(name="FCM", points=POINTS, n_clusters=3, **settings):
    model = create_clustering(name, points, n_clusters=n_clusters, **settings)
    model.learn()
    return model


@pytest.mark.parametrize(
    ("options", "label", "predict"),
    [
        ({}, "Highest typicality", lambda m, x: m.predict_typicality(x).max(axis=1)),
        (
            {"degree": "membership", "cluster": 1},
            "Membership in cluster 1",
            lambda m, x: m.predict_proba(x, hard=False)[:, 1],
        ),
    ],
)
def test_band_of_a_map_is_bounded_by_its_levels(options, label, predict):
    model = learn("PCM", POINTS * [100, 1], transformer={"parameters": "MinMaxScaler"})
    axes, bar = plot_map(model, **options).axes
    degrees = predict(model, axes.collections[0].get_paths()[7].vertices)
    assert [degrees.min(), degrees.max()] == pytest.approx([0.7, 0.8], abs=0.005)
    assert bar.get_ylabel() == label


def test_a_map_outlines_the_clusters_that_have_shapes():
    assert len(plot_map(learn("GathGeva")).axes[0].patches) == 3


def test_objective_is_drawn_by_iteration(tmp_path):
    model = learn(n_clusters=4, max_iter=3)
    (axes,) = plot_objective(model, file_path=tmp_path / "objective.png").axes
    expected = np.c_[[1, 2, 3], model.objective_history]
    assert np.array_equal(axes.lines[0].get_xydata(), expected)
    assert "not converged" in axes.get_title()
    assert (tmp_path / "objective.png").read_bytes().startswith(b"\x89PNG")


def test_scores_are_drawn_with_the_best_count_ringed():
    model = learn(n_clusters="auto")
    curve, ring = plot_scores(model).axes[0].lines
    assert dict(curve.get_xydata()) == model.scores
    assert ring.get_xdata() == 3


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot_map(learn(points=POINTS[:, :1])), "two columns"),
        (lambda: plot_map(learn(), cluster=3), "from 0 to 2"),
        (lambda: plot_objective(learn("KMeans")), "no history"),
        (lambda: plot_scores(learn()), "n_clusters='auto'"),
    ],
)
def test_what_a_model_lacks_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()

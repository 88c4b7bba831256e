import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from gemseo_clustering import create_clustering
from gemseo_clustering.clusterers.callbacks import Callback
from gemseo_clustering.plots import FitAnimation

POINTS = np.random.default_rng(0).random((200, 2)) * [1000, 1]


def learn(*callbacks, points=POINTS, n_clusters=3):
    model = create_clustering(
        "FCM",
        points,
        n_clusters=n_clusters,
        max_iter=3,
        transformer={"parameters": "MinMaxScaler"},
        callbacks=callbacks,
    )
    model.learn()
    return model


def get_centroids(figure):
    (discs,) = figure.findobj(lambda artist: artist.get_gid() == "centroids")
    return np.asarray(discs.get_offsets())


@pytest.mark.parametrize("n_columns", [1, 3])
def test_gif_has_the_start_each_iteration_and_the_end(tmp_path, n_columns):
    points = np.random.default_rng(0).random((200, n_columns))
    model = learn(FitAnimation(tmp_path / "fit.gif"), points=points)
    with Image.open(tmp_path / "fit.gif") as image:
        assert image.n_frames == model.n_iter + 2


def test_other_format_gets_the_last_frame_of_the_last_fit(tmp_path):
    animation = FitAnimation(tmp_path / "fit.png")
    learn(animation, n_clusters=2)
    model = learn(animation)
    assert get_centroids(animation.figure) == pytest.approx(model.centroids)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_given_axes_show_each_iteration_as_it_happens():
    figure, errors = Figure(), []

    class Watcher(Callback):
        def on_iteration(self, state):
            errors.append(abs(get_centroids(figure) - state.centroids).max())

    learn(FitAnimation(axes=figure.add_subplot()), Watcher())
    assert errors == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"file_path": "fit.mp4"}, "must end in one of"), ({"fps": 0}, "fps must be")],
)
def test_bad_option_is_refused_before_any_fit(options, message):
    with pytest.raises(ValueError, match=message):
        FitAnimation(**options)

import numpy as np
import pytest

from gemseo_clustering.plots import plot_predictions, plot_regimes
from tests.surrogate.cases import crease, create, draw, learn, to_dataset

X = draw(150)


@pytest.fixture(scope="module")
def model():
    outputs = np.column_stack([X[:, 0], crease(X)])
    outputs[0], outputs[1, 1] = np.nan, 2.5
    return learn(X, outputs, n_clusters=2)


def find(figure, name):
    (artist,) = figure.findobj(lambda artist: artist.get_gid() == name)
    return artist


def test_regimes_show_each_sample_as_kept_outlier_or_failed(model, tmp_path):
    figure = plot_regimes(model, file_path=tmp_path / "regimes.png")
    dots = find(figure, "samples")
    assert np.array_equal(dots.get_offsets(), X[2:])
    assert np.array_equal(find(figure, "failed").get_xydata(), X[:1])
    assert np.array_equal(find(figure, "outliers").get_xydata(), X[1:2])
    same_color = (dots.get_facecolors() == dots.get_facecolors()[0]).all(axis=1)
    assert np.array_equal(same_color, model.labels[2:] == model.labels[2])
    assert (tmp_path / "regimes.png").stat().st_size


def test_regimes_are_shown_in_the_inputs_that_decide_them():
    inputs = draw(200, 4)
    model = learn(inputs, abs(inputs[:, 1] - inputs[:, 3]) + inputs[:, 0], n_clusters=2)
    (axes,) = plot_regimes(model).axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x[1]", "x[3]")


def test_one_input_is_shown_with_the_prediction():
    model = learn(X[:, :1], abs(X[:, 0] - 0.5), n_clusters=2)
    x, y = find(plot_regimes(model), "prediction").get_data()
    assert y == pytest.approx(abs(x - 0.5), abs=0.01)


def test_predictions_face_the_observations_of_the_worst_output(model):
    points = draw(40, seed=1)
    data = to_dataset(points, np.column_stack([points[:, 0], crease(points) + 0.25]))
    figure = plot_predictions(model, data=data)
    observed, predicted = np.asarray(find(figure, "samples").get_offsets()).T
    assert observed == pytest.approx(crease(points) + 0.25)
    assert predicted == pytest.approx(crease(points), abs=0.01)
    assert figure.axes[0].get_title() == "RMSE 0.25 on 40 test samples"


def test_rejected_samples_stay_out_of_the_learning_error(model):
    figure = plot_predictions(model, "y[1]")
    assert float(figure.axes[0].get_title().split()[1]) < 0.001
    assert len(find(figure, "samples").get_offsets()) == 148


def test_markers_are_drawn_as_failures():
    outputs = crease(X)
    outputs[:10] = -999
    figure = plot_regimes(learn(X, outputs))
    assert np.array_equal(find(figure, "failed").get_xydata(), X[:10])


def test_wrong_requests_are_explained(model):
    with pytest.raises(ValueError, match="no output 'z'"):
        plot_predictions(model, "z")
    with pytest.raises(ValueError, match="two of"):
        plot_regimes(model, ["x[0]"])
    with pytest.raises(RuntimeError, match="must be trained"):
        plot_regimes(create(to_dataset(X, crease(X))))

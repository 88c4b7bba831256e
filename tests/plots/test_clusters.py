from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pytest
from gemseo.datasets.dataset import Dataset
from gemseo.mlearning import create_clustering_model
from gemseo.mlearning.clustering.algos.base_clusterer import BaseClusterer
from matplotlib.figure import Figure
from scipy.spatial import KDTree
from sklearn.datasets import load_iris, make_blobs
from sklearn.preprocessing import minmax_scale

from gemseo_clustering import create_clustering
from gemseo_clustering.plots import plot_clusters, plot_parallel_coordinates

POINTS = make_blobs(150, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)[0]


def learn(name="FCM", points=POINTS, names=(), n_clusters=3, **settings):
    dataset = Dataset.from_array(points, names)
    model = create_clustering_model(name, dataset, n_clusters=n_clusters, **settings)
    model.learn()
    return model


def find(figure, name):
    (artist,) = figure.findobj(lambda artist: artist.get_gid() == name)
    return artist


def get_places(figure, name):
    return np.asarray(find(figure, name).get_offsets())


def get_legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


@pytest.mark.parametrize("name", ["FCM", "SklearnKMeans", "KMeans", "GaussianMixture"])
def test_chosen_variables_are_drawn_in_the_users_units(name):
    points = np.c_[POINTS * [1000, 1], POINTS.sum(axis=1)]
    model = learn(
        name, points, ["a", "b", "c"], transformer={"parameters": "MinMaxScaler"}
    )
    figure = plot_clusters(model, ("c", "a"))
    shown = points[:, [2, 0]]
    means = [shown[model.labels == label].mean(axis=0) for label in range(3)]
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("c", "a")
    assert get_places(figure, "samples") == pytest.approx(shown)
    errors = (get_places(figure, "centroids") - means) / np.ptp(shown, axis=0)
    assert abs(errors).max() < 0.01


def test_more_columns_are_drawn_in_the_principal_components_of_the_scaled_data():
    points = load_iris().data
    figure = plot_clusters(
        learn(points=points, transformer={"parameters": "MinMaxScaler"})
    )
    scaled = minmax_scale(points)
    left, singular, _ = np.linalg.svd(scaled - scaled.mean(axis=0))
    components, shares = left[:, :2] * singular[:2], singular**2 / sum(singular**2)
    assert abs(get_places(figure, "samples")) == pytest.approx(abs(components))
    assert f"{shares[0]:.1%}" in figure.axes[0].get_xlabel()
    assert f"{shares[1]:.1%}" in figure.axes[0].get_ylabel()


def test_a_variable_stands_for_its_two_components():
    model = create_clustering("FCM", {"f": POINTS[:, 0], "x": POINTS}, n_clusters=3)
    model.learn()
    assert np.array_equal(get_places(plot_clusters(model, "x"), "samples"), POINTS)


def test_a_model_that_rejects_every_sample_is_drawn():
    model = learn("NoiseFCM", np.eye(4), n_clusters=1, noise_distance=0.1, max_iter=1)
    assert len(find(plot_clusters(model), "outliers").get_xdata()) == 4


def test_one_variable_is_drawn_as_a_band_for_each_cluster():
    model = learn(points=POINTS[:, :1])
    x, y = get_places(plot_clusters(model), "samples").T
    assert np.array_equal(x, POINTS[:, 0])
    assert np.array_equal(y.round(), model.labels)


@pytest.mark.parametrize("degree", ["auto", "membership"])
def test_opacity_follows_the_degree(degree):
    model = learn("PCM", fuzzifier=2)
    degrees = model.typicalities if degree == "auto" else model.memberships
    own = degrees[range(150), model.labels][~model.outliers]
    opacities = find(plot_clusters(model, degree=degree), "samples").get_facecolors()
    assert np.corrcoef(own, opacities[:, 3])[0, 1] == pytest.approx(1)


def test_outliers_are_crosses_and_a_far_one_does_not_crush_the_picture():
    model = learn("PCM", np.vstack([POINTS, [[20, 12], [1e6, 3]]]))
    figure = plot_clusters(model)
    right = figure.axes[0].get_xlim()[1]
    assert 20 < right < 25
    assert [20, 12] in find(figure, "outliers").get_xydata().tolist()
    assert find(figure, "beyond the axes").get_xydata().tolist() == [[right, 3]]
    assert len(get_places(figure, "samples")) == np.count_nonzero(~model.outliers)
    assert f"Outliers ({model.outliers.sum()})" in get_legend(figure)


def test_thinning_leaves_a_dot_by_every_sample():
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    figure = plot_clusters(learn("KMeans", points, n_clusters=1))
    dots = get_places(figure, "samples")
    assert len(dots) < 25_000
    assert KDTree(dots).query(points)[0].max() < 0.01 * np.ptp(points)
    assert "Cluster 0 (100,000)" in get_legend(figure)


def test_neighbours_among_thirty_clusters_differ_in_colour():
    grid = np.indices((6, 5)).reshape(2, -1).T.astype(float)
    figure = plot_clusters(learn("KMeans", grid, n_clusters=30))
    colors = find(figure, "samples").get_facecolors()[:, :3]
    assert all((colors[i] != colors[j]).any() for i, j in KDTree(grid).query_pairs(1))
    assert {text.get_text() for text in figure.axes[0].texts} == {*map(str, range(30))}


@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_identical_samples_are_in_view(n_columns):
    figure = plot_clusters(learn(points=np.full((5, n_columns), 7.0), n_clusters=1))
    assert figure.axes[0].viewLim.count_contains(get_places(figure, "samples")) == 5


def test_a_clusterer_that_only_labels_is_drawn():
    class Halves(BaseClusterer):
        def _fit(self, data):
            self.labels = (data[:, 1] > 5).astype(int)

    model = Halves(Dataset.from_array(POINTS))
    model.learn()
    legend = get_legend(plot_clusters(model))
    assert legend == ["Cluster 0 (100)", "Cluster 1 (50)", "Centroid"]


def test_names_are_drawn_as_typed(tmp_path):
    names = ["a_$b", r"$\oops$"]
    with plt.rc_context({"svg.fonttype": "none"}):
        plot_clusters(learn(names=names), file_path=tmp_path / "new" / "figure.svg")
    drawing = (tmp_path / "new" / "figure.svg").read_text()
    assert all(f">{name}</text>" in drawing for name in names)


def test_figure_is_that_of_the_given_axes_and_pyplot_is_left_alone():
    model, figure, open_figures = learn(), Figure(), plt.get_fignums()
    assert plot_clusters(model, axes=figure.subfigures(2)[0].add_subplot()) is figure
    plot_clusters(model)
    assert plt.get_fignums() == open_figures


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": ["a", "z"]}, r"one or two of \['a', 'b'\]"),
        ({"variables": ["a", "b", "a"]}, "one or two of"),
        ({"degree": "typicality"}, "got 'typicality'"),
    ],
)
def test_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        plot_clusters(learn(names=["a", "b"]), **options)


def test_untrained_model_is_refused():
    with pytest.raises(RuntimeError, match="FCM is not trained"):
        plot_clusters(create_clustering("FCM", POINTS))


def test_a_figure_shows_itself_in_a_notebook():
    image = plt.imread(BytesIO(plot_clusters(learn())._repr_png_()))
    assert image.shape[:2] == (480, 720)


def test_the_legend_counts_as_the_description_does():
    model = learn("PCM", np.vstack([POINTS, [[20, 12], [-20, 3]]]))
    table = model.describe().to_frame()
    sizes = [f"Cluster {label} ({size})" for label, size in table["size"].items()]
    assert get_legend(plot_clusters(model))[:3] == sizes
    assert get_legend(plot_parallel_coordinates(model))[:3] == sizes
    assert f"Outliers ({table['outliers'].sum()})" in get_legend(plot_clusters(model))


def test_the_discs_of_centroids_in_one_place_do_not_overlap():
    points = np.random.default_rng(0).normal(size=(600, 3))
    points[:, 2] += 30 * (np.arange(600) % 12)
    figure = plot_clusters(learn("KMeans", points, [*"abc"], 12), ["a", "b"])
    figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in figure.axes[0].texts]
    centers = np.array([box.get_points().mean(axis=0) for box in boxes])
    gaps = KDTree(centers).query(centers, 2)[0][:, 1]
    assert len(boxes) == 12
    assert gaps.min() >= max(box.width for box in boxes)


def test_one_huge_value_decides_neither_the_plane_nor_the_ellipses():
    points = np.c_[POINTS, POINTS.sum(axis=1) + np.arange(150) % 5]
    clean, spoilt = (
        plot_clusters(learn("GustafsonKessel", data)).axes[0]
        for data in (points, np.vstack([points, [1e30, 0, 0]]))
    )
    assert spoilt.get_xlabel() == clean.get_xlabel()
    widths = [
        sorted(patch.get_window_extent().width for patch in axes.patches)
        for axes in (clean, spoilt)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.05)


def test_principal_axes_name_their_main_variables():
    rng = np.random.default_rng(0)
    load, heat = rng.normal(0, [3, 1], (200, 2)).T
    points = np.c_[load, -load, heat, np.full(200, 0.1)]
    (axes,) = plot_clusters(learn(points=points, names=[*"abcd"])).axes
    assert axes.get_ylabel().endswith("\nrises with c")
    trends = axes.get_xlabel().split("\n")[1].split(", ")
    assert sorted(trend.split()[0] for trend in trends) == ["falls", "rises"]
    assert sorted(trend[-1] for trend in trends) == ["a", "b"]


@pytest.mark.parametrize("name", ["GustafsonKessel", "GathGeva"])
def test_ellipses_hold_their_clusters_and_follow_their_slopes(name):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 4, 600)
    points = np.c_[
        1e4 * x, 0.3 * x + 5 * (np.arange(600) % 3) + rng.normal(0, 0.2, 600)
    ]
    model = learn(name, points)
    (axes,) = plot_clusters(model).axes
    assert len(axes.patches) == 3
    for label, ellipse in enumerate(axes.patches):
        to_data = ellipse.get_transform() - axes.transData
        is_inside = np.linalg.norm(to_data.inverted().transform(points), axis=1) <= 1
        assert is_inside[model.labels == label].mean() == pytest.approx(0.95, abs=0.02)
        assert not is_inside[model.labels != label].any()
    assert not plot_clusters(learn()).axes[0].patches


@pytest.mark.parametrize("name", ["FCM", "GaussianMixture"])
def test_parallel_coordinates_draw_each_sample_on_the_best_variables_first(name):
    noise = np.random.default_rng(0).normal(size=150)
    points = np.c_[noise, POINTS]
    figure = plot_parallel_coordinates(learn(name, points, ["noise", "a", "b"]))
    names = [text.get_text() for text in figure.axes[0].get_xticklabels()]
    heights = np.array(find(figure, "samples").get_segments())[:, :, 1]
    assert names == ["a", "b", "noise"]
    assert KDTree(heights).query(minmax_scale(points[:, [1, 2, 0]]))[0].max() < 1e-12


def test_parallel_coordinates_take_other_variables_with_failures_and_constants():
    mass = np.where(np.arange(150) % 9, POINTS[:, 0], np.nan)
    mass[1] = 1e30
    data = {"x": POINTS, "mass": mass, "g": np.full(150, 9.81), "no": mass * np.nan}
    model = create_clustering("PCM", data, n_clusters=3, var_names=["x"])
    model.learn()
    figure = plot_parallel_coordinates(model, ["mass", "g", "no"])
    ends = [float(text.get_text()) for text in figure.axes[0].texts[:4]]
    assert ends == pytest.approx([np.nanmin(mass), 12, 9.81, 9.81], abs=1)
    assert len(find(plot_parallel_coordinates(model, "g"), "samples").get_paths()) > 140

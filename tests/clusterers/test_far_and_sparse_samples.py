"""What is an outlier, what is a cluster, and what is only a piece of one cloud."""

import numpy as np
import pytest

from tests.samples import C_MEANS, CENTERS, CLUSTERERS, agreement, learn, make_blobs

every_robust_clusterer = pytest.mark.parametrize(
    "name", ["PCM", "PFCM", "NoiseFCM", "GathGeva"]
)


@pytest.mark.parametrize("name", CLUSTERERS)
@pytest.mark.parametrize("value", [1e7, 1e13, -9.97e36])
def test_one_huge_cell_changes_neither_the_count_nor_the_clusters(name, value, caplog):
    points, truth = make_blobs(333)
    points[-1, 1] = value
    model = learn(name, points, n_clusters="auto", n_clusters_range=(2, 5))
    assert model.n_clusters == 3
    assert agreement(model.labels, truth[:-1]) == 1
    assert "only a partition" not in caplog.text
    outliers = model.find_outliers()
    assert "the first is row 998" in caplog.text if outliers is None else outliers[-1]


@pytest.mark.parametrize("name", CLUSTERERS)
@pytest.mark.parametrize(("size", "n_failed"), [(20, 1), (100, 6), (100, 60)])
def test_any_number_of_huge_cells_is_left_out(name, size, n_failed, caplog):
    points, truth = make_blobs(size)
    failed = points[:: len(points) // n_failed] * [1, 0] + [0, 1e30]
    data = np.vstack([points, failed])
    model = learn(name, data, n_clusters="auto", n_clusters_range=(2, 5))
    assert agreement(model.labels, truth) == 1
    assert f"did not learn from {n_failed} sample" in caplog.text
    outliers = model.find_outliers()
    assert outliers is None or outliers[-n_failed:].all()


def test_huge_cells_outside_the_subsample_pull_no_centroid(caplog):
    points, truth = make_blobs(10_000)
    points[[-1, -2], [0, 1]] = 1e30
    assert agreement(learn("FCM", points).labels, truth[:-2]) > 0.999
    assert "did not learn from 2 samples" in caplog.text


@every_robust_clusterer
@pytest.mark.parametrize("sizes", [(300, 300, 300), (450, 450, 100)])
@pytest.mark.parametrize("deviation", [0.03, 0.001])
def test_a_wide_cluster_beside_narrow_ones_is_not_outliers(name, sizes, deviation):
    truth = np.repeat(np.arange(3), sizes)
    noise = np.random.default_rng(0).normal(size=(len(truth), 2))
    points = CENTERS[truth] + noise * np.array([deviation, deviation, 1.5])[truth, None]
    outliers = learn(name, points).outliers
    assert all(outliers[truth == label].mean() <= 0.02 for label in range(3))


@every_robust_clusterer
def test_a_cluster_of_identical_rows_is_not_outliers(name):
    points, _ = make_blobs()
    points[200:] = CENTERS[2]
    model = learn(name, points)
    assert not model.outliers[200:].any()
    if "typicality" in model.degree_names:
        assert model.typicalities[200:].max(axis=1).min() > 0.9


@pytest.mark.parametrize("name", ["PCM", "PFCM", "NoiseFCM"])
@pytest.mark.parametrize("jitter", [0, 1e-7, 1e-3])
def test_a_front_between_its_repeated_points_is_not_outliers(name, jitter):
    rng = np.random.default_rng(0)
    repeats = np.repeat([0.02, 0.4, 0.98], 27) + jitter * rng.normal(size=81)
    x = np.r_[rng.random(44), repeats]
    front = np.column_stack([x, 1 - np.sqrt(x)])
    outliers = learn(name, np.vstack([front, [30, 30]])).outliers
    assert outliers[:-1].mean() < 0.04
    assert outliers[-1]


@every_robust_clusterer
def test_scattered_noise_is_outliers_however_much_there_is(name):
    points, _ = make_blobs(200)
    noise = np.random.default_rng(0).uniform(-15, 25, (200, 2))
    outliers = learn(name, np.vstack([points, noise])).outliers
    assert outliers[:600].mean() < 0.02
    assert outliers[600:].mean() > 0.8


@pytest.mark.parametrize("name", ["PCM", "FCM", "GathGeva"])
@pytest.mark.parametrize("n_clusters", [4, "auto"])
@pytest.mark.parametrize("seed", range(2))
def test_a_distant_cluster_of_one_row_in_a_thousand_is_found(name, n_clusters, seed):
    points, truth = make_blobs(20_000, seed=seed)
    rare = np.random.default_rng(seed).choice(len(points), 60, replace=False)
    points[rare] += [40, -30] - CENTERS[truth[rare]]
    model = learn(name, points, n_clusters=n_clusters, n_clusters_range=(2, 6))
    assert model.n_clusters == 4
    assert set(np.flatnonzero(model.labels == model.labels[rare[0]])) == set(rare)


def test_a_rare_cluster_does_not_take_the_centroid_of_a_large_one():
    points, truth = make_blobs(20_000, [[0, 0], [4.5, 0], [0, 12]])
    rare, _ = make_blobs(90, [[50, 50]])
    model = learn("PCM", np.vstack([points, rare]))
    assert agreement(model.labels, truth) > 0.95
    assert model.outliers[-90:].all()


@pytest.mark.parametrize("law", ["lognormal", "exponential"])
@pytest.mark.parametrize("shape", [(1000, 2), (3000, 4)])
def test_the_pieces_of_a_skewed_cloud_are_only_a_partition(law, shape, caplog):
    points = getattr(np.random.default_rng(0), law)(size=shape)
    learn("PCM", points, n_clusters="auto")
    assert "only a partition" in caplog.text


@pytest.mark.parametrize("name", C_MEANS)
def test_a_model_of_a_given_size_says_whether_its_clusters_have_gaps(name):
    cloud = np.random.default_rng(0).normal(size=(300, 2))
    assert "only a partition" in " ".join(learn(name, cloud).notes)
    assert not learn(name, make_blobs(10)[0]).notes

import numpy as np
import pytest
from scipy.stats.qmc import LatinHypercube
from sklearn.cluster import KMeans

from tests.samples import CENTERS, CLUSTERERS, agreement, learn, make_blobs, miss

GRID = 8 * np.array([(i, j) for i in range(4) for j in range(3)])


def add_noise(points, share, seed=0):
    size = (int(len(points) * share / (1 - share)), points.shape[1])
    noise = np.random.default_rng(seed).uniform(-0.1, 1.1, size)
    return np.vstack([points, points.min(axis=0) + noise * np.ptp(points, axis=0)])


def make_bands(seed, angle=0.5):
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(3), 200)
    bands = np.column_stack([rng.uniform(0, 60, 600), rng.normal(3 * labels, 0.3)])
    cos, sin = np.cos(angle), np.sin(angle)
    return bands @ [[cos, sin], [-sin, cos]], labels


@pytest.mark.parametrize("name", ["PCM", "FCM"])
@pytest.mark.parametrize("n_variables", [2, 3, 5, 10, 50])
def test_a_latin_hypercube_is_cut_as_well_as_by_k_means(name, n_variables):
    points = LatinHypercube(n_variables, seed=7).random(1000)
    model = learn(name, points, n_clusters=6)
    error = ((points - model.centroids[model.labels]) ** 2).sum()
    assert model.converged
    assert model.n_clusters == 6
    assert error < 1.06 * KMeans(6, n_init=10, random_state=0).fit(points).inertia_


@pytest.mark.parametrize("name", ["PCM", "PFCM", "NoiseFCM"])
@pytest.mark.parametrize("share", [0, 0.1, 0.3])
def test_background_noise_does_not_hide_the_clusters(name, share):
    points, truth = make_blobs(centers=GRID)
    model = learn(name, add_noise(points, share), n_clusters=len(GRID))
    assert agreement(model.labels, truth) > 0.98


@pytest.mark.parametrize("share", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_small_distant_clusters_are_found(share, seed):
    small = [[60, 60], [-50, 40]]
    points = np.vstack([make_blobs(960, seed=seed)[0], make_blobs(60, small, seed)[0]])
    model = learn("PCM", add_noise(points, share, seed), n_clusters=5)
    assert miss(model.centroids, np.vstack([CENTERS, small])) < 1


@pytest.mark.parametrize("name", ["PCM", "PFCM", "NoiseFCM"])
@pytest.mark.parametrize("n_variables", [1, 2, 10])
def test_far_outliers_are_all_flagged_and_clean_samples_seldom(name, n_variables):
    points, _ = make_blobs(500, np.outer([0, 10, 20], np.ones(n_variables)))
    rng = np.random.default_rng(0)
    far = rng.choice([-1, 1], (30, n_variables)) * rng.uniform(300, 1500, (30, 1))
    model = learn(name, np.vstack([points, far]))
    assert model.outliers[-30:].all()
    assert model.outliers[:-30].mean() <= 0.02
    assert model.predict_outliers(far[0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("units", [[1, 1], [1e5, 1e-3]])
def test_gustafson_kessel_follows_bands_that_k_means_cuts(seed, units):
    points, truth = make_bands(seed)
    points *= units
    assert agreement(learn("KMeans", points).labels, truth) < 0.2
    assert agreement(learn("GustafsonKessel", points).labels, truth) > 0.9


def test_gustafson_kessel_copes_with_flat_clusters():
    truth, along = np.repeat(np.arange(3), 100), np.tile(np.linspace(0, 20, 100), 3)
    lines = np.column_stack([along, truth, np.ones(300)])
    assert agreement(learn("GustafsonKessel", lines).labels, truth) == 1


@pytest.mark.parametrize("name", CLUSTERERS)
def test_the_number_of_clusters_is_found(name, caplog):
    points, truth = make_blobs(centers=GRID[:5])
    model = learn(name, points, n_clusters="auto", n_clusters_range=(2, 8))
    assert list(model.scores) == list(range(2, 9))
    assert model.n_clusters == min(model.scores, key=model.scores.get) == 5
    assert agreement(model.labels, truth) > 0.98
    assert not caplog.text


def test_the_number_of_clusters_is_found_amid_noise():
    points = add_noise(make_blobs(centers=GRID)[0], 0.1)
    assert learn("PCM", points, n_clusters="auto").n_clusters == len(GRID)


@pytest.mark.parametrize("n_clusters", [2, 9, 19, 20])
def test_the_number_is_found_anywhere_in_its_range(n_clusters):
    centers = np.random.default_rng(n_clusters).normal(0, 15, (n_clusters, 6))
    model = learn("FCM", make_blobs(50, centers)[0], n_clusters="auto")
    assert model.n_clusters == min(model.scores, key=model.scores.get) == n_clusters
    assert np.isfinite([model.scores[count] for count in range(2, 21)]).all()


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
def test_hundreds_of_small_clusters_are_all_found_and_called_clusters(distance):
    centers = np.random.default_rng(0).normal(0, 30, (300, 6))
    points, truth = make_blobs(20, centers)
    model = learn("FCM", points, n_clusters=300, distance=distance)
    assert agreement(model.labels, truth) > 0.999
    assert not model.notes


def test_a_number_alone_in_its_range_gets_its_true_score():
    points, _ = make_blobs(centers=GRID[:5])
    among, alone = (
        learn("PCM", points, n_clusters="auto", n_clusters_range=counts).scores
        for counts in ((2, 8), (5, 5))
    )
    assert alone == {5: pytest.approx(among[5], rel=0.01)}


def test_the_number_of_bands_is_found():
    settings = {"n_clusters": "auto", "n_clusters_range": (2, 6)}
    assert learn("GustafsonKessel", make_bands(0)[0], **settings).n_clusters == 3


@pytest.mark.parametrize(
    "points",
    [
        LatinHypercube(1, seed=0).random(20),
        LatinHypercube(2, seed=0).random(600),
        LatinHypercube(8, seed=0).random(600) * np.logspace(0, 3, 8),
        make_blobs(600, [[0, 0, 0]])[0],
    ],
)
def test_data_without_structure_is_said_to_be_only_partitioned(points, caplog):
    learn("FCM", points, n_clusters="auto", n_clusters_range=(2, 8))
    assert "only a partition" in caplog.text


def test_a_range_that_is_too_short_is_reported(caplog):
    learn(
        "PCM", make_blobs(centers=GRID)[0], n_clusters="auto", n_clusters_range=(2, 11)
    )
    assert "may have more" in caplog.text


def make_unequal(sizes, widths, gap, n_variables):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(size=(len(truth), n_variables))
    centers = gap * np.eye(len(sizes), n_variables, -1)
    return centers[truth] + noise * np.array(widths)[truth, None], truth


@pytest.mark.parametrize("name", ["FCM", "PCM", "PFCM", "NoiseFCM"])
@pytest.mark.parametrize(
    "case",
    [
        ([900, 50, 50], [0.01, 1, 1], 20, 2),
        ([900, 50, 50], [0.001, 1, 1], 20, 5),
        ([490, 490, 20], [1, 1, 30], 3000, 10),
        ([2000, 40, 40], [1, 1, 1], 10, 2),
    ],
)
def test_clusters_of_unlike_sizes_and_widths_are_found(name, case):
    points, truth = make_unequal(*case)
    assert agreement(learn(name, points).labels, truth) > 0.99


POINTS, TRUTH = make_blobs(300)
WITH_TIES = {
    "a heap of repeats": np.vstack([POINTS, np.zeros((1000, 2))]),
    "a coarse grid": (POINTS / 2).round(),
    "a switch": np.column_stack([POINTS, np.arange(900) % 2]),
    "a category": np.column_stack([POINTS, np.arange(900) % 3]),
    "copied columns": np.tile(POINTS, 10),
}


@pytest.mark.parametrize("ties", WITH_TIES)
def test_ties_make_neither_clusters_nor_outliers(ties):
    settings = {"n_clusters": "auto", "n_clusters_range": (2, 8), "scaling": "none"}
    model = learn("PCM", WITH_TIES[ties], **settings)
    assert agreement(model.labels, TRUTH) > 0.99
    assert model.outliers.mean() <= 0.02


@pytest.mark.parametrize(
    ("points", "truth"),
    [
        (WITH_TIES["a switch"], TRUTH),
        (WITH_TIES["a category"], TRUTH),
        make_unequal([200] * 3, [1] * 3, 10, 20),
        make_unequal([1000, 100, 20], [1] * 3, 10, 2),
    ],
)
def test_gustafson_kessel_keeps_round_clusters_whole(points, truth):
    assert agreement(learn("GustafsonKessel", points).labels, truth) > 0.99


def test_uneven_weights_do_not_inflate_the_number_of_clusters():
    weights = np.random.default_rng(0).lognormal(0, 2, len(POINTS))
    data = np.column_stack([POINTS, weights])
    assert learn("PCM", data, n_clusters="auto", weight_name="x_2").n_clusters == 3


def test_an_updated_gamma_does_not_vanish():
    assert learn("PCM", POINTS, update_gamma=True).gamma.min() > 0.1


@pytest.mark.parametrize("name", ["GustafsonKessel", "GathGeva"])
def test_very_long_bands_are_followed_at_any_angle_and_in_any_units(name):
    truth = np.repeat(np.arange(4), 100)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(400, 5))
        points[:, :2] += np.column_stack([rng.uniform(0, 150, 400), 10 * truth])
        points = points @ np.linalg.qr(rng.normal(size=(5, 5)))[0]
        model = learn(name, points * np.logspace(-2, 2, 5), n_clusters=4)
        assert agreement(model.labels, truth) > 0.95


@pytest.mark.parametrize("name", ["GustafsonKessel", "GathGeva"])
@pytest.mark.parametrize("seed", range(3))
def test_bands_are_followed_across_an_unrelated_discrete_variable(name, seed):
    points, truth = make_bands(seed)
    levels = np.random.default_rng(seed).integers(5, size=len(points))
    model = learn(name, np.column_stack([points, levels]))
    assert agreement(model.labels, truth) > 0.97


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_shape_of_a_cluster_of_one_point_stays_finite():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(4, 25))[rng.integers(4, size=80)]
        model = learn("GustafsonKessel", points, random_state=seed)
        assert abs(model.partition.distance.shapes).max() < 10


def test_two_long_clusters_are_not_counted_as_many_pieces():
    rng = np.random.default_rng(0)
    needles = rng.normal(size=(2, 150, 3)) * [[[5, 0.2, 0.2]], [[0.2, 5, 0.2]]]
    points = np.vstack([needles[0], needles[1] + [0, 0, 15]])
    assert learn("FCM", points, n_clusters="auto").n_clusters == 2

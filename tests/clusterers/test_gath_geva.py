import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats.qmc import LatinHypercube
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture

from tests.clusterers.test_accuracy import add_noise, make_bands
from tests.samples import agreement, learn, make_blobs


def make_ellipses(sizes, seed=0):
    """Return a large flat cluster, a long one and a small dense one."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(3), sizes)
    means = np.array([[0, 0], [9, 5], [1, 5.5]])
    axes = np.array([[[3, 0], [0, 1]], [[1, 2], [-0.4, 0.2]], [[0.3, 0], [0, 0.3]]])
    noise = rng.normal(size=(len(truth), 1, 2))
    return means[truth] + (noise @ axes[truth])[:, 0], truth


@pytest.mark.parametrize("backend", ["numpy", "jax"])
def test_with_a_fuzzifier_of_two_it_is_scikit_learns_gaussian_mixture(backend):
    points, truth = make_ellipses([1000, 600, 400])
    means = np.array([points[truth == label].mean(axis=0) for label in range(3)])
    expected = GaussianMixture(3, means_init=means, tol=1e-9, random_state=0).fit(
        points
    )
    settings = {"fuzzifier": 2, "initial_centroids": means, "backend": backend}
    model = learn("GathGeva", points, **settings)
    # The pseudo-samples and the least noise make the small differences.
    assert_allclose(model.centroids, expected.means_, atol=0.01)
    assert_allclose(model.priors, expected.weights_, atol=0.002)
    assert np.abs(model.memberships - expected.predict_proba(points)).mean() < 1e-3


def test_it_misplaces_no_more_irises_than_the_published_gaussian_mixture():
    # Five of 150, as in McLachlan and Peel, Finite Mixture Models, 2000.
    points, truth = load_iris(return_X_y=True)
    labels = learn("GathGeva", points).labels
    assert sum(np.bincount(labels[truth == t]).max() for t in range(3)) >= 145


@pytest.mark.parametrize("share", [0, 0.1, 0.3])
def test_clusters_of_unlike_shapes_and_densities_are_found_amid_noise(share):
    points, truth = make_ellipses([600, 200, 60])
    model = learn("GathGeva", add_noise(points, share))
    assert agreement(learn("KMeans", points).labels, truth) < 0.6
    assert agreement(model.labels, truth) > 0.97
    assert 1 - model.priors.sum() == pytest.approx(share, abs=0.04)


def test_their_number_is_found():
    points, _ = make_ellipses([600, 200, 60])
    settings = {"n_clusters": "auto", "n_clusters_range": (2, 6)}
    assert learn("GathGeva", points, **settings).n_clusters == 3


@pytest.mark.parametrize("seed", range(3))
def test_long_bands_are_followed(seed):
    points, truth = make_bands(seed)
    assert agreement(learn("GathGeva", points).labels, truth) > 0.97


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("length", "share"), [(100, 0.15), (3000, 0)])
def test_slanted_bands_are_followed_amid_noise_or_however_thin(length, share, seed):
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(4), 150)
    points = rng.normal(size=(600, 4))
    points[:, :2] += np.column_stack([rng.uniform(0, length, 600), 10 * truth])
    points = points @ np.linalg.qr(rng.normal(size=(4, 4)))[0]
    model = learn("GathGeva", add_noise(points, share), n_clusters=4)
    assert agreement(model.labels, truth) > 0.95


@pytest.mark.parametrize("shape", [(60, 5), (1000, 2), (1000, 10), (300, 40)])
def test_a_latin_hypercube_is_cut_evenly_and_has_no_outliers(shape):
    points = LatinHypercube(shape[1], seed=7).random(shape[0])
    model = learn("GathGeva", points, n_clusters=6)
    error = ((points - model.centroids[model.labels]) ** 2).sum()
    assert model.n_clusters == 6
    assert error < 1.1 * KMeans(6, n_init=10, random_state=0).fit(points).inertia_
    assert model.outliers.mean() <= 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_variable_that_follows_from_the_others_changes_nothing(seed):
    points, truth = make_bands(seed)
    derived = np.column_stack([points, points[:, 0], (points @ [2, -1]).round(4)])
    assert agreement(learn("GathGeva", derived).labels, truth) > 0.97


@pytest.mark.parametrize("size", [200, 10_000])
def test_a_rare_sample_that_breaks_a_linear_relation_is_an_outlier(size):
    points, truth = make_blobs(size)
    points = np.column_stack([points, points.sum(axis=1)])
    points[[7, 301, 502], 2] += [2, -20, 1e4]
    model = learn("GathGeva", points)
    assert model.outliers[[7, 301, 502]].all()
    assert model.outliers.mean() < 0.01
    assert agreement(model.labels, truth) > 0.98
    assert_allclose(model.centroids @ [1, 1, -1], 0, atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_regimes_of_a_small_design_are_found(seed):
    inputs = LatinHypercube(6, seed=seed).random(150)
    rng, truth = np.random.default_rng(seed), (3 * inputs[:, 0]).astype(int)
    slopes = rng.normal(size=(3, 6))[truth]
    output = truth + (slopes * (inputs - 0.5)).sum(axis=1) + rng.normal(0, 0.02, 150)
    model = learn("GathGeva", np.column_stack([inputs, output]))
    assert agreement(model.labels, truth) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_a_small_cluster_beside_long_bands_is_not_noise(seed):
    points, _ = make_bands(seed)
    small = np.random.default_rng(seed).normal([-40, 80], 0.5, (20, 2))
    model = learn("GathGeva", np.vstack([points, small]), n_clusters=4)
    assert model.outliers[600:].mean() < 0.2


@pytest.mark.parametrize("seed", range(5))
def test_one_gaussian_cloud_is_cut_into_as_many_clusters_as_asked(seed):
    points = np.random.default_rng(seed).normal(size=(1000, 3))
    assert np.bincount(learn("GathGeva", points, n_clusters=5).labels).min() > 100


@pytest.mark.parametrize("seed", range(5))
def test_a_small_cluster_that_overlaps_a_large_one_is_no_single_cloud(seed):
    truth = np.repeat([0, 1], [850, 150])
    points = np.random.default_rng(seed).normal(size=(1000, 2)) * [1, 5]
    points[:, 0] += 3 * truth
    assert agreement(learn("GathGeva", points, n_clusters=2).labels, truth) > 0.5


def test_flat_clusters_are_found():
    truth, along = np.repeat(np.arange(3), 100), np.tile(np.linspace(0, 20, 100), 3)
    lines = np.column_stack([along, 2 * along + 9 * truth, np.ones(300)])
    model = learn("GathGeva", lines)
    assert agreement(model.labels, truth) == 1
    assert not model.outliers.any()


def test_a_switch_does_not_slice_the_clusters():
    points, truth = make_blobs()
    data = np.column_stack([points, np.arange(300) % 2])
    assert agreement(learn("GathGeva", data, scaling="none").labels, truth) == 1


@pytest.mark.parametrize("n_variables", [20, 60])
def test_few_samples_in_many_variables_are_clustered(n_variables):
    points, truth = make_blobs(10, 12 * np.eye(3, n_variables))
    model = learn("GathGeva", points, scaling="none")
    assert agreement(model.labels, truth) == 1
    assert not model.outliers.any()

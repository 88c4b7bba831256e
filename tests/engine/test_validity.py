import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import silhouette_samples

from gemseo_clustering.engine import validity
from gemseo_clustering.engine.distances import Euclidean, Mahalanobis
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.rules import Fuzzy

IRIS = load_iris().data
IRIS_CENTROIDS = [
    [5.0039659606, 3.4140888588, 1.4828155326, 0.2535463175],
    [5.8889323606, 2.7610693632, 4.3639516431, 1.3973150407],
    [6.7750112238, 3.052382271, 5.6467817819, 2.0535466585],
]
# From R's fclust 2.1.2, but for Fukuyama-Sugeno, which is from fuzzy-c-means 2.3.1.
IRIS_INDICES = {
    validity.partition_coefficient: 0.783397486897048,
    validity.partition_entropy: 0.39549158113307,
    validity.xie_beni: 0.136908152872707,
    validity.fuzzy_silhouette: 0.809144574036457,
    validity.fukuyama_sugeno: -450.50347538445294,
}
each_index = pytest.mark.parametrize("index", IRIS_INDICES)


def create_partition(centroids, fuzzifier=2, distance=None):
    centroids = np.array(centroids, dtype=float)
    origin = centroids[0]
    return Partition(
        centroids - origin, origin, Fuzzy(fuzzifier), distance or Euclidean()
    )


def compute(index, partition, points):
    return index(partition, points, np.ones(len(points))).mean()


@each_index
def test_index_matches_the_reference_on_iris(index):
    value = compute(index, create_partition(IRIS_CENTROIDS), IRIS)
    assert value == pytest.approx(IRIS_INDICES[index], rel=1e-6)


@each_index
def test_index_ignores_a_large_offset(index):
    partition = create_partition(np.add(IRIS_CENTROIDS, 1e8))
    value = compute(index, partition, IRIS + 1e8)
    assert value == pytest.approx(IRIS_INDICES[index], rel=1e-5)


@each_index
def test_a_point_of_zero_weight_is_as_good_as_absent(index):
    partition = create_partition(IRIS_CENTROIDS)
    points = np.vstack([IRIS, [[50, 50, 50, 50]]])
    terms = index(partition, points, np.append(np.ones(150), 0))
    assert terms.mean() == pytest.approx(IRIS_INDICES[index], rel=1e-6)


@each_index
def test_weights_count_as_repetitions(index):
    partition = create_partition(IRIS_CENTROIDS, fuzzifier=1.6)
    weights = np.resize([1, 2, 3], 150)
    expected = compute(index, partition, IRIS.repeat(weights, axis=0))
    # A copy of a point is its neighbour in the silhouette; the point itself is not.
    tolerance = 5e-3 if index is validity.fuzzy_silhouette else 1e-12
    assert index(partition, IRIS, weights).mean() == pytest.approx(expected, tolerance)


def test_silhouettes_are_those_of_all_the_pairs():
    points = np.vstack([make_blobs(300, random_state=0)[0], [[40, 40]]])
    # One cluster has a single point, and one has none.
    partition = create_partition([*points[:3], [41, 40], [-90, 0]])
    expected = silhouette_samples(
        points, partition.labels(points), metric="sqeuclidean"
    )
    terms = validity.fuzzy_silhouette(partition, points, np.ones(len(points)))
    assert terms.values == pytest.approx(expected)


def test_silhouettes_use_the_shape_of_each_cluster():
    points = np.random.default_rng(0).normal(size=(60, 2))
    shapes = np.array([[[0.9, 0.1], [0.1, 0.1]], [[0.3, -0.2], [-0.2, 0.7]]])
    distance = Mahalanobis.from_shapes(shapes, np.ones((2, 2)))
    partition = create_partition([[-1, 0], [1, 0]], distance=distance)
    labels = partition.labels(points)
    means = np.empty((60, 2))
    for label, shape in enumerate(shapes):
        metric = np.linalg.inv(shape) * np.linalg.det(shape) ** 0.5
        own = labels == label
        pairs = cdist(points, points[own], "mahalanobis", VI=metric) ** 2
        means[:, label] = pairs.sum(axis=1) / (own.sum() - own)
    inner, outer = means[range(60), labels], means[range(60), 1 - labels]

    terms = validity.fuzzy_silhouette(partition, points, np.ones(60))
    assert terms.values == pytest.approx((outer - inner) / np.maximum(outer, inner))


def test_one_cluster_is_crisp_and_separates_nothing():
    partition = create_partition([IRIS.mean(axis=0)])
    values = [compute(index, partition, IRIS) for index in IRIS_INDICES]
    assert values == pytest.approx([1, 0, np.inf, 0, 150 * IRIS.var(axis=0).sum()])


def test_xie_beni_is_infinite_when_centroids_meet():
    partition = create_partition([*IRIS_CENTROIDS, IRIS_CENTROIDS[0]])
    assert compute(validity.xie_beni, partition, IRIS) == np.inf


def test_points_on_their_centroids_make_a_perfect_partition():
    points = np.array([[0.0], [0], [3], [3]])
    partition = create_partition([[0], [3]])
    values = [compute(index, partition, points) for index in IRIS_INDICES]
    assert values == pytest.approx([1, 0, 0, 1, -9])


@each_index
def test_no_array_of_points_by_clusters_is_formed(index):
    points = np.random.default_rng(0).random((120_000, 2))
    partition = create_partition(points[:40])
    tracemalloc.start()
    compute(index, partition, points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120_000 * 40 * 8 / 2

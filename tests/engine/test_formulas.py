from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax

from gemseo_clustering.engine.distances import Euclidean
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.rules import Fuzzy, Rule, memberships
from gemseo_clustering.engine.solver import Stopping, solve
from gemseo_clustering.engine.statistics import quantile


def create_partition(centroids):
    return Partition(centroids, np.zeros(centroids.shape[1]), Fuzzy(2.0), Euclidean())


@pytest.mark.parametrize("fuzzifier", [1.0001, 1.5, 2, 10])
def test_a_point_on_two_equal_centroids_is_shared(fuzzifier):
    degrees = memberships(np, np.array([[0.0], [0.0], [4.0]]), fuzzifier)
    assert_array_equal(degrees[:, 0], [0.5, 0.5, 0])


def test_distances_stay_exact_far_from_the_origin():
    rng = np.random.default_rng(0)
    centroids = 1e9 + rng.normal(size=(4, 3))
    points = 1e9 + rng.normal(size=(500, 3))
    assert_allclose(
        create_partition(centroids).squared_distances(points),
        cdist(points, centroids, "sqeuclidean"),
    )


def test_ties_go_to_the_first_centroid_in_a_batch_of_any_size():
    points = np.random.default_rng(0).integers(0, 9, (200_000, 2)) / 10
    partition = create_partition(np.array([[0.1, 0.3], [0.3, 0.1], [0.7, 0.7]]))
    expected = ((points[:, None] - partition.centroids) ** 2).sum(axis=2).argmin(axis=1)
    assert_array_equal(partition.labels(points), expected)
    assert [partition.labels(row[None])[0] for row in points[:99]] == list(
        expected[:99]
    )


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_a_weight_counts_as_repeats_in_a_quantile(level):
    values, counts = np.arange(20.0) ** 2, np.arange(20) % 3 + 1
    repeated = np.repeat(values, counts)
    expected = quantile(repeated, np.ones(len(repeated)), level)
    assert quantile(values, counts, level) == expected


def test_the_solver_beats_a_slow_step_without_raising_the_objective():
    rates = np.array([0.001, 0.01, 0.1, 0.5])

    def step(state):
        return state * (1 - rates), float(rates @ state**2)

    solution = solve(step, np.ones(4), Stopping(epsilon=1e-10))
    # The plain step would need 16,000 iterations.
    assert solution.converged
    assert len(solution.history) < 100
    assert (np.diff(solution.history) <= 0).all()
    assert_allclose(solution.state, 0, atol=1e-6)


@dataclass(frozen=True)
class Bell(Rule):
    def weigh(self, xp, squared_distances):
        return xp.exp(-squared_distances), xp.zeros_like(squared_distances[0])


def test_the_memberships_of_a_users_rule_are_the_shares_of_its_weights():
    partition = Partition(np.array([[0.0], [3.0]]), np.zeros(1), Bell(2.0), Euclidean())
    expected = [softmax([-1, -4]), [0, 1]]
    assert_allclose(partition.memberships(np.array([[1.0], [1e3]])), expected)


def test_outliers_are_those_of_the_rule():
    class Lopsided(Bell):
        def remoteness(self, squared_distances):
            return squared_distances[0]

    centroids = np.array([[0.0], [3.0]])
    partition = Partition(centroids, np.zeros(1), Lopsided(2.0), Euclidean(), None, 4.0)
    assert_array_equal(partition.outliers(centroids), [False, True])

"""Each fast path against the plain computation that it stands for."""

import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from gemseo_clustering.engine.backends.threads import map_on_threads
from gemseo_clustering.engine.distances import Euclidean, Manhattan
from gemseo_clustering.engine.initialization.assignment import Assignment
from gemseo_clustering.engine.initialization.counting import compare_counts
from gemseo_clustering.engine.initialization.k_means import KMeans
from gemseo_clustering.engine.initialization.scoring import Scorer
from gemseo_clustering.engine.initialization.seeds import seed_robustly
from gemseo_clustering.engine.initialization.subsample import Subsample
from gemseo_clustering.engine.partition import Partition
from gemseo_clustering.engine.powers import sharpen, soften
from gemseo_clustering.engine.precision import double_precision
from gemseo_clustering.engine.rules import Fuzzy
from gemseo_clustering.engine.statistics import find_range


@pytest.mark.parametrize("n_variables", [1, 3, 200])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (1, 20), (1, 1e6), (1e-30, 0), (1e-9, 0), (1e40, 0)]
)
def test_labels_are_exact_on_borders_that_single_precision_cannot_resolve(
    n_variables, scale, offset
):
    rng = np.random.default_rng(n_variables)
    centroids = rng.normal(size=(7, n_variables))
    ends = centroids[rng.integers(7, size=(2, 3000))]
    leans = rng.choice([-1, 1], (3000, 1)) * 10 ** rng.uniform(-8, -1, (3000, 1))
    points = ends.mean(axis=0) + leans * (ends[0] - ends[1])
    points[::100] *= 1e4
    origin = np.full(n_variables, offset)
    partition = Partition(scale * centroids, origin, Fuzzy(2.0), Euclidean())
    points = scale * points + origin
    expected = cdist(points - origin, partition.centroids - origin).argmin(axis=1)
    assert_array_equal(partition.labels(points), expected)


def test_a_point_too_large_for_single_precision_changes_no_other_label():
    points = np.random.default_rng(0).normal(size=(1000, 2))
    partition = Partition(points[:5], np.zeros(2), Fuzzy(2.0), Euclidean())
    labels = partition.labels(np.vstack([points, [1e60, 0]]))
    assert_array_equal(labels[:-1], cdist(points, points[:5]).argmin(axis=1))
    assert 0 <= labels[-1] < 5


@pytest.mark.parametrize("fuzzifier", [1.01, 1.3, 3.7])
def test_the_compiled_powers_are_those_of_numpy(fuzzifier):
    values = np.append(10 ** np.linspace(-300, 2, 5001), [0, 1, 0.5, 1 - 1e-16])
    for power, exponent in (sharpen, 1 / (fuzzifier - 1)), (soften, fuzzifier - 1):
        with double_precision():
            actual = jax.jit(power, static_argnums=(0, 2))(jnp, values, fuzzifier)
        assert_allclose(actual, values**exponent, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("distance", [Euclidean(), Manhattan()])
def test_moving_a_few_centroids_gives_the_assignment_made_anew(distance):
    rng = np.random.default_rng(0)
    subsample = Subsample(rng.normal(size=(2000, 3)), np.ones(2000))
    assignment = Assignment.create(subsample, distance, rng.normal(size=(60, 3)))
    for _ in range(20):
        centroids = assignment.centroids.copy()
        centroids[rng.integers(60, size=3)] = rng.normal(size=(3, 3))
        assignment = assignment.move(centroids)
    squared = subsample.squared_distances(distance, centroids)
    assert_array_equal(assignment.labels, squared.argmin(axis=0))
    assert_allclose([assignment.nearest, assignment.second], np.sort(squared, 0)[:2])


@pytest.mark.parametrize("position", [0, 700_001, -1])
def test_the_range_of_a_large_array_misses_no_value(position):
    values = np.zeros((500_000, 3), order="F")
    values.flat[position] = -5
    assert find_range(values) == (-5, 0)
    values.flat[position] = np.nan
    assert np.isnan(find_range(values)).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_few_scores_choose_the_count_that_all_of_them_would(seed):
    rng = np.random.default_rng(seed)
    stretches = rng.normal(size=(4, 3, 3))
    points = np.vstack(
        rng.normal(size=(4, 200, 3)) @ stretches + 6 * np.eye(4, 3)[:, None]
    )
    k_means = KMeans(Subsample(points, np.ones(800), n_rows=800), Euclidean(), rng)
    seeds = {n: seed_robustly(k_means, n) for n in range(1, 21)}
    scorer, asked = Scorer(k_means, seeds[20].centroids), set()

    count = compare_counts(k_means, lambda n: asked.add(n) or seeds[n], [*seeds][1:])
    assert count.best == min(seeds, key=lambda n: scorer.score(seeds[n]))
    assert len(asked) <= 12


def test_an_error_on_any_thread_reaches_the_caller_and_stops_the_others():
    done = []

    def work(piece):
        time.sleep(0.001)
        done.append(1 / (piece - 5))

    with pytest.raises(ZeroDivisionError):
        map_on_threads(work, range(10_000))
    assert len(done) < 5000


def test_a_piece_may_share_out_work_of_its_own():
    def add_up(count):
        return sum(map_on_threads(abs, range(count)))

    assert map_on_threads(add_up, range(50)) == [n * (n - 1) // 2 for n in range(50)]

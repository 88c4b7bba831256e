import numpy as np
import pytest

from gemseo_clustering.engine import algorithms
from gemseo_clustering.engine.distances import create_distance
from gemseo_clustering.engine.fit import fit
from gemseo_clustering.engine.problem import Options
from gemseo_clustering.engine.solver import Stopping
from tests.samples import make_blobs

POINTS, _ = make_blobs()


@pytest.mark.parametrize(
    ("create", "name", "value"),
    [
        (Options, "init_method", "robsut"),
        (Options, "backend", "JAX"),
        (Options, "dtype", "float16"),
        (Options, "distance", "manhattan"),
        (Options, "n_init", 0),
        (Options, "n_clusters", 0),
        (Options, "n_clusters", 2.5),
        (Options, "n_clusters", "auto"),
        (Options, "n_clusters", range(5, 2)),
        (Options, "n_clusters", 1001),
        (Stopping, "max_iter", 0),
        (Stopping, "epsilon", np.nan),
        (create_distance, "distance", "chebyshev"),
        (algorithms.FuzzyCMeans, "fuzzifier", 0.5),
        (algorithms.GustafsonKesselCMeans, "fuzzifier", np.inf),
        (algorithms.NoiseCMeans, "noise_distance", 0),
        (algorithms.PossibilisticCMeans, "fuzzifier", 1),
        (algorithms.PossibilisticCMeans, "k", -1),
        (algorithms.PossibilisticCMeans, "max_drift", -0.1),
        (algorithms.PossibilisticFuzzyCMeans, "typicality_fuzzifier", 1),
        (algorithms.PossibilisticFuzzyCMeans, "a", -1),
        (algorithms.PossibilisticFuzzyCMeans, "b", 0),
    ],
)
def test_a_wrong_parameter_is_refused_by_name(create, name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*; got"):
        create(**{name: value})


@pytest.mark.parametrize(
    ("points", "weights", "options", "message"),
    [
        (POINTS[:, 0], None, {}, "shape of points"),
        (POINTS, np.ones(7), {}, "shape of weights"),
        (POINTS, POINTS[:, 0], {}, "weights must be at least 0"),
        (POINTS, np.full(300, np.nan), {}, "weights must be at least 0"),
        (POINTS, None, {"initial_centroids": np.eye(3)}, "initial_centroids"),
        (np.vstack([POINTS, [0, np.inf]]), None, {}, "finite"),
        (np.vstack([make_blobs(9000)[0], [0, np.nan]]), None, {}, "finite"),
    ],
)
def test_wrong_data_is_refused(points, weights, options, message):
    with pytest.raises(ValueError, match=message):
        fit(points, algorithms.FuzzyCMeans(), Options(3, **options), weights)

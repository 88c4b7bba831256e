import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from gemseo import create_design_space, sample_disciplines
from gemseo.disciplines.auto_py import AutoPyDiscipline
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

from gemseo_clustering.engine import algorithms
from gemseo_clustering.engine.backends.jax_sweep import JaxSweep
from gemseo_clustering.engine.backends.sweep import NumpySweep, Shard
from gemseo_clustering.engine.distances import Euclidean, Mahalanobis
from gemseo_clustering.engine.fit import fit
from gemseo_clustering.engine.problem import Options
from gemseo_clustering.engine.rules import Fuzzy
from tests.samples import C_MEANS, CENTERS, agreement, learn, make_blobs, miss

LARGE, TRUTH = make_blobs(34_000)
WAS_DOUBLE = jax.config.jax_enable_x64  # gemseo-jax turns it on.


@pytest.mark.parametrize("name", C_MEANS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-3)])
def test_a_large_fit_runs_on_jax_and_agrees_with_numpy(name, dtype, tolerance):
    model = learn(name, LARGE, dtype=dtype)
    assert (model.backend, model.converged) == ("jax", True)
    assert agreement(model.labels, TRUTH) > 0.999
    expected = learn(name, LARGE, backend="numpy").centroids
    assert_allclose(model.centroids, expected, atol=tolerance)
    assert jax.config.jax_enable_x64 == WAS_DOUBLE


@pytest.mark.parametrize("distance", [Euclidean(), Mahalanobis.round(np.ones(2), 3)])
def test_the_layout_for_accelerators_gives_the_sums_of_numpy(distance):
    data = Shard(LARGE, 1.0 + TRUTH), np.ones(2)
    sweep = JaxSweep(*data, is_accelerated=True)
    expected = NumpySweep(*data)(CENTERS, Fuzzy(2.0), distance)
    for field, value in zip(
        sweep(CENTERS, Fuzzy(2.0), distance), expected, strict=True
    ):
        assert_allclose(field, value, rtol=1e-9)
    (chunk,) = sweep._chunks
    assert chunk.weights.size < 1.15 * len(LARGE)


def test_the_blocks_of_an_accelerator_shrink_as_the_model_grows():
    shard = Shard(np.broadcast_to(0.0, (100_000, 500)), None)
    n_temporaries = Mahalanobis.round(np.ones(1), 1).count_temporaries(500, 100)
    size, n_blocks, _ = JaxSweep(shard, np.zeros(500), is_accelerated=True)._cut(
        n_temporaries
    )
    assert size * 500 * 100 * 8 < 0.5e9
    assert 100_000 <= size * n_blocks < 115_000


def test_few_samples_run_on_jax_if_the_clusters_and_variables_are_many():
    points = np.random.default_rng(0).random((3400, 1000))
    settings = {"initial_centroids": points[:300].tolist(), "max_iter": 1}
    assert learn("FCM", points, n_clusters=300, **settings).backend == "jax"
    assert learn("FCM", points, max_iter=1).backend == "numpy"


def test_weights_steer_a_large_fit():
    data = np.column_stack([LARGE, TRUTH < 2])
    model = learn("FCM", data, n_clusters=2, weight_name="x_2")
    assert miss(model.centroids, CENTERS[:2]) < 0.05


@pytest.mark.parametrize("name", ["FCM", "PCM"])
def test_another_model_or_sample_count_compiles_nothing(name, caplog):
    def count_compilations(points, **settings):
        caplog.clear()
        learn(name, points, n_clusters=7, backend="jax", max_iter=2, **settings)
        return caplog.text.count("Compiling")

    points = np.random.default_rng(0).random((9000, 3))
    jax.config.update("jax_log_compiles", True)
    try:
        assert count_compilations(points, fuzzifier=1.7) > 0
        assert count_compilations(points[:700] + 5, fuzzifier=1.4, random_state=3) == 0
    finally:
        jax.config.update("jax_log_compiles", False)


def test_models_fitted_in_two_threads_do_not_disturb_each_other():
    def centroids(job):
        name, dtype = job
        return learn(name, LARGE, dtype=dtype).centroids

    jobs = [("FCM", "float32"), ("PCM", "float64")] * 3
    expected, pools = list(map(centroids, jobs[:2])), threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(centroids, jobs)), expected * 3)
    assert threadpool_info() == pools


def leftmost_centroids(shift):
    models = [learn(name, LARGE + shift) for name in ("PCM", "KMeans")]
    leftmost = np.array([m.centroids[m.predict(LARGE + shift)[0], 0] for m in models])
    return leftmost  # noqa: RET504 (GEMSEO names the output after this variable)


def run_parallel_doe():
    leftmost_centroids(0.0)
    space = create_design_space()
    space.add_variable("shift", lower_bound=0, upper_bound=1)
    discipline = AutoPyDiscipline(leftmost_centroids, use_arrays=True)
    samples = sample_disciplines(
        [discipline], space, "leftmost", algo_name="LHS", n_samples=2, n_processes=2
    ).to_numpy()
    assert_allclose(samples[:, 1:] - samples[:, :1], np.zeros((2, 2)), atol=0.1)


def start_python(code, **environment):
    return subprocess.Popen([sys.executable, "-c", code], env=os.environ | environment)


def wait_for(*processes):
    try:
        assert [process.wait(180) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()


@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="There is no fork."
)
def test_forked_workers_of_a_doe_fit_after_the_parent_has_used_jax(request):
    code = "from tests.engine.test_backends import *; run_parallel_doe()"
    wait_for(start_python(code, PYTHONPATH=str(request.config.rootpath)))


WORKER = """
import pickle, jax, numpy as np
{start}
from gemseo_clustering.engine import algorithms
from gemseo_clustering.engine.fit import fit
from gemseo_clustering.engine.problem import Options
options = Options(range(2, 5), backend="jax", distributed={distributed})
points = np.load(r"{folder}/points.npy")[{rows}]
fits = [fit(points, getattr(algorithms, name)(), options) for name in {names}]
pickle.dump(fits, open(r"{folder}/{rank}.pkl", "wb"))
"""
NAMES = ["FuzzyCMeans", "PossibilisticCMeans"]


def check_shards(folder, workers, **environment):
    np.save(folder / "points.npy", LARGE)
    codes = [
        WORKER.format(
            folder=folder,
            rank=rank,
            names=NAMES,
            distributed=len(workers) > 1,
            **worker,
        )
        for rank, worker in enumerate(workers)
    ]
    wait_for(*(start_python(code, **environment) for code in codes))
    outcomes = [
        pickle.loads(path.read_bytes()) for path in sorted(folder.glob("*.pkl"))
    ]
    for name, fits in zip(NAMES, zip(*outcomes, strict=True), strict=True):
        expected = fit(LARGE, getattr(algorithms, name)(), Options(range(2, 5)))
        assert_array_equal(np.hstack([one.labels for one in fits]), expected.labels)
        for one in fits:
            assert_array_equal(one.partition.centroids, fits[0].partition.centroids)
            assert_allclose(one.partition.centroids, expected.partition.centroids)
            assert one.objective == pytest.approx(expected.objective)


def test_several_devices_give_the_result_of_one(tmp_path):
    start = """
from gemseo_clustering.engine.backends.jax_sweep import JaxSweep, Shard
def find_devices():
    sweep = JaxSweep(Shard(np.ones((99, 1)), None), np.zeros(1))
    return {chunk.lifted.device for chunk in sweep._load(3)}
assert len(find_devices()) == 4
with jax.default_device(jax.devices()[2]):
    assert find_devices() == {jax.devices()[2]}
"""
    flags = "--xla_force_host_platform_device_count=4"
    workers = [{"start": start, "rows": ":"}]
    check_shards(tmp_path, workers, XLA_FLAGS=flags, JAX_PLATFORMS="cpu")


def test_processes_with_unlike_shards_give_the_result_of_one(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start = f"""
jax.config.update("jax_cpu_collectives_implementation", "gloo")
jax.distributed.initialize("127.0.0.1:{port}", 2, RANK)
"""
    # The first process holds part of one blob only.
    workers = [
        {"start": start.replace("RANK", str(rank)), "rows": rows}
        for rank, rows in enumerate([":20_000", "20_000:"])
    ]
    check_shards(tmp_path, workers, JAX_PLATFORMS="cpu")

"""Where the time goes in the fits that lose to a peer, and what they cannot go under.

python benchmarks/floors.py
"""

import logging
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from unittest.mock import patch

import jax
import numpy as np
import pandas as pd
from everyday import learn, time
from peers import make_data

from gemseo_clustering.engine import fit, problem
from gemseo_clustering.engine.backends.jax_sweep import JaxSweep
from gemseo_clustering.engine.backends.sweep import Shard
from gemseo_clustering.engine.distances import Euclidean
from gemseo_clustering.engine.rules import Fuzzy, Rule

CASES = [
    ("FCM", "separated", (100_000, 10, 8), {"fuzzifier": 1.3}),
    ("FCM", "separated", (1_000_000, 10, 8), {"fuzzifier": 1.3}),
    ("FCM", "separated", (20_000, 5, 1000), {}),
    ("GustafsonKessel", "overlapping", (3000, 8, 6), {}),
    ("GathGeva", "overlapping", (3000, 8, 6), {}),
]
N_RUNS = 5


@contextmanager
def timed(owner, name, times):
    """Add the time of each call of a function to a counter, and count the calls."""
    function = getattr(owner, name)

    def wrapper(*arguments):
        start = perf_counter()
        outcome = function(*arguments)
        times.update({name: perf_counter() - start, f"n_{name}": 1})
        return outcome

    with patch.object(owner, name, wrapper):
        yield


def time_stages(job):
    """Return the milliseconds of each stage of one fit, and its number of passes."""
    times = Counter()
    with (
        timed(fit, "find_starts", times),
        timed(problem.Problem, "sweep", times),
        timed(fit, "_finalize", times),
    ):
        start = perf_counter()
        job()
        total = perf_counter() - start
    stages = pd.Series(
        [total, times["find_starts"], times["sweep"], times["_finalize"]],
        ["whole", "start", "passes", "labels"],
    )
    stages["rest"] = total - stages.iloc[1:].sum()
    return {**(1e3 * stages).round(1), "n_passes": times["n_sweep"]}


def profile(name, kind, shape, settings):
    """Return the stages of the fastest of a few fits."""
    job = partial(learn, name, make_data(kind, *shape, 2), shape[2], **settings)
    runs = [time_stages(job) for _ in range(N_RUNS)]
    return {"model": name, "shape": shape, **min(runs, key=lambda run: run["whole"])}


class Identity(Rule):
    """The rule that costs nothing, which leaves a pass its two matrix products."""

    def weigh(self, xp, squared_distances):
        return squared_distances, xp.zeros_like(squared_distances[0])


def time_pass(shape):
    """Return the milliseconds of a pass with no rule, with FCM's, and in float32."""
    points = make_data("overlapping", *shape, 2)
    row = {"shape": shape}
    for name, rule, dtype in [
        ("products", Identity(2.0), "float64"),
        ("m = 2", Fuzzy(2.0), "float64"),
        ("m = 1.3", Fuzzy(1.3), "float64"),
        ("m = 2, float32", Fuzzy(2.0), "float32"),
    ]:
        sweep = JaxSweep(Shard(points, None), np.zeros(shape[1]), dtype)
        row[name] = round(1e3 * time(sweep, points[: shape[2]], rule, Euclidean()), 1)
    return row


def time_import():
    """Return the seconds that importing JAX takes after GEMSEO, in a new process."""
    script = (
        "import time, gemseo.mlearning; start = time.perf_counter(); "
        "import jax; jax.devices(); print(time.perf_counter() - start)"
    )
    return min(
        float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3)
    )


if __name__ == "__main__":
    logging.disable()
    print(pd.DataFrame(profile(*case) for case in CASES).to_string(index=False))
    shapes = (1_000_000, 2, 5), (1_000_000, 10, 8), (100_000, 50, 20)
    print(pd.DataFrame(map(time_pass, shapes)).to_string(index=False))
    print(f"Importing JAX {jax.__version__}: {time_import():.2f} s")

"""The calls that users make most, beside scikit-learn's, with default settings.

    python benchmarks/everyday.py [SECTION ...]

A ratio is scikit-learn's time over ours. Each call is warm.
"""

import argparse
import logging
from functools import partial
from time import sleep

import pandas as pd
from peers import make_data
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from timing import clock, geometric_mean

from gemseo_clustering import create_clustering

KINDS = ("separated", "overlapping", "stretched", "noisy")
SEED = 5


def learn(name, points, n_clusters, **settings):
    model = create_clustering(name, points, n_clusters=n_clusters, **settings)
    model.learn()
    return model


def time(function, *arguments, **settings):
    """Return the median time of a call; a first one may have to compile."""
    job = partial(function, *arguments, **settings)
    sleep(0.2)  # The threads of the last job spin for a while.
    return min(clock(job, most=1)[0], clock(job)[0])


def predict():
    """``predict`` beside ``KMeans.predict``."""
    shapes = [(100_000, 3, 4), (100_000, 10, 8), (1_000_000, 10, 8), (200_000, 40, 30)]
    for shape in shapes:
        points = make_data("overlapping", *shape, SEED)
        theirs = time(KMeans(shape[2]).fit(points[:5000]).predict, points)
        ours = time(learn("PCM", points[:5000], shape[2]).predict, points)
        yield shape, "overlapping", "PCM", ours, theirs


def count():
    """``n_clusters="auto"`` beside ``KMeans`` for each count from 2 to 20."""

    def try_each_count(points):
        return [KMeans(n, random_state=0).fit(points) for n in range(2, 21)]

    for shape in [(300, 4, 3), (3000, 8, 6), (30_000, 5, 12)]:
        for kind in (*KINDS, "hypercube"):
            points = make_data(kind, *shape, SEED)
            ours = time(learn, "PCM", points, "auto")
            yield shape, kind, "PCM", ours, time(try_each_count, points)


def ellipsoids():
    """``GustafsonKessel`` and ``GathGeva`` beside ``GaussianMixture``."""
    for shape in [(3000, 8, 6), (30_000, 8, 6), (300_000, 5, 4)]:
        for kind in KINDS:
            points = make_data(kind, *shape, SEED)
            theirs = time(GaussianMixture(shape[2], random_state=0).fit, points)
            for name in ("GustafsonKessel", "GathGeva"):
                yield shape, kind, name, time(learn, name, points, shape[2]), theirs


def many_clusters():
    """FCM with many clusters or variables, beside ``KMeans``."""
    shapes = [(20_000, 30, 100), (6000, 300, 200), (50_000, 20, 500)]
    for shape in [*shapes, (20_000, 5, 1000), (80_000, 12, 1000)]:
        points = make_data("separated", *shape, SEED)
        theirs = time(KMeans(shape[2], random_state=0).fit, points)
        yield shape, "separated", "FCM", time(learn, "FCM", points, shape[2]), theirs


def distances():
    """FCM under other distances, beside FCM under the Euclidean one."""
    for shape in [(20_000, 30, 100), (6000, 300, 200)]:
        points = make_data("separated", *shape, SEED)
        euclidean = time(learn, "FCM", points, shape[2])
        for distance in ("cosine", "manhattan"):
            other = time(learn, "FCM", points, shape[2], distance=distance)
            yield shape, "separated", distance, other, euclidean


if __name__ == "__main__":
    sections = {
        f.__name__: f for f in (predict, count, ellipsoids, many_clusters, distances)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", default=sections, help=", ".join(sections)
    )
    logging.disable()
    for name in parser.parse_args().sections:
        print(f"== {sections[name].__doc__}", flush=True)
        columns = ["samples, variables, clusters", "data", "model", "s", "other's s"]
        table = pd.DataFrame(sections[name](), columns=columns)
        table["ratio"] = table["other's s"] / table["s"]
        print(table.to_string(index=False, float_format="{:.3g}".format))
        print(f"Geometric mean: {geometric_mean(table.ratio):.2f}\n", flush=True)

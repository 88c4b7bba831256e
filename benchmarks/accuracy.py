"""Accuracy beside the peers: labelled sets, Latin hypercubes, the number of clusters.

    python benchmarks/accuracy.py {labelled,shapes,hypercubes,count} [--data FOLDER]

FOLDER holds CSV files whose last column is the label, such as the sets of
M. Gagolewski's clustering-data-v1 (SoftwareX 20:101270, 2022).
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from gemseo import configuration
from scipy.spatial.distance import pdist
from scipy.stats.qmc import LatinHypercube
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from gemseo_clustering import create_clustering

CONDITIONS = {"clean": 0.0, "10% noise": 0.1, "30% noise": 0.3, "far": 0.02}


def read_sets(folder):
    paths = sorted(folder.glob("*.csv")) if folder else []
    tables = {path.stem: pd.read_csv(path).to_numpy(float) for path in paths}
    return {name: (table[:, :-1], table[:, -1]) for name, table in tables.items()}


def builtin_sets():
    wine, cancer = datasets.load_wine(), datasets.load_breast_cancer()
    return {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": (scale(wine.data), wine.target),
        "cancer": (scale(cancer.data), cancer.target),
    }


def corrupt(points, condition, seed):
    """Append uniform noise or far outliers to points."""
    rng, share = np.random.default_rng(seed), CONDITIONS[condition]
    shape = (round(len(points) * share / (1 - share)), points.shape[1])
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    if condition == "far":
        directions = rng.normal(size=shape)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        radii = rng.uniform(10, 50, (shape[0], 1)) * extent.max()
        return np.vstack([points, points.mean(axis=0) + radii * directions])
    return np.vstack([points, low + extent * rng.uniform(-0.1, 1.1, shape)])


def cluster(name, points, n_clusters, seed):
    """Return the labels and the centroids of one of our algorithms, or of a peer."""
    if name == "k-means, 10 starts":
        model = KMeans(n_clusters, n_init=10, random_state=seed).fit(points)
        return model.labels_, model.cluster_centers_
    if name == "Gaussian mixture, 5 starts":
        model = GaussianMixture(n_clusters, n_init=5, random_state=seed).fit(points)
        return model.predict(points), model.means_
    if name == "scikit-fuzzy FCM":
        from skfuzzy import cmeans

        centroids, degrees, *_ = cmeans(points.T, n_clusters, 2, 1e-4, 100, seed=seed)
        return degrees.argmax(axis=0), centroids
    model = create_clustering(name, points, n_clusters=n_clusters, random_state=seed)
    model.learn()
    return model.labels, model.centroids


def labelled(arguments):
    """Score the sets of the folder and three of scikit-learn's, in each condition."""
    score(read_sets(arguments.data) | builtin_sets(), CONDITIONS, arguments)


def shapes(arguments):
    """Score the sets of the folder without their own noise, which is labelled -1."""
    sets = read_sets(arguments.data)
    clean = {name: (x[y >= 0], y[y >= 0]) for name, (x, y) in sets.items()}
    score(clean, ("clean", "10% noise"), arguments)


def score(sets, conditions, arguments):
    """Print the mean adjusted Rand index, and how often centroids coincide."""
    rows = []
    for points, truth in sets.values():
        for condition in conditions:
            for seed in arguments.seeds:
                data = corrupt(points, condition, seed)
                for name in arguments.algorithms:
                    labels, centroids = cluster(name, data, len(set(truth)), seed)
                    index = adjusted_rand_score(truth, labels[: len(truth)])
                    meet = pdist(centroids).min() < 1e-3 * np.ptp(points, axis=0).max()
                    rows.append((name, condition, index, meet))
    table = pd.DataFrame(rows, columns=["algorithm", "condition", "index", "meet"])
    means = table.pivot_table("index", "algorithm", "condition", sort=False)
    means["coincident"] = table.groupby("algorithm").meet.sum()
    print(means.round(3).to_string())


def hypercubes(arguments):
    """Print the worst squared error, relative to that of k-means with 10 starts."""

    def error(name, points, n_clusters, seed):
        labels, centroids = cluster(name, points, n_clusters, seed)
        is_whole = len(set(labels)) == n_clusters
        return ((points - centroids[labels]) ** 2).sum() if is_whole else np.inf

    rows = []
    for n_variables in (2, 3, 4, 5, 7, 10, 20, 50):
        for n_samples, n_clusters in ((200, 3), (500, 5), (2000, 8), (5000, 12)):
            for seed in arguments.seeds:
                case = LatinHypercube(n_variables, seed=seed).random(n_samples)
                best = error("k-means, 10 starts", case, n_clusters, seed)
                rows += [
                    (name, n_variables, error(name, case, n_clusters, seed) / best)
                    for name in arguments.algorithms
                ]
    table = pd.DataFrame(rows, columns=["algorithm", "variables", "ratio"])
    worst = table.pivot_table("ratio", "algorithm", "variables", "max", sort=False)
    print(worst.round(3).to_string())


def count(arguments):
    """Print the number of clusters that PCM chooses between 2 and 35."""
    rows = []
    for name, (points, truth) in read_sets(arguments.data).items():
        for condition in ("clean", "10% noise"):
            for seed in arguments.seeds:
                model = create_clustering(
                    "PCM",
                    corrupt(points, condition, seed),
                    n_clusters="auto",
                    n_clusters_range=(2, 35),
                    random_state=seed,
                )
                model.learn()
                rows.append((name, condition, seed, model.n_clusters - len(set(truth))))
    table = pd.DataFrame(rows, columns=["set", "condition", "seed", "excess"])
    table = table.pivot(index=["condition", "seed"], columns="set", values="excess")
    print(table.assign(found=(table == 0).sum(axis=1)).to_string())


if __name__ == "__main__":
    studies = {study.__name__: study for study in (labelled, shapes, hypercubes, count)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument(
        "--algorithms",
        nargs="+",
        default=["PCM", "FCM", "k-means, 10 starts", "scikit-fuzzy FCM"],
    )
    logging.disable(logging.WARNING)
    configuration.enable_progress_bar = False
    parsed = parser.parse_args()
    studies[parsed.study](parsed)

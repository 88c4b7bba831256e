"""Data and shortcuts that many tests share."""

from importlib.util import find_spec

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from gemseo_clustering import create_clustering

C_MEANS = ["FCM", "PCM", "PFCM", "NoiseFCM", "GustafsonKessel", "GathGeva"]
CLUSTERERS = [*C_MEANS, "SklearnKMeans"]
CENTERS = np.array([[0.0, 0.0], [10.0, 0.0], [5.0, 8.66]])

without_gemseo_jax = pytest.mark.skipif(
    find_spec("gemseo_jax") is not None, reason="gemseo-jax imports JAX with GEMSEO."
)


def make_blobs(size=100, centers=CENTERS, seed=0):
    """Return unit-variance blobs, one after the other, and their labels."""
    labels = np.repeat(np.arange(len(centers)), size)
    noise = np.random.default_rng(seed).normal(size=(len(labels), len(centers[0])))
    return np.asarray(centers)[labels] + noise, labels


def learn(name, data, **settings):
    model = create_clustering(name, data, **{"n_clusters": 3, **settings})
    model.learn()
    return model


def agreement(labels, truth):
    return adjusted_rand_score(truth, labels[: len(truth)])


def miss(centroids, targets):
    """Return the largest distance from a target to its nearest centroid."""
    return cdist(targets, centroids).min(axis=1).max()

"""The peers behind one interface, with a like tolerance, and the data to time them on.

Each fit returns the centroids and the number of iterations. All run in float64, start
as they do by default, and stop after 100 iterations at the latest, as most of them do.
Tolerances on the norm of all the memberships are scaled to 1e-5 for one sample.
"""

import numpy as np

MAX_ITER = 100
TOLERANCE = 1e-5


def make_data(kind, n_samples, n_variables, n_clusters, seed=0):
    """Return a Latin "hypercube", or blobs that are "separated" or "overlapping".

    Blobs that are "stretched" into ellipsoids, or 10% "noisy", overlap too.
    """
    rng = np.random.default_rng(seed)
    if kind == "hypercube":
        strata = [rng.permutation(n_samples) for _ in range(n_variables)]
        return (
            np.column_stack(strata) + rng.random((n_samples, n_variables))
        ) / n_samples
    centers = rng.normal(size=(n_clusters, n_variables))
    gaps = np.linalg.norm(centers[:, None] - centers, axis=2)
    # The median gap between neighbours, in standard deviations.
    gap = 8 + 2 * n_variables**0.5 if kind == "separated" else 2 + n_variables**0.5
    centers *= gap / np.median(np.sort(gaps)[:, 1])
    points = rng.normal(size=(n_samples, n_variables))
    labels = rng.integers(n_clusters, size=n_samples)
    for label in range(n_clusters if kind == "stretched" else 0):
        axes = np.linalg.qr(rng.normal(size=(n_variables, n_variables)))[0]
        points[labels == label] @= rng.uniform(0.3, 2, (n_variables, 1)) * axes
    points += centers[labels]
    if kind == "noisy":
        points[::10] = rng.uniform(points.min(0), points.max(0), points[::10].shape)
    return points


def fuzzy_objective(points, centroids, fuzzifier):
    """Return the FCM objective of centroids, with the best memberships for them."""
    from scipy.spatial.distance import cdist

    total = 0.0
    for start in range(0, len(points), 50_000):
        squared = cdist(points[start : start + 50_000], centroids, "sqeuclidean")
        nearest = squared.min(axis=1, keepdims=True)
        ratios = (nearest / np.maximum(squared, 1e-300)) ** (1 / (fuzzifier - 1))
        total += nearest[:, 0] @ np.maximum(ratios.sum(axis=1), 1) ** (1 - fuzzifier)
    return total


def create(name, points, n_clusters, **settings):
    """Return an untrained clusterer: one of ours, or GEMSEO's own KMeans."""
    from gemseo import configuration
    from gemseo.datasets.dataset import Dataset
    from gemseo.mlearning import create_clustering_model

    from gemseo_clustering import create_clustering

    configuration.enable_progress_bar = False
    factory = create_clustering_model if name == "KMeans" else create_clustering
    return factory(name, Dataset.from_array(points), n_clusters=n_clusters, **settings)


def ours(points, n_clusters, fuzzifier, name="FCM", max_iter=MAX_ITER):
    model = create(name, points, n_clusters, fuzzifier=fuzzifier, max_iter=max_iter)
    model.learn()
    return model.centroids, model.n_iter


def tribble(points, n_clusters, fuzzifier, max_iter=MAX_ITER):
    from tribbleclustering import FuzzyCMeans

    model = FuzzyCMeans(n_clusters, m=fuzzifier, max_iter=max_iter, random_state=0)
    model.fit(points)
    return model.cluster_centers_, model.n_iter_


def fuzzy_c_means(points, n_clusters, fuzzifier, name="FCM", max_iter=MAX_ITER):
    import fcmeans

    class Counting(getattr(fcmeans, name)):
        n_iter: int = 0

        def _update_centers(self, data):
            self.n_iter += 1
            super()._update_centers(data)

    model = Counting(
        n_clusters=n_clusters,
        m=fuzzifier,
        max_iter=max_iter,
        error=TOLERANCE * len(points) ** 0.5,
        random_state=0,
    )
    model.fit(points)
    return model.centers, model.n_iter


def scikit_fuzzy(points, n_clusters, fuzzifier, max_iter=MAX_ITER):
    from skfuzzy import cmeans

    tolerance = TOLERANCE * len(points) ** 0.5
    result = cmeans(points.T, n_clusters, fuzzifier, tolerance, max_iter, seed=0)
    return result[0], result[5]


def prosemble(points, n_clusters, fuzzifier, name="FCM", max_iter=MAX_ITER):
    import jax

    jax.config.update("jax_enable_x64", True)
    from prosemble import models

    model = getattr(models, name)(
        n_clusters, fuzzifier, max_iter=max_iter, epsilon=TOLERANCE, random_seed=0
    )
    model.fit(jax.numpy.asarray(points))
    return np.asarray(model.centroids_), int(model.n_iter_)


def lloyd(points, n_clusters, fuzzifier, max_iter=MAX_ITER):
    from sklearn.cluster import KMeans

    model = KMeans(n_clusters, init=points[:n_clusters], max_iter=max_iter, tol=0)
    return model.fit(points).cluster_centers_, model.n_iter_


FCM_PEERS = {
    "tribble-clustering": tribble,
    "fuzzy-c-means": fuzzy_c_means,
    "scikit-fuzzy": scikit_fuzzy,
    "prosemble": prosemble,
}

"""Store each kind of model, as the installed release pickles it.

    python -m tests.stored.store

Run it at each release. It never rewrites a file: those models stand for the ones that
users have saved.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from gemseo import to_pickle
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import create_regression_model
from gemseo.mlearning.transformers.dimension_reduction.pca import PCA
from scipy.spatial.distance import cdist

from gemseo_clustering import create_clustering
from gemseo_clustering.quality.measures import XieBeniMeasure
from tests.samples import C_MEANS, make_blobs

POINTS = [[0.5, -0.3], [9.0, 1.0], [5.0, 4.0], [40.0, 40.0]]


def chebyshev(points, centroids):
    """A user's distance; stored models name it, so it stays in this module."""
    return cdist(points, centroids, "chebyshev") ** 2


def observe(model):
    """Return what a user can read from a model, as plain values."""
    if not model.is_trained:
        return {}
    points = np.array(POINTS)
    values = {"predict": model.predict(points), "labels": model.labels}
    if hasattr(model, "predict_proba"):
        values["predict_proba"] = model.predict_proba(points, hard=False)
    for name in (
        "predict_typicality",
        "predict_outliers",
        "predict_jacobian",
        "predict_weights",
    ):
        if hasattr(model, name):
            values[name] = getattr(model, name)(points)
    for name in (
        "centroids",
        "objective_history",
        "rejected_samples",
        "outliers",
        "learning_samples_indices",
    ):
        if hasattr(model, name):
            values[name] = getattr(model, name)
    if hasattr(model, "scores"):
        values["scores"] = list(model.scores.items())
    return {name: np.asarray(value).tolist() for name, value in values.items()}


def create_dataset():
    inputs, _ = make_blobs(15)
    outputs = np.abs(inputs[:, :1] - 5) + inputs[:, 1:]
    outputs[3] = np.nan
    dataset = IODataset()
    dataset.add_input_variable("x", inputs)
    dataset.add_output_variable("y", outputs)
    return dataset


def create_models():
    """Return the models by kind; all are trained, unless the kind says otherwise."""
    dataset = create_dataset()
    points = dataset.input_dataset.to_numpy()
    weighted = {"x": points, "w": 1.0 + np.arange(len(points)) % 4}

    def clusterer(name, data=dataset, **settings):
        defaults = {"n_clusters": 3, "var_names": ["x"]}
        return create_clustering(name, data, **defaults | settings)

    def mixture(**settings):
        return create_regression_model("FuzzyMOERegressor", dataset, **settings)

    scaled = {"transformer": {"x": "RobustScaler"}}
    models = {name: clusterer(name, backend="jax", **scaled) for name in C_MEANS}
    models |= {
        "SklearnKMeans": clusterer("SklearnKMeans", **scaled),
        "SklearnKMeans-auto": clusterer("SklearnKMeans", n_clusters="auto"),
        "SklearnKMeans-untrained": clusterer("SklearnKMeans"),
        "FCM-manhattan": clusterer("FCM", distance="manhattan"),
        "FCM-cosine": clusterer("FCM", distance="cosine"),
        "FCM-function": clusterer("FCM", distance=chebyshev),
        "FCM-narrow": clusterer("FCM", {"x": points.round(-1) + 1e-6 * points}),
        "FCM-assessed": clusterer("FCM"),
        "PCM-weights": clusterer("PCM", weighted, weight_name="w"),
        "PCM-pca": clusterer("PCM", transformer={"inputs": PCA(n_components=1)}),
        "PCM-auto": clusterer("PCM", n_clusters="auto"),
        "PCM-units": clusterer("PCM", {"x": points * [1, 1000]}),
        "PCM-textbook": clusterer("PCM", max_drift=None, update_gamma=True),
        "PCM-some-samples": clusterer("PCM"),
        "PCM-untrained": clusterer("PCM", **scaled),
        "FuzzyMOERegressor": mixture(n_clusters=2),
        "FuzzyMOERegressor-auto": mixture(),
        "FuzzyMOERegressor-experts": mixture(n_clusters=2, expert="RBFRegressor"),
        "FuzzyMOERegressor-clusterer": mixture(n_clusters=2, clusterer="PCM"),
        "FuzzyMOERegressor-hard": mixture(hard=True, transformer={}),
        "FuzzyMOERegressor-pca": mixture(transformer={"inputs": PCA(n_components=1)}),
        "FuzzyMOERegressor-some-samples": mixture(n_clusters=2),
        "FuzzyMOERegressor-untrained": mixture(n_clusters=2),
    }
    for kind, model in models.items():
        if not kind.endswith("untrained"):
            model.learn(range(2, 43) if kind.endswith("some-samples") else ())
    XieBeniMeasure(models["FCM-assessed"]).compute_cross_validation_measure(
        n_folds=2, store_resampling_result=True
    )
    return models


def store():
    folder = Path(__file__).with_name(version("gemseo-clustering"))
    folder.mkdir(exist_ok=True)
    for kind, model in create_models().items():
        path = folder / f"{kind}.pkl"
        if not path.exists():
            to_pickle(model, path)
            path.with_suffix(".json").write_text(json.dumps(observe(model)) + "\n")


if __name__ == "__main__":
    # Pickles must name this module, not __main__.
    from tests.stored import store as module

    module.store()

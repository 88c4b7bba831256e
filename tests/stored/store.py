"""Store one model of each class, as the installed release pickles it.

    python -m tests.stored.store

Run it when a release changes what a model holds. Never rewrite an existing folder: its
models stand for those that users have saved.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from gemseo import to_pickle
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import create_regression_model

from tests.samples import C_MEANS, learn, make_blobs

POINTS = [[0.5, -0.3], [9.0, 1.0], [5.0, 4.0], [40.0, 40.0]]


def observe(model):
    """Return what a user can read from a model, as plain values."""
    points = np.array(POINTS)
    values = {"predict": model.predict(points), "labels": model.labels}
    if hasattr(model, "predict_proba"):
        values["predict_proba"] = model.predict_proba(points, hard=False)
    for name in ("predict_typicality", "predict_outliers", "predict_jacobian"):
        if hasattr(model, name):
            values[name] = getattr(model, name)(points)
    for name in ("centroids", "objective_history", "rejected_samples"):
        if hasattr(model, name):
            values[name] = getattr(model, name)
    return {name: np.asarray(value).tolist() for name, value in values.items()}


if __name__ == "__main__":
    inputs, _ = make_blobs(15)
    outputs = np.abs(inputs[:, :1] - 5) + inputs[:, 1:]
    outputs[3] = np.nan
    dataset = IODataset()
    dataset.add_input_variable("x", inputs)
    dataset.add_output_variable("y", outputs)
    settings = {"var_names": ["x"], "transformer": {"x": "RobustScaler"}}
    models = [learn(name, dataset, backend="jax", **settings) for name in C_MEANS]
    models.append(learn("SklearnKMeans", dataset, **settings))
    models.append(create_regression_model("FuzzyMOERegressor", dataset, n_clusters=2))
    models[-1].learn()

    folder = Path(__file__).with_name(version("gemseo-clustering"))
    folder.mkdir()
    for model in models:
        path = folder / f"{type(model).__name__}.pkl"
        to_pickle(model, path)
        path.with_suffix(".json").write_text(json.dumps(observe(model)) + "\n")

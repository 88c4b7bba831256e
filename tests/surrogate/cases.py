"""Functions with regimes, and short ways to learn them."""

import numpy as np
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import create_regression_model
from scipy.stats.qmc import LatinHypercube


def draw(n_samples, dimension=2, seed=0):
    return LatinHypercube(dimension, seed=seed).random(n_samples)


def crease(x):
    return np.maximum(x[:, 0] + x[:, 1] ** 2, 1.2 - x[:, 0] * x[:, 1])


def step(x):
    return np.where(x[:, 0] + 0.3 * x[:, 1] > 0.6, 3 + x[:, 1], x[:, 0] ** 2)


def wave(x):
    return np.sin(4 * x[:, 0]) * np.cos(2 * x[:, 1])


def to_dataset(inputs, outputs):
    dataset = IODataset()
    dataset.add_input_variable("x", inputs)
    dataset.add_output_variable("y", outputs.reshape(len(inputs), -1))
    return dataset


def create(dataset, **settings):
    return create_regression_model("FuzzyMOERegressor", dataset, **settings)


def learn(inputs, outputs, **settings):
    model = create(to_dataset(inputs, outputs), **settings)
    model.learn()
    return model


def measure_error(model, function, dimension=2):
    """Return the RMSE on new points, over the standard deviation."""
    points = draw(1000, dimension, seed=99)
    truth = function(points)
    return np.sqrt(np.mean((model.predict(points)[:, 0] - truth) ** 2)) / truth.std()


def differentiate(function, points, step=1e-6):
    shifts = step * np.eye(points.shape[1])
    slopes = [function(points + shift) - function(points - shift) for shift in shifts]
    return np.stack(slopes, axis=-1) / (2 * step)

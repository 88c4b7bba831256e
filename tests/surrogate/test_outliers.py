import numpy as np
import pytest

from tests.surrogate.cases import (
    crease,
    create,
    draw,
    learn,
    measure_error,
    step,
    to_dataset,
    wave,
)

X = draw(300)


def test_failed_runs_and_outliers_are_listed_counted_and_left_in_the_dataset(caplog):
    outputs = crease(X)
    outputs[[3, 50, 51, 120, 200, 250]] = np.nan, np.inf, -np.inf, 4, -1, 1e30
    dataset = to_dataset(X, outputs)
    before = dataset.copy()
    model = create(dataset, n_clusters=2)
    model.learn()
    assert model.rejected_samples.tolist() == [3, 50, 51, 120, 200, 250]
    assert "6 of the 300 samples were set aside: 3 with a NaN" in caplog.text
    assert dataset.equals(before)
    assert len(model.labels) == 300
    assert measure_error(model, crease) < 0.002


@pytest.mark.parametrize("function", [crease, step, wave])
def test_gross_errors_are_found(function):
    rng = np.random.default_rng(1)
    outputs = function(X)
    rows = rng.choice(300, 15, replace=False)
    outputs[rows] += rng.choice([-1, 1], 15) * rng.uniform(1.2, 2, 15) * np.ptp(outputs)
    rejected = learn(X, outputs, n_clusters=2).rejected_samples
    assert set(rows) <= set(rejected)
    assert len(rejected) <= 15 + 3


def test_an_error_in_one_output_rejects_the_sample():
    outputs = np.column_stack([crease(X), wave(X), X[:, 0]])
    outputs[7, 0], outputs[90, 1], outputs[200, 2] = 3, 4, np.nan
    assert learn(X, outputs, n_clusters=2).rejected_samples.tolist() == [7, 90, 200]


@pytest.mark.parametrize(
    ("dimension", "function"),
    [
        (1, lambda x: 1 / (1 + 2500 * (x[:, 0] - 0.3) ** 2)),
        (1, lambda x: np.floor(5 * x[:, 0])),
        (2, step),
        (2, lambda x: np.exp(-((x - 0.6) ** 2).sum(axis=1) / 0.005)),
        (2, lambda x: np.maximum(x.sum(axis=1) - 1.6, 0)),
        (3, lambda x: np.exp(6 * x.prod(axis=1))),
        (5, lambda x: 3 * (x[:, 0] > 0.9) + x[:, 1] * x[:, 2]),
    ],
)
def test_real_extremes_are_not_outliers(dimension, function):
    inputs = draw(300, dimension)
    assert len(learn(inputs, function(inputs), n_clusters=2).rejected_samples) <= 3


def test_three_noisy_levels_lose_under_one_sample_in_a_hundred():
    rng, counts = np.random.default_rng(0), []
    for inputs in rng.random((6, 150, 3)):
        levels = np.select([inputs[:, 1] > 0.6, inputs[:, 0] > 0.74], [9, 5], 2)
        model = learn(inputs, levels + rng.normal(0, 0.2, 150))
        counts.append(len(model.rejected_samples))
    assert np.mean(counts) < 1.5


def test_without_rejection_only_failed_runs_are_set_aside():
    outputs = crease(X)
    outputs[[3, 4]] = np.nan, 50
    model = learn(X, outputs, n_clusters=1, reject_outliers=False)
    assert model.rejected_samples.tolist() == [3]


def test_rejected_samples_are_positions_in_the_dataset():
    outputs = crease(X)
    outputs[[10, 150, 290]] = np.nan, 9, np.nan
    dataset = to_dataset(X, outputs)
    dataset.index += 1
    model = create(dataset, n_clusters=2)
    model.learn(np.arange(100, 300))
    assert model.rejected_samples.tolist() == [150, 290]
    assert np.array_equal(model.input_data, X[100:])


def test_clean_data_give_no_warning(caplog):
    assert not learn(X, crease(X), n_clusters=2).rejected_samples.size
    assert not caplog.records

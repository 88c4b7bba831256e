import numpy as np
import pandas as pd
import pytest
from gemseo.datasets.io_dataset import IODataset

from gemseo_clustering.surrogate import fuzzy_moe
from gemseo_clustering.surrogate.training import posterior, trainer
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

X, POINTS = draw(120, 3), draw(500, 3, seed=1)


def test_each_output_has_its_own_regimes():
    def function(x):
        a, b, c = x.T
        return np.column_stack(
            [a * b, abs(a - 0.3), abs(b - 0.6), np.maximum(a, c), step(x)]
        )

    model = learn(X, function(X))
    assert model.predict(POINTS)[:, :4] == pytest.approx(
        function(POINTS)[:, :4], abs=2e-3
    )
    assert model.predict_weights(POINTS, "y[0]").shape == (500, 1)
    for name, side in {"y[1]": X[:, 0] > 0.3, "y[2]": X[:, 1] > 0.6}.items():
        labels = model.predict_class(X, name)[:, 0]
        assert abs(np.mean(labels == side) - 0.5) > 0.48
    assert np.array_equal(model.labels, model.predict_class(X, "y[1]")[:, 0])
    assert model.algo.gains[0] == 1
    assert model.algo.gains[1] > 5
    with pytest.raises(ValueError, match="no output 'z'"):
        model.predict_weights(X, "z")


@pytest.mark.parametrize("settings", [{}, {"expert": "RBFRegressor"}])
def test_a_bad_value_is_lost_to_its_own_output_alone(settings):
    outputs = np.column_stack([wave(X), X[:, 0] * X[:, 1]])
    outputs[X[:, 0] > 0.5, 1], outputs[7, 0] = np.nan, 40
    model = learn(X, outputs, **settings)
    assert np.array_equal(model.rejected_values, ~(outputs < 40))
    assert measure_error(model, wave, 3) < (0.2 if settings else 0.002)


def test_many_outputs_share_a_few_searches():
    def function(x):
        return np.sin(np.outer(1 + x[:, 0], np.linspace(0.5, 3, 300)) + x[:, 1:2])

    outputs = function(X)
    outputs[range(20), range(20)] = np.nan
    columns = [("inputs", "x", i) for i in range(3)] + [
        ("outputs", "y", i) for i in range(300)
    ]
    model = create(
        IODataset(np.hstack([X, outputs]), columns=pd.MultiIndex.from_tuples(columns))
    )
    model.learn()
    assert model.predict(POINTS) == pytest.approx(function(POINTS), abs=0.02)
    kernels = {id(member.mixture.experts.kernel) for member in model.algo.members}
    assert len(kernels) <= 6


@pytest.mark.parametrize("sign", [1, -1])
def test_an_exponential_keeps_its_sign_and_its_relative_accuracy(sign):
    model = learn(X[:80, :2], sign * np.exp(X[:80, :2] @ [12, -6]))
    expected = sign * np.exp(POINTS[:, :2] @ [12, -6])
    assert model.predict(POINTS[:, :2])[:, 0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_largest_deflection_of_a_cantilever_is_kept(seed):
    a, b, c, d = (inputs := draw(200, 4, seed)).T
    deflections = (1 + 4 * a) ** 3 / ((0.2 + b) * (0.1 + c) ** 3 * (1 + d))
    model = learn(inputs, deflections)
    assert not model.rejected_samples.size
    assert model.predict(inputs)[:, 0] == pytest.approx(deflections, rel=0.01)


def test_a_fast_wave_is_followed():
    inputs = draw(200, 1)
    model = learn(inputs, np.sin(40 * inputs))
    assert measure_error(model, lambda x: np.sin(40 * x[:, 0]), 1) < 0.001


@pytest.mark.parametrize("dimension", [1, 3, 10])
def test_two_samples_more_than_inputs_give_a_plane(dimension):
    inputs = draw(dimension + 2, dimension)
    model = learn(inputs, inputs.sum(axis=1) - dimension / 2)
    assert (
        measure_error(model, lambda x: x.sum(axis=1) - dimension / 2, dimension) < 0.3
    )


def test_repeated_rows_change_nothing():
    inputs = np.tile(X[:60], (3, 1))
    once, thrice = learn(X[:60], wave(X[:60])), learn(inputs, wave(inputs))
    assert np.array_equal(once.predict(POINTS), thrice.predict(POINTS))
    assert once.validation_errors == thrice.validation_errors


def test_added_samples_are_learnt_without_a_new_search(monkeypatch):
    searches = []

    def search(samples, options, search=trainer.search):
        searches.append(len(samples))
        return search(samples, options)

    monkeypatch.setattr(trainer, "search", search)
    model = create(to_dataset(X[:60], crease(X[:60])))
    for size in [*range(60, 66), 120]:
        model.learning_set = to_dataset(X[:size], crease(X[:size]))
        model.learn()
        assert model.n_clusters == 2
        assert measure_error(model, crease, 3) < 0.002
    assert searches == [60, 120]


def test_a_trusted_sample_is_followed_and_stays_trusted():
    outputs = wave(X)
    outputs[[5, 9]] += 3
    model = create(to_dataset(X, outputs))
    model.learn(trusted=[5])
    model.learn()
    assert model.trusted_samples.tolist() == [5]
    assert 5 not in model.rejected_samples
    model.learn(trusted=[])
    assert model.rejected_samples.tolist() == [5, 9]


def test_samples_beyond_the_centres_average_the_noise(monkeypatch):
    monkeypatch.setattr(posterior, "MAX_CENTRES", 300)
    inputs = draw(3000)
    model = learn(inputs, wave(inputs) + np.random.default_rng(0).normal(0, 0.1, 3000))
    assert measure_error(model, wave) * wave(inputs).std() < 0.015
    # The doubt on the mean adds to the noise, mostly near the edges.
    deviations = model.predict_std(inputs[:50])
    assert np.median(deviations) == pytest.approx(0.1, rel=0.05)
    assert 0.09 < deviations.min() <= deviations.max() < 0.15


def test_a_table_is_learnt_by_its_column_names():
    table = pd.DataFrame({"note": "ok", "f": wave(X), "b": X[:, 1], "a": X[:, 0]})
    model = create(table, input_names=["a", "b"], output_names=["f"])
    model.learn()
    assert measure_error(model, wave) < 0.001
    assert model.predict(table)[:, 0] == pytest.approx(table["f"], abs=1e-3)
    with pytest.raises(ValueError, match="give input_names and output_names"):
        create(table)


def test_a_long_fit_shows_its_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(fuzzy_moe, "_PROGRESS_DELAY", 0)
    learn(X, wave(X))
    assert not capsys.readouterr().err
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    learn(X, wave(X))
    assert "FuzzyMoE" in capsys.readouterr().err

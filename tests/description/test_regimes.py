from pathlib import Path

import numpy as np
import pytest
from gemseo import from_pickle
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning import create_regression_model
from scipy.stats.qmc import LatinHypercube

INPUTS = LatinHypercube(2, seed=0).random(70)
A, B = INPUTS.T
STORED = (Path(__file__).parents[1] / "stored/0.1.0").glob("FuzzyMOE*.pkl")


def learn(outputs, **settings):
    dataset = IODataset()
    dataset.add_input_variable("x", INPUTS)
    for name, values in outputs.items():
        dataset.add_output_variable(name, values[:, None])
    model = create_regression_model("FuzzyMOERegressor", dataset, **settings)
    model.learn()
    return model


@pytest.fixture(scope="module")
def model():
    load = abs(A - 0.6) + B**2
    load[:3] = np.nan
    return learn({"<mass>": np.sin(2 * A) + B, "load": load})


def test_the_rules_of_real_regimes_give_their_border(model):
    description = model.describe()
    regimes = {str(regime.rule): regime for regime in description.clusters}
    assert regimes.keys() == {"x[0] ≤ 0.6", "x[0] > 0.6"}
    upper = regimes["x[0] > 0.6"]
    assert upper.share == pytest.approx((A[3:] > 0.6).mean(), abs=0.02)
    assert list(upper.typical_values.values()) == INPUTS[upper.representative].tolist()
    assert description.errors == model.validation_errors
    assert "look real" in str(description)


def test_each_output_has_its_own_regimes(model):
    assert [regime.size for regime in model.describe("<mass>").clusters] == [70]
    with pytest.raises(ValueError, match="Did you mean 'load'"):
        model.describe("Load")


def test_a_surrogate_prints_its_regimes_and_errors(model):
    name, n_regimes, n_rejected, error = repr(model).splitlines()[-1].split()
    assert (name, n_regimes, n_rejected) == ("load", "2", "3")
    assert float(error) == pytest.approx(model.validation_errors["load"], rel=0.06)
    assert "<mass>" not in model._repr_html_() + model.describe("<mass>")._repr_html_()


@pytest.mark.parametrize("settings", [{}, {"expert": "PolynomialRegressor"}])
def test_pieces_of_a_smooth_response_are_only_a_means_of_fitting(settings):
    model = learn({"y": np.sin(7 * A) * np.cos(3 * B)}, n_clusters=2, **settings)
    assert "only a means of fitting" in str(model.describe())


def test_a_shuffled_dataset_is_not_described():
    model = learn({"y": A + B})
    model.learning_set = model.learning_set.iloc[::-1]
    with pytest.raises(RuntimeError, match="dataset has changed"):
        model.describe()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    "path",
    sorted(path for path in STORED if "untrained" not in path.stem),
    ids=lambda path: path.stem,
)
def test_a_surrogate_of_the_first_release_is_described(path):
    model = from_pickle(path)
    sizes = [regime.size for regime in model.describe().clusters]
    assert sum(sizes) == len(model.labels) - len(model.rejected_samples)

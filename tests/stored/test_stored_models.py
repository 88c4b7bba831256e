import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from gemseo import from_pickle
from numpy.testing import assert_allclose

from tests.samples import CLUSTERERS, learn, make_blobs, without_gemseo_jax
from tests.stored.store import observe

PATHS = sorted(Path(__file__).parent.glob("*/*.pkl"))

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def test_every_class_has_a_stored_model():
    assert {path.stem for path in PATHS} >= {*CLUSTERERS, "FuzzyMOERegressor"}


@pytest.mark.parametrize("path", PATHS, ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_a_stored_model_predicts_as_it_did_and_learns_again(path):
    model = from_pickle(path)
    observed = observe(model)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert_allclose(observed[name], expected, rtol=1e-7, atol=1e-12, err_msg=name)
    model.learn(range(40))
    assert model.learning_samples_indices == list(range(40))


@without_gemseo_jax
def test_models_fitted_on_jax_open_and_predict_without_it(tmp_path, request):
    fresh = tmp_path / "fresh.pkl"
    fresh.write_bytes(pickle.dumps(learn("PCM", make_blobs()[0], backend="jax")))
    script = """
import pickle, sys, numpy
for path in sys.argv[1:]:
    model = pickle.load(open(path, "rb"))
    if model.is_trained:
        model.predict(numpy.zeros(2))
assert "jax" not in sys.modules
"""
    command = [sys.executable, "-c", script, fresh, *PATHS]
    subprocess.run(command, check=True, cwd=request.config.rootpath)

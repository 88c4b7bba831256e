import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gemseo import from_pickle
from numpy.testing import assert_allclose, assert_equal

from gemseo_clustering.clusterers.fcm import FCM
from gemseo_clustering.clusterers.fcm_settings import FCM_Settings
from gemseo_clustering.storage import VERSION
from tests.samples import CLUSTERERS, learn, make_blobs, without_gemseo_jax
from tests.stored.store import POINTS, create_models, observe

FOLDER = Path(__file__).parent
PATHS = sorted(FOLDER.glob("*/*.pkl"))
ALLOWED_MODULES = {
    "gemseo_clustering.storage",
    "gemseo_clustering.clusterers.robust_scaler",
}
"""The modules of ours that a new pickle may name, and which can therefore not move."""

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)
each_stored_model = pytest.mark.parametrize(
    "path", PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def reload(model):
    """Pickle and load a model, and check which of our modules the pickle names."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            assert module in ALLOWED_MODULES or "gemseo_clustering" not in module
            return super().find_class(module, name)

    return Unpickler(io.BytesIO(pickle.dumps(model))).load()


def test_every_class_has_a_stored_model():
    assert {path.stem for path in PATHS} >= {*CLUSTERERS, "FuzzyMOERegressor"}


@each_stored_model
@pytest.mark.parametrize("is_saved_again", [False, True])
def test_a_stored_model_predicts_as_it_did(path, is_saved_again):
    model = reload(from_pickle(path)) if is_saved_again else from_pickle(path)
    expected = json.loads(path.with_suffix(".json").read_text())
    assert model.is_trained == bool(expected)
    observed = observe(model)
    for name, values in expected.items():
        assert_allclose(observed[name], values, rtol=1e-7, atol=1e-12, err_msg=name)


@each_stored_model
def test_a_stored_model_prints_every_setting_and_learns_again(path):
    model = from_pickle(path)
    assert all(f"{name}=" in repr(model) for name in model.Settings.model_fields)
    model.learn(range(40))
    assert model.learning_samples_indices == list(range(40))


@pytest.mark.parametrize("name", ["FCM", "PCM", "GustafsonKessel"])
def test_a_stored_fit_resumes(name):
    model = from_pickle(FOLDER / "0.1.0" / f"{name}.pkl")
    centroids, n_iter = model.centroids, model.n_iter
    model.learn(resume=True)
    assert model.n_iter == n_iter + 1
    assert_allclose(model.centroids, centroids, atol=1e-3)


def test_the_models_of_a_stored_cross_validation_open_too():
    model = from_pickle(FOLDER / "0.1.0" / "FCM-assessed.pkl")
    _, folds, _ = model.resampling_results["CrossValidation"]
    assert [len(set(fold.predict(POINTS[:3]))) for fold in folds] == [3, 3]


def test_every_kind_of_new_model_is_pickled_whole_without_naming_its_parts():
    for kind, model in create_models().items():
        loaded = reload(model)
        assert_equal(observe(loaded), observe(model), err_msg=kind)
        assert vars(loaded).keys() == vars(model).keys()


def test_a_state_from_a_later_version_is_refused():
    load, (state,) = learn("FCM", make_blobs()[0]).__reduce__()
    later = {"version": VERSION + 1, "class": "gemseo_clustering.future:Clusterer"}
    with pytest.raises(ValueError, match="saved by a later version of gemseo-clus"):
        load(state | later)


class Tuned_Settings(FCM_Settings):
    gain: float = 2.0


class Tuned(FCM):
    Settings = Tuned_Settings


def test_a_setting_newer_than_the_state_takes_its_default():
    load, (state,) = learn("FCM", make_blobs()[0], max_iter=77).__reduce__()
    text = repr(load(state | {"class": Tuned}))
    assert "gain=2.0" in text
    assert "max_iter=77" in text


def test_a_users_subclass_and_attributes_are_kept():
    model = Tuned(make_blobs()[0], gain=5.0)
    model.campaign = "spring"
    loaded = pickle.loads(pickle.dumps(model))
    assert (type(loaded), loaded.campaign) == (Tuned, "spring")
    assert "gain=5.0" in repr(loaded)


@pytest.mark.parametrize("kind", ["PCM", "FuzzyMOERegressor"])
def test_a_model_opens_after_its_dataset_was_edited(kind):
    model = from_pickle(FOLDER / "0.1.0" / f"{kind}.pkl")
    expected = model.predict(np.array(POINTS))
    model.learning_set.iloc[0, 0] = np.nan
    model.learning_set.drop(columns=[("inputs", "x", 1)], inplace=True)
    assert_equal(reload(model).predict(np.array(POINTS)), expected)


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

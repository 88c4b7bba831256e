import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from gemseo_clustering import estimators
from tests.samples import CENTERS, CLUSTERERS, agreement, learn, make_blobs, miss

POINTS, TRUTH = make_blobs()
every_clusterer = pytest.mark.parametrize("name", CLUSTERERS)


@every_clusterer
def test_scikit_learns_checks_pass(name):
    check_estimator(getattr(estimators, name)(), on_skip=None)


@every_clusterer
def test_an_estimator_gives_what_its_clusterer_gives(name):
    table = pd.DataFrame(POINTS * [1e5, 1], columns=["pressure", "mach"])
    estimator = pickle.loads(pickle.dumps(getattr(estimators, name)(3).fit(table)))
    model = learn(name, table)
    assert_array_equal(estimator.labels_, model.labels)
    assert_array_equal(estimator.cluster_centers_, model.centroids)
    assert_array_equal(
        estimator.predict_proba(table), model.predict_proba(table, hard=False)
    )
    assert estimator.model_.describe() == model.describe()


def test_a_grid_search_over_a_pipeline_finds_the_number_of_clusters():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), estimators.PCM()),
        {"pcm__n_clusters": np.arange(1, 6)},
        cv=KFold(3, shuffle=True, random_state=0),
        error_score="raise",
    )
    assert agreement(search.fit(POINTS).predict(POINTS), TRUTH) == 1


def test_settings_survive_a_clone_and_are_checked_by_the_clusterer():
    estimator = clone(estimators.PCM(initial_centroids=CENTERS, transformer="PCA"))
    assert len(estimator.fit(POINTS).cluster_centers_) == 3
    assert estimator.predict_outliers([[0, 0], [50, 50]]).tolist() == [False, True]
    with pytest.raises(ValueError, match="greater than 1"):
        estimator.set_params(fuzzifier=0.5).fit(POINTS)
    with pytest.raises(TypeError, match="fuzifier"):
        estimators.PCM(fuzifier=2)


def test_samples_of_weight_zero_do_not_move_the_centroids():
    points = np.vstack([POINTS, POINTS + 40])
    estimator = estimators.FCM(3).fit(points, weights=np.repeat([1, 0], 300))
    assert miss(estimator.cluster_centers_, CENTERS) < 1


def test_a_masked_value_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        estimators.FCM(3).fit(np.ma.masked_greater(POINTS, 11))

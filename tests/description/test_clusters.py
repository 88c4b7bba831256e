import numpy as np
import pandas as pd
import pytest
from gemseo.datasets.io_dataset import IODataset
from gemseo.mlearning.transformers.base_transformer import BaseTransformer
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import kruskal

from gemseo_clustering import create_clustering
from gemseo_clustering.description.formatting import format_ranges, format_share
from tests.samples import CENTERS, CLUSTERERS, learn, make_blobs

POINTS, TRUTH = make_blobs()
every_clusterer = pytest.mark.parametrize("name", CLUSTERERS)


def make_flights(size=800):
    """Return a design whose drag has three regimes, bounded at 0.78 and 9."""
    rng = np.random.default_rng(0)
    mach, incidence, altitude = rng.uniform([0.3, 0, 0], [0.95, 15, 1e4], (size, 3)).T
    regime = np.where(incidence > 9, 2, mach > 0.78)
    dataset = IODataset()
    dataset.add_input_variable("altitude", altitude[:, None])
    dataset.add_input_variable("mach", mach[:, None])
    dataset.add_input_variable("incidence", incidence[:, None])
    dataset.add_output_variable("drag", rng.normal(regime, 0.05)[:, None])
    return dataset


@pytest.mark.parametrize("size", [800, 30_000])
def test_clusters_of_outputs_are_described_by_the_inputs(size):
    description = learn("FCM", make_flights(size), var_names=["drag"]).describe(
        "inputs"
    )
    assert {str(cluster.rule) for cluster in description.clusters} == {
        "mach > 0.78 and incidence ≤ 9",
        "mach ≤ 0.78 and incidence ≤ 9",
        "incidence > 9",
    }
    assert list(description.separation) == ["incidence", "mach", "altitude"]
    assert description.separation["altitude"] < 0.02


@every_clusterer
def test_every_figure_of_a_description_is_what_pandas_finds(name):
    points = np.vstack([make_blobs(centers=CENTERS / 2.5)[0], [[14, -9], [-9, 14]]])
    table = pd.DataFrame(points * [1e-9, 1] + [0, 1e9], columns=["gap", "time"])
    model = learn(name, table)
    outliers = getattr(model, "outliers", np.zeros(len(table), bool))
    clusters = model.describe().clusters
    assert len(clusters) == 3
    for label, cluster in enumerate(clusters):
        is_member = model.labels == label
        meets = table.eval(str(cluster.rule).replace("≤", "<="))
        core = table[is_member & ~outliers]
        assert cluster.size == is_member.sum()
        assert (cluster.n_outliers or 0) == outliers[is_member].sum()
        assert cluster.rule.precision == pytest.approx(is_member[meets].mean())
        assert cluster.rule.recall == pytest.approx(meets[is_member].mean())
        assert min(cluster.rule.precision, cluster.rule.recall) > 0.8
        assert cluster.ranges == {n: (core[n].min(), core[n].max()) for n in table}
        assert cluster.typical_values == table.iloc[cluster.representative].to_dict()


def test_separation_is_the_scaled_statistic_of_kruskal_and_wallis():
    model = learn("FCM", POINTS)
    groups = [POINTS[model.labels == label] for label in range(3)]
    largest = kruskal(*np.arange(300).reshape(3, -1)).statistic
    expected = dict(
        zip(["x_0", "x_1"], kruskal(*groups).statistic / largest, strict=True)
    )
    assert model.describe().separation == pytest.approx(expected)


def test_each_cell_of_a_grid_gets_an_exact_rule():
    centers = 20 * np.indices((5, 5)).reshape(2, -1).T
    model = learn("FCM", make_blobs(10, centers)[0], n_clusters=25)
    assert (model.describe().to_frame()[["precision", "recall"]] == 1).all(axis=None)


def test_representatives_are_positions_in_the_dataset_and_have_weight():
    weights = np.arange(300) % 2
    table = pd.DataFrame(np.c_[POINTS, weights], range(1000, 1300), ["a", "b", "w"])
    model = create_clustering("FCM", table, n_clusters=2, weight_name="w")
    model.learn(range(100, 300))
    rows = np.arange(101, 300, 2)
    expected = rows[cdist(model.centroids, POINTS[rows]).argmin(axis=1)]
    assert_array_equal(model.representatives, expected)
    assert_array_equal(model.describe().to_frame()["representative"], expected)


def test_failed_runs_are_left_out_of_the_ranges_and_meet_no_rule():
    mass = np.where(np.arange(300) % 10, 10.0 * TRUTH, np.nan)
    model = learn("FCM", {"x": POINTS, "mass": mass}, var_names=["x"])
    cluster = model.describe("mass").clusters[model.labels[150]]
    assert cluster.ranges == {"mass": (10, 10)}
    assert (cluster.rule.precision, cluster.rule.recall) == (1, 0.9)


def test_one_cluster_needs_no_condition():
    (cluster,) = learn("PCM", POINTS, n_clusters=1).describe().clusters
    assert (str(cluster.rule), cluster.rule.precision) == ("any sample", 1)


def test_an_unknown_variable_is_named():
    with pytest.raises(ValueError, match="Did you mean 'x_1'"):
        learn("FCM", POINTS).describe("X_1")


@every_clusterer
def test_an_untrained_model_prints_but_describes_nothing(name):
    model = create_clustering(name, POINTS)
    assert "n_clusters=5" in repr(model)
    for use in (model.describe, lambda: model.representatives):
        with pytest.raises(RuntimeError, match=r"call learn\(\)"):
            use()


def test_a_model_prints_its_clusters():
    model = learn("PCM", np.vstack([POINTS, [50, 0]]))
    rows = [line.split() for line in repr(model).splitlines()[-3:]]
    sizes, outliers = (
        np.bincount(model.labels),
        np.bincount(model.labels, model.outliers),
    )
    expected = np.c_[range(3), sizes, outliers, model.centroids]
    assert np.array(rows, float) == pytest.approx(expected, rel=1e-3)


def test_a_model_prints_even_if_its_transformer_has_no_inverse():
    class OneWay(BaseTransformer):
        def _fit(self, data):
            pass

        def transform(self, data):
            return np.arcsinh(data / 20)

    model = learn("FCM", POINTS, transformer=OneWay())
    assert repr(model).split()[-2:] == ["2", "100"]
    assert [cluster.size for cluster in model.describe().clusters] == [100] * 3


def test_names_stay_text_in_a_notebook():
    table = pd.DataFrame(POINTS, columns=["<i>a", "size"])
    model = learn("PCM", table, var_names=list(table))
    for page in (model._repr_html_(), model.describe()._repr_html_()):
        assert "<table" in page
        assert "&lt;i&gt;a" in page
        assert "<i>" not in page


def test_printed_numbers_do_not_mislead():
    assert format_ranges([(1.7e9 + 12, 1.7e9 + 340)]) == ["1700000012 to 1700000340"]
    shares = [format_share(share) for share in (0, 0.001, 0.5, 0.999, 1)]
    assert shares == ["0%", "<1%", "50%", ">99%", "100%"]

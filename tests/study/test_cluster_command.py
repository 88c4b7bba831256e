import csv
import json

import numpy as np
import pandas as pd
import pytest
from gemseo import from_pickle
from sklearn.metrics import adjusted_rand_score


def test_labels_hold_the_input_rows_in_order_with_their_clusters(
    command, blobs, tmp_path
):
    status, printed = command("cluster", blobs, "--output", tmp_path / "out")
    assert status == 0
    assert "Clusters: 3 by PCM" in printed
    assert "group (text)" in printed

    labels = pd.read_csv(tmp_path / "out/labels.csv", float_precision="round_trip")
    source = pd.read_csv(blobs, float_precision="round_trip")
    assert labels.iloc[:, : source.shape[1]].equals(source)
    assert adjusted_rand_score(labels.group[:-1], labels.cluster[:-1]) == 1
    assert labels.outlier.iloc[-1]
    assert f"Outliers: {labels.outlier.sum()}." in printed

    model = from_pickle(tmp_path / "out/clustering.pkl")
    points = labels[["mass", "gap"]].to_numpy()
    np.testing.assert_array_equal(model.predict(points), labels.cluster)
    memberships = model.predict_proba(points, hard=False)
    np.testing.assert_allclose(labels.filter(like="membership"), memberships, atol=1e-8)
    typicalities = model.predict_typicality(points)
    np.testing.assert_allclose(labels.filter(like="typical"), typicalities, atol=1e-8)


@pytest.mark.parametrize("algorithm", ["NoiseFCM", "KMeans", "GaussianMixture"])
def test_options_choose_the_algorithm_the_count_and_the_columns(
    command, blobs, tmp_path, algorithm
):
    pd.read_csv(blobs)[:-1].to_csv(blobs)
    options = ["--algorithm", algorithm, "--n-clusters", 2, "--columns", "gap"]
    assert command("cluster", blobs, *options, "-o", tmp_path / "out")[0] == 0
    labels = pd.read_csv(tmp_path / "out/labels.csv")
    assert adjusted_rand_score(labels.group == "g2", labels.cluster) == 1
    centroids = pd.read_csv(tmp_path / "out/centroids.csv")
    np.testing.assert_allclose(sorted(centroids.gap), [0, 1e-3], atol=2e-5)


def test_a_row_with_a_missing_cell_stays_without_a_cluster(command, blobs, tmp_path):
    blobs.write_text(blobs.read_text().replace("\n", "\n007,,0.5\n", 1))
    _, printed = command("cluster", blobs, "--n-clusters", 3, "-o", tmp_path / "out")
    assert "set aside: 1." in printed
    with (tmp_path / "out/labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 152
    assert (rows[0]["group"], rows[0]["cluster"], rows[1]["outlier"]) == (
        "007",
        "",
        "False",
    )


def test_names_stay_text_in_the_report_and_in_spreadsheets(command, blobs, tmp_path):
    table = pd.read_csv(blobs)
    table.columns = ["cluster", "=1+1", "<script>$^$</script>"]
    texts = ["=A1", "+A1", "-2+A1", "@SUM(1)", "\t=A1"]
    table.loc[:4, "cluster"] = texts
    table.to_csv(blobs, index=False)
    assert command("cluster", blobs, "--n-clusters", 3, "-o", tmp_path / "out")[0] == 0

    report = (tmp_path / "out/report.html").read_text()
    assert "<script" not in report
    assert "&lt;script&gt;$^$" in report
    labels = pd.read_csv(tmp_path / "out/labels.csv")
    assert labels.input_cluster[:5].tolist() == [f"'{text}" for text in texts]
    np.testing.assert_array_equal(labels["'=1+1"], table["=1+1"])
    assert "'=1+1" in pd.read_csv(tmp_path / "out/centroids.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--algorithm", "pcm"],
            "error: --algorithm: Unknown clusterer 'pcm'. Did you",
        ),
        (["--n-clusters", "0"], "error: --n-clusters: "),
        (["--n-clusters", "999"], "error: --n-clusters: There are only 151 samples"),
        (["--columns", "mas"], "error: --columns: Unknown column 'mas'. Did you"),
        (["--columns", "group"], "blobs.csv: Line 2, column 'group'"),
        (["--encoding", "klingon"], "unknown encoding"),
    ],
)
def test_an_error_names_the_option(command, blobs, tmp_path, options, message):
    status, printed = command("cluster", blobs, *options, "-o", tmp_path / "out")
    assert (status, message in printed) == (1, True)
    assert not (tmp_path / "out").exists()


def test_the_default_folder_is_named_after_the_table(command, blobs, monkeypatch):
    monkeypatch.chdir(blobs.parent)
    assert command("cluster", "blobs.csv", "--n-clusters", 3, "--seed", 7)[0] == 0
    summary = json.loads((blobs.parent / "blobs_results/summary.json").read_text())
    assert summary["clustering"]["seed"] == 7
    assert summary["versions"]["numpy"] == np.__version__

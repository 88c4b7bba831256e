from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gemseo import from_pickle, to_pickle

from gemseo_clustering.study import run_study
from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor

STORED = Path(__file__).parents[1] / "stored/0.1.0"
TRAINED = sorted({*STORED.glob("*.pkl")} - {*STORED.glob("*-untrained.pkl")})


def create_runs(n_rows, seed):
    generator = np.random.default_rng(seed)
    x = generator.uniform(size=(n_rows, 2))
    wood = generator.choice(["oak", "7"], n_rows)
    f = x[:, 0] + 2 * x[:, 1] + 5 * (wood == "oak")
    return pd.DataFrame({"x[0]": x[:, 0], "x[1]": x[:, 1], "wood": wood, "f": f})


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    """The file of one of GEMSEO's regressors, which a study has saved."""
    folder = tmp_path_factory.mktemp("linear")
    create_runs(30, 0).to_csv(folder / "runs.csv", index=False)
    study = {
        "samples": {"table": {"file": folder / "runs.csv", "categories": ["wood"]}},
        "surrogates": [
            {"name": "LinearRegressor", "settings": {"output_names": ["f"]}}
        ],
    }
    return run_study(study, folder / "out").folder / "surrogate_LinearRegressor.pkl"


@pytest.mark.parametrize("algorithm", ["PCM", "GathGeva", "KMeans"])
def test_a_clusterer_gives_its_own_rows_the_labels_of_the_study(
    command, blobs, tmp_path, algorithm
):
    options = ["--algorithm", algorithm, "--n-clusters", 3]
    command("cluster", blobs, *options, "-o", tmp_path / "out")
    labels = pd.read_csv(tmp_path / "out/labels.csv")
    labels[["gap", "group", "mass"]].to_csv(blobs, index=False, sep=";", decimal=",")
    model, output = tmp_path / "out/clustering.pkl", tmp_path / "new/scores.csv"
    status, printed = command("predict", model, blobs, "--output", output)
    assert (status, "Scored 151 of 151 rows" in printed) == (0, True)
    pd.testing.assert_frame_equal(pd.read_csv(output)[labels.columns], labels)


def test_a_surrogate_reads_its_columns_by_name_and_keeps_every_row(
    command, linear, tmp_path, monkeypatch
):
    new = create_runs(5, 1).assign(**{"x[0]": [0.5, np.nan, 3, 0.4, 0.6], "wood": "7"})
    new = new.assign(**{"x[1]": 0.5}).drop(columns="f").iloc[:, ::-1]
    new.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.chdir(tmp_path)
    status, printed = command("predict", linear, "new.csv")
    assert (status, "Scored 4 of 5 rows" in printed) == (0, True)
    scores = pd.read_csv("new_predictions.csv")
    np.testing.assert_allclose(scores.predicted_f, new["x[0]"] + 1)
    assert scores.extrapolated.eq(True).tolist() == [False, False, True, False, False]


def test_the_mixture_adds_its_deviation_and_the_probability_of_failure(
    command, tmp_path
):
    x = np.linspace(0, 1, 40)
    runs = pd.DataFrame({"x": x, "f": np.where(x < 0.7, np.sin(3 * x), np.nan)})
    model = FuzzyMOERegressor(runs, input_names=["x"], output_names=["f"])
    model.learn()
    to_pickle(model, tmp_path / "model.pkl")
    (tmp_path / "new.csv").write_text("x\n0.2\n0.9\n")
    paths = [tmp_path / name for name in ("model.pkl", "new.csv", "out.csv")]
    assert command("predict", *paths[:2], "-o", paths[2])[0] == 0
    scores = pd.read_csv(paths[2])
    assert scores.predicted_f[0] == pytest.approx(np.sin(0.6), abs=1e-3)
    np.testing.assert_allclose(scores.std_f, model.predict_std(scores[["x"]])[:, 0])
    assert scores.failure_probability.round().tolist() == [0, 1]


@pytest.mark.parametrize("path", TRAINED, ids=lambda p: p.stem)
def test_the_models_of_release_0_1_0_score_a_table(command, tmp_path, path):
    model = from_pickle(path)
    is_surrogate = isinstance(model, FuzzyMOERegressor)
    data = (model.input_data if is_surrogate else model.learning_data)[:4]
    names = model.input_columns.names if is_surrogate else model.column_names
    pd.DataFrame(data, columns=names).to_csv(tmp_path / "new.csv", index=False)
    output = tmp_path / "out.csv"
    assert command("predict", path, tmp_path / "new.csv", "-o", output)[0] == 0
    scores = pd.read_csv(output).filter(regex="^predicted_|^cluster$")
    np.testing.assert_allclose(scores.to_numpy().ravel(), model.predict(data).ravel())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x[0],x[1],wood\n1,2,ash\n", "'wood' is 'ash', which the model has never"),
        ("x[0],x[1],woods\n1,2,oak\n", "Unknown column 'wood'. Did you mean 'woods'?"),
        ("x[0],x[1],wood\n1,2,oak\n1,two,oak\n", "Line 3, column 'x[1]'"),
        ("x[0],x[1],wood\n1,2,\n", "Every row lacks a value"),
    ],
)
def test_a_wrong_table_is_an_error_and_nothing_is_written(
    command, write, linear, tmp_path, content, message
):
    table = write("new.csv", content)
    status, printed = command("predict", linear, table, "-o", tmp_path / "out.csv")
    assert (status, message in printed) == (1, True)
    assert list(tmp_path.iterdir()) == [table]


def test_no_file_is_replaced_unasked_and_the_table_never(command, write, linear):
    table = write("new.csv", "x[0],x[1],wood\n1,2,oak\n")
    output = write("out.csv", "mine")
    assert "--overwrite" in command("predict", linear, table, "-o", output)[1]
    assert output.read_text() == "mine"
    assert command("predict", linear, table, "-o", output, "--overwrite")[0] == 0
    printed = command("predict", linear, table, "-o", table, "--overwrite")[1]
    assert "which is an input" in printed


def test_a_file_that_is_no_model_is_named(command, blobs, tmp_path):
    output = tmp_path / "out.csv"
    printed = command("predict", blobs, blobs, "-o", output)[1]
    assert "blobs.csv cannot be opened as a model" in printed
    printed = command("predict", STORED / "PCM-untrained.pkl", blobs, "-o", output)[1]
    assert "saved before learn()" in printed

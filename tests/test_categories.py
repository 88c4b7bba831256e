import pickle

import numpy as np
import pandas as pd
import pytest
from gemseo.datasets.io_dataset import IODataset
from gemseo.disciplines.surrogate import SurrogateDiscipline

from gemseo_clustering.plots import plot_regimes
from gemseo_clustering.study import StudyError, run_study
from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor

DENSITIES = {"steel": 7.8, "oak": 0.7, "Ti 6-4": 4.4}


def create_beams(n_rows, seed=0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "span": generator.uniform(1, 3, n_rows),
            "material": generator.choice(list(DENSITIES), n_rows),
            "width": generator.uniform(1, 2, n_rows),
        }
    )
    return table.assign(mass=table.span * table.width * table.material.map(DENSITIES))


def fit(table):
    inputs = ["span", "material", "width"]
    model = FuzzyMOERegressor(table, input_names=inputs, output_names=["mass"])
    model.learn()
    return model


@pytest.fixture(scope="module")
def model():
    return pickle.loads(pickle.dumps(fit(create_beams(45))))


def fit_in_study(table, folder, surrogate="LinearRegressor", names=(), **options):
    table.to_csv(folder / "beams.csv", index=False)
    settings = {"input_names": list(names), "output_names": ["mass"]}
    study = {
        "samples": {"table": {"file": folder / "beams.csv", **options}},
        "surrogates": [{"name": surrogate, "settings": settings}],
    }
    return run_study(study, folder / "out").summary


def test_a_column_of_text_is_an_input(model):
    new = create_beams(30, seed=1)
    np.testing.assert_allclose(model.predict(new)[:, 0], new.mass, rtol=0.01)


def test_every_form_of_data_gives_the_same_prediction(model):
    new = create_beams(3, seed=2).drop(columns="mass")
    expected = model.predict(new)
    for data in (new[new.columns[::-1]], new.to_numpy(), new.to_numpy().tolist()):
        np.testing.assert_allclose(model.predict(data), expected)
    np.testing.assert_allclose(model.predict(new.to_dict("list"))["mass"], expected)
    np.testing.assert_allclose(model.predict(new.iloc[1]), expected[1])
    np.testing.assert_allclose(model.predict(new.iloc[1].tolist()), expected[1])
    point = new.iloc[1].to_dict()
    np.testing.assert_allclose(model.predict(point)["mass"], expected[1])
    assert model.predict_jacobian(point)["mass"]["span"][0] == pytest.approx(
        point["width"] * DENSITIES[point["material"]], rel=0.02
    )


def test_a_discipline_takes_the_indicators_in_alphabetical_order(model):
    point = {"span": np.array([2.0]), "width": np.array([1.5])}
    discipline = SurrogateDiscipline(model)
    outputs = discipline.execute(point | {"material": np.array([0.0, 0.0, 1.0])})
    assert outputs["mass"] == pytest.approx(3 * DENSITIES["steel"], rel=0.01)


@pytest.mark.parametrize(
    ("material", "message"),
    [
        ("brass", "'material' is 'brass', which the model has never seen.*'oak'"),
        (None, "'material' is missing"),
        (1, "'material' is '1', which the model has never seen"),
    ],
)
def test_an_unseen_category_is_an_error(model, material, message):
    point = {"span": 2, "material": material, "width": 1}
    for data in (point, pd.DataFrame([point])):
        with pytest.raises(ValueError, match=message):
            model.predict(data)


def test_the_user_s_dataset_is_not_changed():
    table = create_beams(20).astype({"material": "category"})
    dataset = IODataset()
    dataset.add_input_variable("material", table.material.to_numpy()[:, None])
    dataset.add_output_variable("mass", table.mass.to_numpy()[:, None])
    model = FuzzyMOERegressor(dataset)
    assert model.input_columns.names[-1] == "material[=steel]"
    assert dataset.shape == (20, 2)


def test_numbers_with_a_wrong_cell_are_not_categories():
    table = create_beams(20).astype({"span": str})
    table.loc[3, "span"] = "n.a."
    with pytest.raises(ValueError, match="'span'"):
        fit(table)


def test_a_study_takes_a_plain_category_and_no_other_text(tmp_path):
    table = create_beams(60).assign(status="ok", remark="", name=lambda t: t.index)
    table["name"] = "beam " + table["name"].astype(str)
    table.loc[:7, "remark"] = ["odd", "fine"] * 4
    table.loc[:4, ["status", "mass"]] = ["failed", np.nan]
    table.loc[0, "material"] = "lead"
    table.loc[9, "material"] = ""
    summary = fit_in_study(table, tmp_path, "FuzzyMOERegressor")
    (samples,), (surrogate,) = summary["samples"], summary["surrogates"]
    assert surrogate["categories"] == {"material": sorted(DENSITIES)}
    assert surrogate["validation"]["errors"]["mass"] < 0.01
    assert samples["left_out"].keys() == {"status", "remark", "name"}
    assert samples["n_failed"] == 6


@pytest.mark.parametrize(
    ("codes", "options"),
    [
        ({}, {"names": ["span", "material"]}),
        ({}, {"columns": ["span", "material", "mass"]}),
        ({"steel": "304", "oak": "7", "Ti 6-4": "5"}, {"categories": ["material"]}),
    ],
)
def test_a_category_can_be_named(tmp_path, codes, options):
    table = create_beams(8).replace(codes)
    summary = fit_in_study(table, tmp_path, **options)
    categories = sorted(set(table.material))
    assert summary["surrogates"][0]["categories"] == {"material": categories}


def test_a_column_of_names_is_refused_as_an_input(tmp_path):
    table = create_beams(120).assign(name=[f"beam {n}" for n in range(120)])
    with pytest.raises(StudyError, match="'name' has 120 different texts"):
        fit_in_study(table, tmp_path, names=["span", "name"])


def test_a_scenario_refuses_a_category(tmp_path):
    create_beams(20).to_csv(tmp_path / "beams.csv", index=False)
    settings = {"input_names": ["span", "material"], "output_names": ["mass"]}
    study = {
        "design_space": {"span": {"lower_bound": 1, "upper_bound": 3}},
        "samples": {"table": tmp_path / "beams.csv"},
        "surrogates": [{"name": "LinearRegressor", "settings": settings}],
        "scenario": {"objective_name": "mass"},
    }
    with pytest.raises(StudyError, match="cannot vary the category 'material'"):
        run_study(study, tmp_path / "out")


def test_the_picture_of_regimes_takes_no_indicator_for_an_axis(model):
    axes = plot_regimes(model).axes[0]
    assert {axes.get_xlabel(), axes.get_ylabel()} <= {"span", "width", "mass"}

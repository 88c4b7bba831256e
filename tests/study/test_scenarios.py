import numpy as np
import pandas as pd
import pytest
from gemseo import from_pickle

from gemseo_clustering.study import StudyError, load_study, run_study

SELLAR_OPTIMUM = 3.18339
"""From Sellar, Batill and Renaud (1996)."""

BEAM = """
    def beam(t=1.0, h=1.0):
        stress = 4 / (t * h)
        return stress

    def weight(t=1.0, h=1.0):
        mass = t + 4 * h
        return mass
"""


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def beam(write):
    """A study whose least mass is 8, at t = 4 and h = 1."""
    write("beam.py", BEAM)
    return {
        "disciplines": [
            {"name": name, "file": "beam.py"} for name in ("beam", "weight")
        ],
        "design_space": {
            "t": {"lower_bound": 3, "upper_bound": 6},
            "h": {"lower_bound": 0.7, "upper_bound": 1.6},
        },
        "samples": {"doe": {"name": "LHS", "settings": {"n_samples": 40}}},
        "surrogates": [
            {
                "name": "PolynomialRegressor",
                "discipline": "beam",
                "settings": {"degree": 2},
            }
        ],
        "scenario": {
            "objective_name": "mass",
            "constraints": [
                {"output_name": "stress", "constraint_type": "ineq", "value": 1},
                {
                    "output_name": "stress",
                    "constraint_type": "ineq",
                    "value": 0.2,
                    "positive": True,
                },
            ],
        },
    }


@pytest.mark.parametrize("formulation", ["MDF", "IDF"])
def test_surrogates_and_true_disciplines_find_the_sellar_optimum(formulation):
    box = {
        "x_1": {"lower_bound": 0, "upper_bound": 1},
        "x_2": {"lower_bound": 0, "upper_bound": 1},
        "x_shared": {"lower_bound": [1.5, 0], "upper_bound": [3, 1]},
        "y_1": {"lower_bound": 1, "upper_bound": 3},
        "y_2": {"lower_bound": 2, "upper_bound": 6},
    }
    own_samples = {"doe": {"name": "LHS", "settings": {"n_samples": 60}}}
    study = {
        "disciplines": ["Sellar1", "Sellar2", "SellarSystem"],
        "design_space": box,
        "surrogates": [
            {"name": name, "discipline": discipline, "samples": own_samples} | settings
            for name, discipline, settings in [
                ("PolynomialRegressor", "Sellar1", {"settings": {"degree": 3}}),
                ("LinearRegressor", "Sellar2", {}),
            ]
        ],
        "scenario": {
            "formulation": formulation,
            "objective_name": "obj",
            "constraints": [
                {"output_name": name, "constraint_type": "ineq"}
                for name in ("c_1", "c_2")
            ],
        },
    }
    scenario = run_study(study).summary["scenario"]
    assert scenario["status"] == "verified"
    assert scenario["objective"] == pytest.approx(SELLAR_OPTIMUM, rel=1e-3)
    true, predicted = scenario["true"], scenario["predicted"]
    assert true["gap"] == predicted["objective"] - true["objective"] != 0


@pytest.mark.parametrize("optimizer", ["SLSQP", "COBYQA"])
def test_the_optimum_is_evaluated_on_the_true_disciplines(beam, optimizer):
    beam["scenario"] |= {"optimizer": optimizer, "refinement": {"max_simulations": 4}}
    results = run_study(beam)
    scenario = results.summary["scenario"]
    (t,), (h,) = scenario["design"]["t"], scenario["design"]["h"]
    assert scenario["objective"] == pytest.approx(8, rel=0.002)
    assert scenario["objective"] == scenario["true"]["objective"] == t + 4 * h
    assert scenario["true"]["constraints"]["stress"] == pytest.approx([4 / (t * h)])
    assert scenario["true"]["largest_violation"] == pytest.approx(max(4 / t / h - 1, 0))

    assert scenario["completed"]
    history = pd.read_csv(results.folder / "history.csv").dropna()
    assert len(history) > 2
    np.testing.assert_allclose(history.objective, history.t + 4 * history.h)
    model = from_pickle(results.folder / "surrogate_beam.pkl")
    design = scenario["surrogate_optimum"]["design"]
    stress = model.predict({name: np.array(v) for name, v in design.items()})["stress"]
    assert stress == pytest.approx([1], abs=1e-3)


def test_the_validation_error_is_that_of_held_out_samples(beam):
    # An interpolant has no error at its own samples.
    beam["surrogates"] = [{"name": "RBFRegressor", "discipline": "beam"}]
    del beam["scenario"]
    results = run_study(beam)
    table = pd.read_csv(results.folder / "validation_beam.csv")
    samples = pd.read_csv(results.folder / "samples.csv")
    assert sorted(table.row) == list(range(1, 41))
    np.testing.assert_array_equal(table.stress, samples.stress[table.row - 1])
    error = np.sqrt(np.mean((table.stress - table.predicted_stress) ** 2))
    errors = results.summary["surrogates"][0]["validation"]["errors"]
    assert errors == {"stress": pytest.approx(error / np.std(table.stress))}
    assert 1e-4 < errors["stress"] < 0.2


def test_a_table_gives_a_surrogate_to_maximise_without_any_discipline(write):
    x = np.linspace(0, 1, 60)
    y = 5 - (x - 0.3) ** 2
    y[[10, 40]] = np.nan, 50
    pd.DataFrame({"x": x, "y": y}).to_csv("table.csv", index=False)
    results = run_study(
        {
            "samples": {"table": "table.csv"},
            "surrogates": [{"settings": {"output_names": ["y"], "n_clusters": 1}}],
            "design_space": {"x": {"lower_bound": 0, "upper_bound": 1}},
            "scenario": {"objective_name": "y", "maximize_objective": True},
        }
    )
    scenario = results.summary["scenario"]
    assert scenario["design"]["x"] == pytest.approx([0.3], abs=1e-3)
    assert scenario["objective"] == pytest.approx(5, abs=1e-4)
    assert scenario["status"] == "unverified"
    assert scenario["true"] is None
    assert results.summary["surrogates"][0]["rejected_rows"] == [41]
    assert "Rejected samples" in (results.folder / "report.html").read_text()


def test_a_surrogate_may_not_silently_ignore_a_design_variable(beam):
    beam["samples"]["design_space"] = {"t": beam["design_space"]["t"]}
    with pytest.raises(StudyError, match="would ignore 'h'"):
        load_study(beam)


@pytest.mark.parametrize(
    ("surrogate", "n_samples", "message"),
    [
        ({"name": "LinearRegressor"}, 4, "needs 5 samples"),
        ({"name": "MOERegressor"}, 5, "cannot learn from the 4 samples"),
    ],
)
def test_checking_refuses_too_few_samples_for_the_regressor(
    beam, surrogate, n_samples, message
):
    beam["surrogates"] = [surrogate | {"discipline": "beam"}]
    beam["samples"]["doe"]["settings"]["n_samples"] = n_samples
    with pytest.raises(StudyError, match=message):
        load_study(beam)


@pytest.mark.filterwarnings("ignore:Orthogonal matching pursuit")
@pytest.mark.parametrize("name", ["FCERegressor", "PCERegressor"])
def test_a_chaos_expansion_can_stand_in_for_a_discipline(beam, name):
    pytest.importorskip("openturns")
    beam["surrogates"] = [
        {"name": name, "discipline": "beam", "settings": {"degree": 4}}
    ]
    results = run_study(beam)
    assert results.summary["scenario"]["true"]["objective"] == pytest.approx(8, 0.03)
    model = from_pickle(results.folder / "surrogate_beam.pkl")
    stress = model.predict({"t": np.array([4.0]), "h": np.array([1.0])})["stress"]
    assert stress == pytest.approx([1], abs=0.03)

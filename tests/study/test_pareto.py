import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gemseo_clustering.study import StudyError, load_study, run_study

MODELS = """
    import numpy as np

    def pieces(a=0.5, b=0.5):
        g = 1 + 9 * b
        f1 = 1e6 * a
        f2 = 1e-4 * (g - np.sqrt(a * g) - a * np.sin(10 * np.pi * a))
        return f1, f2

    def bowls(a=0.5, b=0.5):
        with open("calls.log", "a") as log:
            print(float(a), float(b), file=log)
        f1 = a**2 + b**2
        f2 = (a - 1) ** 2 + (b - 1) ** 2
        return f1, f2

    def fragile(a=0.5, b=0.5):
        if a + b > 1.4:
            raise RuntimeError("no mesh")
        f1, f2 = bowls(a, b)
        return f1, f2

    def vector(a=0.5, b=0.5):
        f = np.array(bowls(a, b))
        return f

    def sphere(a=0.5, b=0.5, c=0.5):
        p, q = a * np.pi / 2, b * np.pi / 2
        f = np.array([np.cos(p) * np.cos(q), np.cos(p) * np.sin(q), np.sin(p)])
        f *= 1 + (c - 0.3) ** 2
        return f

    def agreeing(a=0.5, b=0.5):
        f1 = (a - 0.3) ** 2 + (b - 0.6) ** 2
        f2 = 5 * f1 + 1
        return f1, f2
"""

ZDT3_PIECES = np.array(
    [
        [0, 0.0830],
        [0.1822, 0.2578],
        [0.4093, 0.4539],
        [0.6184, 0.6525],
        [0.8233, 0.8518],
    ]
)
"""The ranges of the first variable on the front of Zitzler, Deb and Thiele (2000)."""


@pytest.fixture
def trade(write, tmp_path, monkeypatch):
    """Return a study of one of the models, with a surrogate if it has samples."""
    monkeypatch.chdir(tmp_path)
    write("models.py", MODELS)

    def trade(name, n_samples=0, variables="ab", **scenario):
        study = {
            "disciplines": [{"name": name, "file": "models.py"}],
            "design_space": {
                v: {"lower_bound": 0, "upper_bound": 1} for v in variables
            },
            "scenario": {"objective_name": ["f1", "f2"]} | scenario,
        }
        if n_samples:
            doe = {"name": "LHS", "settings": {"n_samples": n_samples}}
            study |= {"samples": {"doe": doe}, "surrogates": [{"discipline": name}]}
        return study

    return trade


def mnbi(n_points, **settings):
    return {"name": "MNBI", "settings": {"n_sub_optim": n_points} | settings}


def run(study):
    results = run_study(study)
    table = pd.read_csv(results.folder / "pareto.csv", float_precision="round_trip")
    return table, results.summary["scenario"]


def test_every_piece_of_a_front_is_found_whatever_the_units(trade):
    front, scenario = run(trade("pieces", objective_name=["f2", "f1"]))
    lower, upper = ZDT3_PIECES.T
    a = front.a.to_numpy()[:, None]
    is_in = (a > lower - 2e-3) & (a < upper + 2e-3)
    assert is_in.any(axis=1).all()
    assert is_in.sum(axis=0).min() >= 3
    assert front.b.max() < 1e-4
    assert front.verified.all()
    assert scenario["status"] == "verified"

    # No piece is cut in two.
    assert front.groupby(is_in.argmax(axis=1)).cluster.nunique().max() == 1
    for family in scenario["front"]["families"]:
        row = front.iloc[family["representative"]["row"] - 1]
        assert row.representative
        assert row.cluster == family["cluster"]
        assert family["representative"]["objectives"] == {"f2": row.f2, "f1": row.f1}
        assert family["size"] == (front.cluster == row.cluster).sum()
        assert "b" not in family["rule"]["text"]


@pytest.mark.parametrize("optimizer", [mnbi(8), "L-BFGS-B"])
def test_a_vector_objective_gives_its_front(trade, optimizer):
    front, _ = run(trade("vector", objective_name="f", optimizer=optimizer))
    distances = np.sqrt(front[["f[0]", "f[1]"]] / 2)
    np.testing.assert_allclose(distances.sum(axis=1), 1, atol=1e-4)
    assert np.diff([0, *front.a, 1]).max() < 0.2


def test_three_objectives_cover_their_front(trade):
    front, _ = run(trade("sphere", variables="abc", objective_name="f"))
    points = front.filter(like="f[").to_numpy()
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), 1, atol=1e-3)
    probes = abs(np.random.default_rng(0).normal(size=(200, 3)))
    probes /= np.linalg.norm(probes, axis=1, keepdims=True)
    assert np.linalg.norm(probes[:, None] - points, axis=2).min(axis=1).max() < 0.3


def test_wide_bounds_hide_neither_the_front_nor_its_families(trade):
    study = trade("bowls", optimizer=mnbi(8))
    for variable in study["design_space"].values():
        variable |= {"lower_bound": -1000, "upper_bound": 1000}
    front, _ = run(study)
    assert [front.a.min(), front.a.max()] == pytest.approx([0, 1], abs=0.01)
    assert front.cluster.nunique() > 1


def test_mnbi_on_one_objective_gives_the_optimum(trade):
    study = trade("agreeing", objective_name="f2", optimizer="MNBI")
    assert run_study(study).summary["scenario"]["objective"] == pytest.approx(1)


def test_objectives_that_agree_give_one_design(trade):
    front, _ = run(trade("agreeing"))
    np.testing.assert_allclose(front[["a", "b"]], [[0.3, 0.6]], atol=1e-3)


def test_a_front_stops_where_the_simulations_fail(trade):
    front, _ = run(trade("fragile", optimizer=mnbi(8)))
    assert 1.35 < (front.a + front.b).max() <= 1.4
    np.testing.assert_allclose(
        np.sqrt(front.f1 / 2) + np.sqrt(front.f2 / 2), 1, atol=0.01
    )


def test_an_integer_variable_takes_each_of_its_values(trade):
    study = trade("bowls", optimizer=mnbi(6))
    study["design_space"]["a"]["type"] = "integer"
    assert {*run(study)[0].a} == {0, 1}


def test_objectives_of_several_disciplines_work_under_idf(trade):
    bounds = {"x_1": (0, 10), "x_2": (0, 10), "y_1": (1, 10), "y_2": (1, 24)}
    space = {n: {"lower_bound": a, "upper_bound": b} for n, (a, b) in bounds.items()}
    study = {
        "disciplines": ["Sellar1", "Sellar2", "SellarSystem"],
        "design_space": space,
        "scenario": {
            "formulation": "IDF",
            "objective_name": ["obj", "y_2"],
            "maximize_objective": [False, True],
            "optimizer": mnbi(4),
        },
    }
    front, _ = run(study)
    assert len(front) >= 4
    assert front.verified.all()
    assert front.obj.is_monotonic_increasing
    assert front.y_2.is_monotonic_increasing


@pytest.mark.parametrize(
    ("budget", "status"), [(0, "unverified"), (1, "unverified"), (20, "verified")]
)
def test_only_simulated_points_are_verified(trade, budget, status):
    study = trade(
        "bowls", 12, optimizer=mnbi(9), refinement={"max_simulations": budget}
    )
    study["surrogates"][0]["name"] = "RBFRegressor"
    front, scenario = run(study)
    calls = np.loadtxt("calls.log").tolist()
    assert len(calls) == 12 + scenario["refinement"]["n_simulations"] <= 12 + budget
    assert front.verified.tolist() == [[*x] in calls for x in front[["a", "b"]].values]
    assert np.isclose(front.f1, front.a**2 + front.b**2, 0, 1e-12).tolist() == [
        *front.verified
    ]
    assert scenario["front"]["n_verified"] == front.verified.sum()
    assert scenario["status"] == status
    assert front.verified[front.representative].all() == (status == "verified")
    assert front.f1.is_monotonic_increasing
    assert front.f2.is_monotonic_decreasing


def test_a_front_from_a_table_is_called_predicted(trade, command, write):
    a, b = np.random.default_rng(0).random((2, 30))
    table = {"a": a, "b": b, "f1": a**2 + b**2, "f2": (a - 1) ** 2 + (b - 1) ** 2}
    pd.DataFrame(table).to_csv("runs.csv", index=False)
    text = """
        design_space:
          a: {lower_bound: 0, upper_bound: 1}
          b: {lower_bound: 0, upper_bound: 1}
        samples: {table: runs.csv}
        surrogates:
          - name: PolynomialRegressor
            settings: {degree: 2, input_names: [a, b], output_names: [f1, f2]}
        scenario:
          objective_name: [f1, f2]
          optimizer: {name: MNBI, settings: {n_sub_optim: 6}}
    """
    status, printed = command("run", write("study.yaml", text))
    assert status == 0
    assert "predicted but never simulated" in printed
    assert "erified" not in printed


@pytest.mark.parametrize("n_samples", [0, 10])
def test_a_study_with_no_feasible_design_has_no_front(trade, n_samples):
    constraint = {"output_name": "f1", "constraint_type": "ineq", "value": -1}
    results = run_study(trade("bowls", n_samples, constraints=[constraint]))
    assert results.summary["scenario"]["status"] == "infeasible"
    assert "pareto.csv" not in results.summary["files"]


def test_a_study_whose_simulations_all_fail_says_why(trade):
    study = trade("fragile")
    for variable in study["design_space"].values():
        variable["lower_bound"] = 0.8
    scenario = run_study(study).summary["scenario"]
    assert scenario["status"] == "failed"
    assert "no mesh" in scenario["error"]


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"objective_name": ["f1", "f3"]}, r"objective_name\[1\]: Unknown output"),
        ({"objective_name": ["f1", "f1"]}, r"objective_name\[1\]: .*twice"),
        ({"objective_name": []}, "objective_name: .*at least 1"),
        ({"maximize_objective": [True]}, "maximize_objective: .*one for each"),
        ({"optimizer": "L-BFGS-B"}, "optimizer: L-BFGS-B cannot"),
        ({"optimizer": mnbi(2)}, "n_sub_optim: .*more points"),
        ({"optimizer": mnbi(9, sub_optim_algo="SLSQ")}, "sub_optim_algo: .*SLSQP"),
        ({"optimizer": mnbi(9, sub_optim_algo="TNC")}, "sub_optim_algo: TNC cannot"),
        ({"optimizer": mnbi(9, doe_algo="Haltn")}, "doe_algo: .*Halton"),
        (
            {"optimizer": mnbi(9, sub_optim_algo_settings={"maxiter": 3})},
            "sub_optim_algo_settings.maxiter",
        ),
    ],
)
def test_the_check_refuses_what_would_fail(trade, scenario, message):
    with pytest.raises(StudyError, match=message):
        load_study(trade("bowls", **scenario))


def test_the_beam_study_grows_the_height_and_then_the_width(tmp_path):
    for path in (Path(__file__).parents[2] / "doc/examples/studies").glob("beam.*"):
        shutil.copy(path, tmp_path)
    front, scenario = run(tmp_path / "beam.yaml")
    assert scenario["status"] == "verified"
    assert (
        np.isclose(front.width, 0.02, 1e-2) | np.isclose(front.height, 0.2, 1e-2)
    ).all()
    stiffness = 210e9 * front.width * front.height**3 / 32
    np.testing.assert_allclose(front.stiffness, stiffness, rtol=0.03)
    assert front.mass.max() == pytest.approx(15_700 * 0.06 * 0.2)
    assert (front.stress[front.verified] <= 2.000002e8).all()
    assert (
        "A design from each family"
        in (tmp_path / "beam_results/report.html").read_text()
    )

"""Scenarios on surrogates, whose results must hold on the true disciplines."""

import json

import numpy as np
import pandas as pd
import pytest
from gemseo import from_pickle

from gemseo_clustering.study import StudyError, load_study, run_study
from gemseo_clustering.study.optimization.failures import separate
from gemseo_clustering.study.simulation.simulator import Simulator

SOLVER = """
    import numpy as np

    def solver(x, y):
        print(x, y, file=open("calls.log", "a"))
        f = (x - 0.7) ** 2 + 2 * (y - 0.4) ** 2 + 1
        g = np.exp(3 * (x + y - 0.8)) - 1
        {}
        return f, g
"""
OPTIMUM = 1.06
"""The least f where g <= 0, at (0.5, 0.3)."""


@pytest.fixture
def bowl(write, tmp_path, monkeypatch, no_report):
    """Return a study of the solver with one more statement, from 12 samples."""
    monkeypatch.chdir(tmp_path)

    def bowl(statement="pass", budget=10, **sections):
        write("solver.py", SOLVER.format(statement))
        return {
            "disciplines": [{"name": "solver", "file": "solver.py"}],
            "design_space": {n: {"lower_bound": 0, "upper_bound": 1} for n in "xy"},
            "samples": {"doe": {"name": "LHS", "settings": {"n_samples": 12}}},
            "surrogates": [{"discipline": "solver"}],
            "scenario": {
                "objective_name": "f",
                "constraints": [{"output_name": "g", "constraint_type": "ineq"}],
                "refinement": {"max_simulations": budget},
            },
        } | sections

    return bowl


def solve(study, **options):
    """Return the summary of a scenario, with the points that the solver was given."""
    with open("calls.log", "w+") as log:  # noqa: PTH123
        results = run_study(study, **options)
        calls = [tuple(map(float, line.split())) for line in log]
    return results.summary["scenario"] | {"calls": calls, "folder": results.folder}


def write_table(name, points):
    x, y = np.transpose(points)
    f, g = (x - 0.7) ** 2 + 2 * (y - 0.4) ** 2 + 1, np.exp(3 * (x + y - 0.8)) - 1
    table = pd.DataFrame({"x": x, "y": y, "f": f, "g": g})
    table.to_csv(name, index=False)
    return table


def list_designs(result):
    return [
        tuple(np.ravel([*r["design"].values()]))
        for r in result["refinement"]["history"]
    ]


def test_the_result_is_a_simulated_design_and_the_history_is_true(bowl):
    result = solve(bowl(budget=30))
    (x,), (y,) = result["design"].values()
    assert (result["status"], result["warnings"]) == ("verified", [])
    assert result["refinement"]["converged"]
    assert result["objective"] == (x - 0.7) ** 2 + 2 * (y - 0.4) ** 2 + 1
    assert result["objective"] == pytest.approx(OPTIMUM, rel=1e-3)
    assert result["calls"][12:] == list_designs(result)
    assert (x, y) in result["calls"]

    table = pd.read_csv(result["folder"] / "refinement.csv")
    np.testing.assert_allclose(
        table.g, np.exp(3 * (table.x + table.y - 0.8)) - 1, atol=1e-12
    )
    assert table.f[table.g <= 1e-4].min() == pytest.approx(result["objective"])
    refined = from_pickle(result["folder"] / "refined_solver.pkl")
    assert len(refined.learning_set) == len(result["calls"])


def test_an_optimum_on_the_edge_of_the_failures_is_approached(bowl):
    result = solve(bowl("assert x < 0.4", budget=20))
    assert result["refinement"]["n_failed"] > 0
    assert result["objective"] == pytest.approx(1.09, rel=0.01)


def test_an_optimum_at_the_top_of_a_cliff_is_approached(bowl):
    result = solve(bowl("f += 0.8 * (x > 0.4)", budget=12))
    assert result["objective"] == pytest.approx(1.09, rel=0.01)


def test_steps_keep_inside_a_constraint_that_the_surrogate_flatters(bowl):
    # A plane is under this convex constraint, so its optimum is always infeasible.
    surrogates = [{"name": "LinearRegressor", "discipline": "solver"}]
    study = bowl(
        "f = 9 - x - y; g = 50 * (x**2 + y**2 - 0.5)", 8, surrogates=surrogates
    )
    steps = [r for r in solve(study)["refinement"]["history"] if r["kind"] == "local"]
    assert sum(step["true"]["feasible"] for step in steps) >= 2


def test_a_cheap_plateau_of_violation_does_not_hold_the_search(bowl):
    result = solve(bowl("f -= 6 * max(x - 0.85, 0); g = min(g, 0.01)", budget=12))
    assert result["objective"] == pytest.approx(OPTIMUM, rel=0.01)


@pytest.mark.parametrize("failure", ["raise OSError('no licence')", "f = np.nan"])
def test_a_doe_in_which_everything_fails_gives_no_design(bowl, write, command, failure):
    status, printed = command("run", write("study.json", json.dumps(bowl(failure))))
    assert status == 3
    assert "No valid design: 12 of the 12 samples failed" in printed
    assert len(pd.read_csv("study_results/failures.csv")) == 12


def test_too_few_successes_for_a_surrogate_give_the_best_of_them(bowl):
    result = solve(bowl("assert x < 0.25"))
    samples = pd.read_csv(result["folder"] / "samples.csv")
    assert result["objective"] == pytest.approx(samples.f[samples.g <= 0].min())
    assert result["warnings"][0].startswith("9 of the 12 samples failed")


def test_a_table_carries_a_study_whose_doe_fails(bowl):
    write_table("runs.csv", np.random.default_rng(0).random((15, 2)))
    doe = {"name": "CustomDOE", "settings": {"samples": [[1, 0], [1, 1]]}}
    study = bowl("assert x < 1", budget=3, samples={"table": "runs.csv", "doe": doe})
    assert solve(study)["objective"] == pytest.approx(OPTIMUM, rel=0.01)


def test_a_marker_of_failure_is_no_optimum(bowl):
    study = bowl("if x > 0.62: f = g = -999.0", budget=4)
    study["samples"]["doe"]["settings"]["n_samples"] = 25
    assert solve(study)["objective"] == pytest.approx(OPTIMUM, rel=0.01)


def test_a_sample_in_a_narrow_well_is_not_lost(bowl):
    points = [[0.1, 0.1], *np.random.default_rng(0).random((24, 2)).tolist()]
    samples = {"doe": {"name": "CustomDOE", "settings": {"samples": points}}}
    result = solve(bowl("f -= 50 * (x == y == 0.1)", budget=2, samples=samples))
    assert result["design"] == {"x": [0.1], "y": [0.1]}
    assert "outlier" in result["warnings"][-1]


def test_no_budget_gives_the_best_sample_and_simulates_nothing_more(bowl):
    result = solve(bowl(budget=0))
    samples = pd.read_csv(result["folder"] / "samples.csv")
    assert len(result["calls"]) == 12
    assert result["objective"] == pytest.approx(samples.f[samples.g <= 0].min())
    assert result["surrogate_optimum"]["objective"] < result["objective"]


def test_a_problem_with_no_feasible_design_gives_the_least_violation(bowl):
    result = solve(bowl("g += 1.5", budget=4))
    assert result["status"] == "infeasible"
    assert result["constraints"][0]["violation"] == pytest.approx(
        np.exp(-2.4) + 0.5, 0.01
    )


@pytest.mark.parametrize("name", ["Linear", "TPS", "GaussianProcess"])
def test_any_regressor_is_refined(bowl, name):
    surrogates = [{"name": f"{name}Regressor", "discipline": "solver"}]
    result = solve(bowl(budget=15, surrogates=surrogates))
    assert result["status"] == "verified"
    assert result["objective"] == pytest.approx(OPTIMUM, rel=0.01)
    kinds = {row["kind"] for row in result["refinement"]["history"]}
    assert ("exploration" in kinds) == (name == "GaussianProcess")


def test_a_forest_is_refined(bowl):
    forest = {"name": "RandomForestRegressor", "settings": {"n_estimators": 5}}
    result = solve(bowl(surrogates=[forest | {"discipline": "solver"}]))
    assert result["status"] == "verified"
    assert result["objective"] == pytest.approx(OPTIMUM, rel=0.01)


@pytest.mark.parametrize(
    ("name", "error"), [("TPSRegressor", 0.01), ("RandomForestRegressor", 0.1)]
)
def test_a_regressor_without_true_derivatives_finds_its_own_optimum(bowl, name, error):
    study = bowl(disciplines=[], samples={"table": "runs.csv"})
    study["surrogates"] = [{"name": name, "settings": {"output_names": ["f"]}}]
    study["design_space"]["x"]["value"] = 0.1
    study["scenario"] = {"objective_name": "f"}
    table = write_table("runs.csv", np.random.default_rng(0).random((150, 2)))
    table.drop(columns="g").to_csv("runs.csv", index=False)
    result = solve(study)
    assert (result["status"], result["true"]) == ("unverified", None)
    design = result["surrogate_optimum"]["design"]
    assert design["x"] + design["y"] == pytest.approx([0.7, 0.4], abs=error)
    assert result["objective"] <= table.f.min()


def test_without_a_discipline_the_failures_are_avoided_and_extrapolation_is_said(bowl):
    table = write_table(
        "runs.csv", np.random.default_rng(0).random((80, 2)) * [1, 0.25]
    )
    table.loc[table.x > 0.6, ["f", "g"]] = np.nan
    table.to_csv("runs.csv", index=False)
    surrogates = [{"settings": {"output_names": ["f", "g"]}}]
    study = bowl(disciplines=[], samples={"table": "runs.csv"}, surrogates=surrogates)
    result = solve(study | {"scenario": {"objective_name": "f"}})
    assert result["design"]["x"][0] < 0.65
    assert result["warnings"][0].startswith("y = ")
    assert "outside the range" in result["warnings"][0]


def test_an_integer_variable_is_only_simulated_at_whole_values(bowl):
    study = bowl("f += (x - 6.3) ** 2 - (x - 0.7) ** 2; g = 0.6 - y", budget=12)
    study["design_space"]["x"] = {
        "type": "integer",
        "lower_bound": 1,
        "upper_bound": 20,
    }
    result = solve(study)
    assert result["design"] == {"x": [6], "y": [pytest.approx(0.6, abs=1e-3)]}
    assert all(x == int(x) for x, _ in result["calls"])


def test_surrogates_share_the_outputs_of_a_discipline(bowl):
    surrogates = [
        {"name": name, "discipline": "solver", "settings": {"output_names": [output]}}
        for name, output in [("RBFRegressor", "f"), ("FuzzyMOERegressor", "g")]
    ]
    result = solve(bowl(surrogates=surrogates))
    assert result["objective"] == pytest.approx(OPTIMUM, rel=1e-3)
    assert len(result["calls"]) == 12 + result["refinement"]["n_simulations"]

    surrogates[0]["settings"]["output_names"] = ["f", "g"]
    with pytest.raises(StudyError, match="also gives 'g'"):
        load_study(bowl(surrogates=surrogates))


def test_a_surrogate_for_some_outputs_leaves_the_others_to_the_discipline(bowl):
    surrogates = [{"discipline": "solver", "settings": {"output_names": ["g"]}}]
    result = solve(bowl(budget=5, surrogates=surrogates))
    assert result["objective"] == pytest.approx(OPTIMUM, rel=1e-3)
    assert result["true"]["gap"] == 0
    assert result["n_discipline_runs"]["solver"] > 0


def test_tables_and_a_doe_are_pooled(bowl):
    generator = np.random.default_rng(0)
    write_table("a.csv", generator.random((5, 2)))
    second = write_table("b.csv", generator.random((4, 2)))
    second.assign(cost=1.5).iloc[:, ::-1].to_csv("b.csv", index=False, sep=";")
    doe = {"name": "LHS", "settings": {"n_samples": 3}}
    result = solve(bowl(budget=6, samples={"table": ["a.csv", "b.csv"], "doe": doe}))
    samples = pd.read_csv(result["folder"] / "samples.csv")
    assert samples.source.tolist() == ["a.csv"] * 5 + ["b.csv"] * 4 + ["DOE"] * 3
    np.testing.assert_allclose(samples.f[5:9], second.f)
    assert result["objective"] == pytest.approx(OPTIMUM, rel=1e-3)

    second.drop(columns="g").to_csv("b.csv", index=False)
    with pytest.raises(StudyError, match=r"b\.csv has no variable 'g'"):
        load_study(bowl(samples={"table": ["a.csv", "b.csv"]}))


def test_a_row_of_a_table_is_simulated_before_it_is_believed(bowl):
    table = write_table("old.csv", np.random.default_rng(0).random((15, 2)))
    table.assign(f=table.f - 0.5).to_csv("old.csv", index=False)
    result = solve(bowl(budget=3, samples={"table": "old.csv"}))
    assert result["objective"] >= OPTIMUM - 1e-4


def test_a_larger_budget_goes_on_where_the_last_run_stopped(bowl):
    statement = "f += abs(x - y)"
    first, second = (solve(bowl(statement, budget)) for budget in (3, 6))
    assert "budget" in first["warnings"][0]
    assert second["refinement"]["n_reused"] == 3
    # Two stored points are simulated again, to check that they still hold.
    assert second["calls"][2:] == list_designs(second)[3:]
    whole = solve(bowl(statement, 6), fresh=True)
    np.testing.assert_allclose(list_designs(second), list_designs(whole), atol=1e-6)


def test_a_killed_refinement_loses_no_simulation(bowl, tmp_path):
    interrupt = "signal.default_int_handler(2, None)"
    stop = f"len(open('calls.log').readlines()) == 16 and {interrupt}"
    study = bowl(f"import signal; f += abs(x - y); {stop}", budget=5)
    with pytest.raises(KeyboardInterrupt):
        solve(study)
    (proposals,) = tmp_path.glob("gemseo_samples/refinement_*")
    proposals.write_text(proposals.read_text() + '[[["local", [0.2')
    result = solve(study)
    assert result["refinement"]["n_reused"] == 3
    assert len(result["calls"]) == 2 + 2
    assert len([*map(json.loads, proposals.read_text().splitlines())]) == 5


def test_several_designs_are_simulated_at_once(bowl, monkeypatch):
    sizes, simulate = [], Simulator.simulate

    def count(self, system, points, **options):
        sizes.append(len(points))
        return simulate(self, system, points, **options)

    monkeypatch.setattr(Simulator, "simulate", count)
    result = solve(bowl("f += abs(x - y)", budget=7, simulations={"n_processes": 4}))
    assert sizes == [12, 4, 3]
    assert len({*result["calls"]}) == 19


def test_the_border_of_the_failures_passes_through_a_narrow_gap():
    points = np.random.default_rng(0).random((40, 3))
    points = np.vstack([points, [0.4999, 0.5, 0.5], [0.5001, 0.5, 0.5]])
    failed = points[:, 0] > 0.5
    assert ((separate(points, failed)(points) > 0) == failed).all()

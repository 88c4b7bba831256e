"""Scenarios on true disciplines, which must not stop at a false optimum."""

import numpy as np
import pandas as pd
import pytest

from gemseo_clustering.study import run_study
from gemseo_clustering.study.simulation.differences import FiniteDifferences

BOWL = "(x - 0.7) ** 2 + 2 * (y - 0.4) ** 2 + 1"
"""Its least value under x + y <= 0.8 is 1.06, at (0.5, 0.3)."""

AT_MOST = {"output_name": "g", "constraint_type": "ineq"}


@pytest.fixture
def solve(write, tmp_path, monkeypatch, no_report):
    """Optimise a function of x and y, given the statements that compute f and g."""
    monkeypatch.chdir(tmp_path)

    def solve(*statements, space=(), sections=(), **scenario):
        lines = ["def solver(x, y):", "g = -1.0", *statements, "return f, g"]
        write("solver.py", "import numpy as np\n" + "\n    ".join(lines))
        unit = {"lower_bound": 0, "upper_bound": 1, "value": 0.1}
        study = {
            "disciplines": [{"name": "solver", "file": "solver.py"}],
            "design_space": {"x": unit, "y": unit} | dict(space),
            "scenario": {"objective_name": "f", "constraints": [AT_MOST]} | scenario,
        }
        results = run_study(study | dict(sections))
        scenario = results.summary["scenario"]
        design = np.ravel([*(scenario["design"] or {}).values()])
        return scenario | {"point": design, "folder": results.folder}

    return solve


@pytest.mark.parametrize("method", ["user", "finite_differences"])
@pytest.mark.parametrize("unit", [1e-12, 1e-5, 3e8])
def test_the_units_of_the_outputs_change_nothing(solve, unit, method):
    statements = f"f = {unit} * ({BOWL})", f"g = {unit} * ((x + y) ** 2 - 0.64)"
    result = solve(*statements, differentiation_method=method)
    assert result["status"] == "verified"
    assert result["point"] == pytest.approx([0.5, 0.3], abs=1e-3)
    assert result["constraints"][0]["active"]


@pytest.mark.parametrize(
    "bounds", [{"lower_bound": 0, "upper_bound": 4e11}, {"lower_bound": 0}]
)
def test_a_huge_variable_moves(solve, bounds):
    space = {"x": bounds | {"value": 1e11}}
    result = solve("x /= 4e11", f"f = {BOWL}", "g = x + y - 0.8", space=space)
    assert result["point"] == pytest.approx([2e11, 0.3], rel=1e-3)


@pytest.mark.parametrize("method", ["user", "finite_differences"])
@pytest.mark.parametrize(
    "rounding",
    [
        "f, g = float(f'{f:.5e}'), float(f'{g:.5e}')",
        "f = round(f, 4) / 3",
        "f = float(np.float32(f))",
        "f += 1e-6 * np.sin(1e9 * x + 3e9 * y)",
    ],
)
def test_a_solver_with_few_digits_has_a_gradient(solve, rounding, method):
    statements = f"f = {BOWL}", "g = x + y - 0.8", rounding
    result = solve(*statements, differentiation_method=method)
    assert result["point"] == pytest.approx([0.5, 0.3], abs=0.01)
    assert result["n_iterations"] < 150


def test_the_user_can_set_the_difference_step(solve, tmp_path):
    statements = f"f = {BOWL}", "print(x, file=open('x.log', 'a'))"
    space = {"x": {"lower_bound": 0, "upper_bound": 5, "value": 1}}
    solve(*statements, space=space, differentiation_step=0.02)
    assert np.loadtxt(tmp_path / "x.log")[:2] == pytest.approx([1, 1.1])


def test_differences_stay_within_the_bounds_and_avoid_failures():
    def function(points):
        assert ((points >= 0) & (points <= 1)).all()
        return np.where(points[:, 1:2] > 0.5, np.nan, points @ [[2.0], [3.0], [4.0]])

    point, bounds = np.array([1, 0.5, 0]), (np.zeros(3), np.ones(3))
    jacobian = FiniteDifferences().differentiate(function, point, [3.5], bounds)
    assert jacobian[0] == pytest.approx([2, 3, 4], rel=1e-5)


@pytest.mark.parametrize("optimizer", ["SLSQP", "COBYQA"])
@pytest.mark.parametrize("failure", ["f = np.nan", "raise OSError", "exit(1)"])
def test_the_optimiser_backs_off_from_a_failure(solve, failure, optimizer):
    statements = f"f = {BOWL}", f"if x > 0.75 or y > 0.5: {failure}"
    result = solve(*statements, optimizer=optimizer)
    assert result["n_failed"] > 0
    assert result["point"] == pytest.approx([0.7, 0.4], abs=1e-3)


def test_the_optimiser_follows_the_edge_of_the_failures(solve):
    result = solve(f"f = {BOWL}", "assert x + y < 0.8, 'bad mesh'")
    assert result["objective"] == pytest.approx(1.06, rel=0.01)
    assert "bad mesh" in result["warnings"][0]


def test_a_start_that_fails_is_left(solve):
    result = solve(f"f = {BOWL}", "assert x > 0.2")
    assert result["point"] == pytest.approx([0.7, 0.4], abs=1e-3)


def test_a_start_at_the_optimum_stays_feasible(solve):
    space = {
        name: {"lower_bound": 0, "upper_bound": 1, "value": value}
        for name, value in {"x": 0.5 + 1e-9, "y": 0.3}.items()
    }
    result = solve(f"f = {BOWL}", "g = x + y - 0.8", space=space)
    assert result["status"] == "verified"
    assert result["point"] == pytest.approx([0.5, 0.3], abs=1e-4)


def test_an_equality_is_met(solve):
    constraints = [{"output_name": "g", "constraint_type": "eq", "value": 1.4}]
    result = solve(f"f = {BOWL}", "g = x + y", constraints=constraints)
    assert result["point"] == pytest.approx([0.9, 0.5], abs=1e-4)


@pytest.mark.parametrize("optimizer", ["SLSQP", "DIFFERENTIAL_EVOLUTION"])
def test_an_integer_is_optimised_and_never_given_a_fraction(solve, optimizer):
    space = {"x": {"type": "integer", "lower_bound": 1, "upper_bound": 40, "value": 3}}
    statements = "assert x == int(x)", "f = (x - 27.3) ** 2 / 50 + (y - x / 90) ** 2"
    result = solve(*statements, space=space, optimizer=optimizer)
    assert result["point"] == pytest.approx([27, 0.3], abs=0.02)
    assert result["n_failed"] == 0


def test_the_result_is_never_worse_than_a_sample(solve):
    doe = {"name": "CustomDOE", "settings": {"samples": [[0.2, 0.2], [0.9, 0.905]]}}
    well = "f -= 5 * np.exp(-((x - 0.9) ** 2 + (y - 0.9) ** 2) / 1e-3)"
    result = solve(f"f = {BOWL}", well, sections={"samples": {"doe": doe}})
    samples = pd.read_csv(result["folder"] / "samples.csv")
    assert result["objective"] < samples.f.min() < 0


@pytest.mark.parametrize(
    ("statement", "status", "words"),
    [
        ("g = 2.5 - x - y", "infeasible", "violates g <= 0 by 0.5."),
        ("g = 1e-6 * (2.5 - x - y)", "infeasible", "violates g <= 0 by 5e-07."),
        ("raise OSError('no licence')", "failed", "OSError: no licence"),
        ("f = np.nan", "failed", "f is not finite"),
    ],
)
def test_no_valid_design_is_said_first_and_exits_with_3(
    write, command, tmp_path, statement, status, words
):
    lines = ["def solver(x, y):", f"f, g = {BOWL}, 0", statement, "return f, g"]
    write("solver.py", "import numpy as np\n" + "\n    ".join(lines))
    study = """
        disciplines: [{name: solver, file: solver.py}]
        design_space:
          x: &unit {lower_bound: 0, upper_bound: 1}
          y: *unit
        scenario:
          objective_name: f
          constraints: [{output_name: g, constraint_type: ineq}]
    """
    code, printed = command("run", write("study.yaml", study))
    assert code == 3
    assert printed.startswith("No valid design")
    assert words in printed.splitlines()[0]
    summary = (tmp_path / "study_results/summary.json").read_text()
    assert f'"status": "{status}"' in summary
    assert "No valid design" in (tmp_path / "study_results/report.html").read_text()


@pytest.mark.parametrize("formulation", ["MDF", "IDF"])
def test_coupled_disciplines_reach_the_sellar_optimum(
    tmp_path, monkeypatch, formulation
):
    monkeypatch.chdir(tmp_path)
    constraints = [AT_MOST | {"output_name": name} for name in ("c_1", "c_2")]
    scenario = {"formulation": formulation, "objective_name": "obj"}
    study = {
        "disciplines": ["Sellar1", "Sellar2", "SellarSystem"],
        "design_space": "SellarDesignSpace",
        "scenario": scenario | {"constraints": constraints},
    }
    result = run_study(study).summary["scenario"]
    assert result["status"] == "verified"
    assert result["objective"] == pytest.approx(3.18339, rel=1e-4)


@pytest.mark.parametrize("has_surrogate", [False, True])
def test_a_descent_that_ends_infeasible_does_not_speak_for_the_result(
    solve, caplog, has_surrogate
):
    """No design is feasible for y < 3, where the search also descends."""
    sections = {
        "samples": {"doe": {"name": "Halton", "settings": {"n_samples": 14}}},
        "surrogates": [{"name": "LinearRegressor", "discipline": "solver"}],
    }
    result = solve(
        "f = x + 2 * y",
        "g = 3.5 - x - y",
        space={"y": {"lower_bound": 0, "upper_bound": 6, "type": "integer"}},
        sections=sections if has_surrogate else {},
    )
    assert result["point"] == pytest.approx([0.5, 3], abs=1e-4)
    assert "no feasible point" not in caplog.text

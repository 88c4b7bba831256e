import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from gemseo_clustering.study import StudyError, load_study, run_study

STUDIES = Path(__file__).parents[2] / "doc/examples/studies"

SOBIESKI_RANGE = 3963.71
"""From the same scenario in Python: GEMSEO 6.3.3, 140 iterations of NLOPT_COBYLA."""

MODELS = """
    def follower(z=0.5, x=0.5):
        with open("calls.log", "a") as log:
            print(float(z), float(x), file=log)
        regret = 1e9 * (x - z) ** 2
        load = 1e8 * x
        return regret, load

    def leader(z=0.5, x=0.5):
        cost = (z - 1) ** 2 + (x - 0.2) ** 2 + 1
        return cost
"""


@pytest.fixture
def game(write, tmp_path, monkeypatch):
    """The follower sets x = z, so the leader takes 0.6, where alone it would not."""
    monkeypatch.chdir(tmp_path)
    write("models.py", MODELS)
    return {
        "disciplines": [
            {"name": n, "file": "models.py"} for n in ("follower", "leader")
        ],
        "design_space": {
            name: {"lower_bound": 0, "upper_bound": 2, "value": 1} for name in "zx"
        },
        "scenario": {
            "objective_name": "cost",
            "sub_scenarios": [
                {
                    "disciplines": ["follower"],
                    "design_variables": ["x"],
                    "objective_name": "regret",
                }
            ],
        },
    }


def solve(study):
    scenario = run_study(study).summary["scenario"]
    assert scenario["status"] == "verified"
    return *scenario["design"]["z"], *scenario["design"]["x"]


def test_the_sobieski_study_is_as_good_as_the_scenario_in_python(tmp_path, caplog):
    path = shutil.copy(STUDIES / "sobieski_bilevel.yaml", tmp_path)
    scenario = run_study(path).summary["scenario"]
    assert scenario["status"] == "verified"
    assert scenario["objective"] == pytest.approx(SOBIESKI_RANGE, rel=1e-3)
    assert [c["output_name"] for c in scenario["constraints"]] == ["g_3", "g_2", "g_1"]
    assert scenario["design"].keys() == {"x_shared", "x_1", "x_2", "x_3"}
    assert "removed from the design space" not in caplog.text


def test_no_sample_beats_the_solution_of_both_levels(game):
    game["samples"] = {"doe": {"name": "LHS", "settings": {"n_samples": 30}}}
    assert solve(game) == pytest.approx((0.6, 0.6), abs=2e-3)


def test_a_refinement_that_is_stuck_does_not_claim_to_have_converged(game, write):
    # The leader's solver goes down for good once it has served the first simulation.
    breakdown = """cost = (z - 1) ** 2 + (x - 0.2) ** 2 + 1
        assert not os.path.exists("down")
        len(open("calls.log").readlines()) > 14 and os.mkdir("down")
        return cost"""
    write("models.py", "    import os" + MODELS[: MODELS.index("cost =")] + breakdown)
    doe = {"name": "LHS", "settings": {"n_samples": 14}}
    game["samples"] = {"disciplines": ["follower"], "doe": doe}
    game["surrogates"] = [{"discipline": "follower"}]
    scenario = run_study(game).summary["scenario"]
    assert scenario["status"] == "verified"
    assert not scenario["refinement"]["converged"]
    assert "the optimisation of the surrogates failed" in scenario["warnings"][-1]


def test_a_surrogate_stands_in_within_a_sub_scenario(game):
    doe = {"name": "LHS", "settings": {"n_samples": 15}}
    game["surrogates"] = [{"discipline": "follower", "samples": {"doe": doe}}]
    game["scenario"]["refinement"] = {"max_simulations": 5}
    z, x = solve(game)
    assert (z, x) == pytest.approx((0.6, 0.6), abs=0.01)
    calls = Path("calls.log").read_text().splitlines()
    assert f"{z} {x}" in calls
    assert len(calls) <= 15 + 5


@pytest.mark.parametrize("is_own", [True, False])
def test_a_constraint_of_either_level_binds_the_sub_scenario(game, is_own):
    scenario = game["scenario"]
    level = scenario["sub_scenarios"][0] if is_own else scenario
    level["constraints"] = [
        {"output_name": "load", "constraint_type": "ineq", "value": 3e7}
    ]
    assert solve(game) == pytest.approx((1, 0.3), abs=2e-3)


def test_a_sub_scenario_takes_integers(game):
    game["design_space"]["x"]["type"] = "integer"
    game["design_space"]["z"] |= {"lower_bound": 0.6, "upper_bound": 1.3, "value": 0.7}
    assert solve(game) == pytest.approx((1, 1), abs=2e-3)


def test_a_front_is_traced_over_the_sub_scenarios(game):
    game["scenario"] |= {
        "objective_name": ["cost", "load"],
        "optimizer": {"name": "MNBI", "settings": {"n_sub_optim": 4}},
    }
    front = pd.read_csv(run_study(game).folder / "pareto.csv")
    assert front.x.tolist() == pytest.approx(front.z.tolist(), abs=2e-3)
    assert [front.z.min(), front.z.max()] == pytest.approx([0, 0.6], abs=0.01)
    assert front.verified.all()


def test_a_sub_scenario_may_optimise_an_output_that_nothing_else_reads(game):
    doe = {"name": "LHS", "settings": {"n_samples": 15}}
    game["surrogates"] = [
        {
            "name": "PolynomialRegressor",
            "discipline": "follower",
            "settings": {"degree": 2, "output_names": ["load"]},
            "samples": {"doe": doe},
        }
    ]
    assert solve(game) == pytest.approx((0.6, 0.6), abs=2e-3)


def test_the_failure_of_a_sub_scenario_is_reported(game, write):
    write("models.py", MODELS.replace("load = 1e8 * x", "load = 1 / 0"))
    scenario = run_study(game).summary["scenario"]
    assert scenario["status"] == "failed"
    assert "ZeroDivisionError" in scenario["error"]


@pytest.mark.parametrize(
    ("system", "sub", "message"),
    [
        ({"formulation": "MDF"}, {}, "formulation: BiLevel and sub_scenarios"),
        (
            {"formulation": "BiLevel", "sub_scenarios": []},
            {},
            "formulation: BiLevel and",
        ),
        ({"differentiation_method": "user"}, {}, "method: Sub-scenarios give no"),
        ({}, {"disciplines": ["folower"]}, r"\[0\].disciplines\[0\]: .*follower"),
        ({}, {"design_variables": ["y"]}, r"\[0\].design_variables\[0\]: Unknown"),
        ({}, {"design_variables": ["x", "z"]}, "leave none to the system"),
        ({}, {"objective_name": "cost"}, r"\[0\].objective_name: Unknown output"),
        ({}, {"optimizer": "SLSPQ"}, r"\[0\].optimizer.name: .*SLSQP"),
        ({}, {"optimizer": "MNBI"}, r"\[0\].optimizer: .*one objective"),
        (
            {},
            {"constraints": [{"output_name": "cost", "constraint_type": "ineq"}]},
            r"\[0\].constraints\[0\].output_name: Unknown output",
        ),
    ],
)
def test_the_check_refuses_what_would_fail(game, system, sub, message):
    game["scenario"]["sub_scenarios"][0] |= sub
    game["scenario"] |= system
    with pytest.raises(StudyError, match=message):
        load_study(game)


def test_an_error_gives_its_line(game, write):
    sub_scenarios = game["scenario"]["sub_scenarios"]
    sub_scenarios.append(
        {"disciplines": ["leader"], "objective_name": "cost", "design_variables": ["x"]}
    )
    text = yaml.safe_dump(game, sort_keys=False)
    line = len(text.splitlines())
    with pytest.raises(StudyError, match=rf"{line}: .*\[1\].design_variables.*another"):
        load_study(write("study.yaml", text))

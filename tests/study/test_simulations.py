import json

import numpy as np
import pandas as pd
import pytest

from gemseo_clustering.study import StudyError, run_study


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("raise RuntimeError('diverged')", "RuntimeError: diverged"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("x = x * np.nan", "not finite"),
        ("x = np.ones(2)", "another size"),
    ],
)
def test_a_failed_simulation_is_listed_and_the_study_goes_on(study, statement, reason):
    folder = run_study(study(f"if x > 0.7: {statement}")).folder
    samples = pd.read_csv(folder / "samples.csv")
    failures = pd.read_csv(folder / "failures.csv")
    np.testing.assert_allclose(
        samples.y, np.where(samples.x > 0.7, np.nan, 2 * samples.x)
    )
    assert failures.row.tolist() == (samples.index[samples.x > 0.7] + 1).tolist()
    assert len(failures)
    assert failures.reason.str.contains(reason).all()


def test_a_study_whose_simulations_all_fail_says_why(study):
    with pytest.raises(StudyError, match=r"Every simulation failed.*no licence"):
        run_study(study("raise OSError('no licence')"))


def test_coupled_disciplines_are_sampled_at_equilibrium(write, tmp_path):
    write(
        "pair.py",
        """
        def first(x=0.0, b=0.0):
            a = x + b / 2 if x < 0.8 else b**2 + 9
            return a

        def second(a=0.0, n=0):
            b = min(a, 1e9) / 3 + n if a < 9 else a + 1
            return b
        """,
    )
    path = write(
        "study.yaml",
        """
        disciplines: [{name: first, file: pair.py}, {name: second, file: pair.py}]
        design_space:
          x: {lower_bound: 0, upper_bound: 1}
          n: {lower_bound: 0, upper_bound: 3, type: integer}
        samples:
          doe: {name: CustomDOE, settings: {samples: [[0.1, 1], [0.5, 2], [0.9, 0]]}}
        """,
    )
    samples = pd.read_csv(run_study(path).folder / "samples.csv")
    expected = 1.2 * (samples.x + samples.n / 2)
    np.testing.assert_allclose(samples.a, [*expected[:2], np.nan], rtol=1e-5)


def test_each_equilibrium_is_as_precise_whatever_came_before(write):
    write(
        "pair.py",
        """
        from math import cos

        def first(x=0.0, b=0.0):
            a = x + cos(b)
            return a

        def second(a=0.0):
            b = a / 2
            return b
        """,
    )
    path = write(
        "study.yaml",
        """
        disciplines: [{name: first, file: pair.py}, {name: second, file: pair.py}]
        design_space: {x: {lower_bound: 0, upper_bound: 1e6}}
        samples:
          doe: {name: CustomDOE, settings: {samples: [[1e6], [0.5]]}}
          mda: {name: MDAJacobi, settings: {acceleration_method: NoTransformation}}
        """,
    )
    x, a, _ = pd.read_csv(run_study(path).folder / "samples.csv").iloc[1]
    assert a == pytest.approx(x + np.cos(a / 2), abs=1e-5)


def test_a_simulation_that_fails_in_another_directory_spoils_no_other(
    study, sample, write
):
    write("work/deck.txt", "")
    samples, *_ = sample(study("if n_calls == 2: os.chdir('work'); raise OSError"))
    assert samples.y.isna().sum() == 1
    assert (study().parent / "calls.log").read_text() == "." * 8


PAIR = """
    import os

    def first(x=0.0, b=0.0):
        {first}
        a = x + b / 2
        return a

    def second(a=0.0):
        {second}
        b = a / 3
        return b
"""


@pytest.fixture
def pair(write):
    """Two coupled disciplines, for which a is 1.2 x."""

    def pair(first="pass", second="pass", mda="MDAChain", **sections):
        write("pair.py", PAIR.format(first=first, second=second))
        doe = {"name": "LHS", "settings": {"n_samples": 10}}
        content = {
            "disciplines": [
                {"name": n, "file": "pair.py"} for n in ("first", "second")
            ],
            "design_space": {"x": {"lower_bound": 0, "upper_bound": 1, "value": 0.05}},
            "samples": {"doe": doe, "mda": mda},
        }
        return write("study.json", json.dumps(content | sections))

    return pair


@pytest.mark.parametrize(
    "mda",
    [
        "MDAChain",
        "MDANewtonRaphson",
        "MDAGSNewton",
        "MDAQuasiNewton",
        {"name": "MDAJacobi", "settings": {"n_processes": 4}},
        {"name": "MDAGaussSeidel", "settings": {"warm_start": True}},
        {"name": "MDAChain", "settings": {"mdachain_parallelize_tasks": True}},
    ],
    ids=str,
)
def test_a_coupled_discipline_that_raises_fails_its_sample(pair, sample, mda):
    samples, _, summary = sample(pair("if x > 0.8: raise RuntimeError", mda=mda))
    expected = np.where(samples.x > 0.8, np.nan, 1.2 * samples.x)
    np.testing.assert_allclose(samples.a, expected, rtol=1e-4)
    assert summary["n_failed"] == 2


def test_coupled_wrappers_may_each_change_directory(pair, sample, write):
    statement = (
        "import time; home = os.getcwd(); os.chdir('{0}'); time.sleep(0.002); "
        "assert open('name').read() == '{0}'; os.chdir(home)"
    )
    write("p/name", "p")
    write("q/name", "q")
    samples, *_ = sample(pair(statement.format("p"), statement.format("q")))
    np.testing.assert_allclose(samples.a, 1.2 * samples.x, rtol=1e-5)


def test_couplings_that_start_at_their_solution_have_converged(pair, sample):
    # From this start, the first residual is already round-off.
    space = {
        name: {"lower_bound": 0, "upper_bound": 1, "value": value}
        for name, value in {"x": 0.7, "a": 0.84, "b": 0.28}.items()
    }
    doe = {"name": "CustomDOE", "settings": {"samples": [[0.7]]}}
    noise = "second.n = getattr(second, 'n', 0) + 1; a *= 1 + 1e-15 * second.n"
    samples, *_ = sample(pair(second=noise, design_space=space, samples={"doe": doe}))
    assert samples.a[0] == pytest.approx(0.84)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("if x > 0.15: b = 6 * b * b + 6", "did not converge"),
        ("if x > 0.15: raise RuntimeError('diverged')", "diverged"),
    ],
)
def test_a_scenario_reports_no_optimum_where_the_couplings_fail(
    pair, statement, message
):
    path = pair(statement, scenario={"objective_name": "a", "maximize_objective": True})
    scenario = run_study(path).summary["scenario"]
    assert message in scenario["warnings"][0]
    (x,) = scenario["design"]["x"]
    assert 0.145 < x <= 0.15
    assert scenario["objective"] == pytest.approx(1.2 * x, rel=1e-5)

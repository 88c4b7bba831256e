import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gemseo_clustering.study import StudyError, run_study

SOLVER = """
    import os
    from pathlib import Path

    import numpy as np
    from gemseo.core.discipline import Discipline

    class Solver(Discipline):
        def __init__(self, slope=2):
            super().__init__()
            self.slope = slope
            self.io.input_grammar.update_from_names(["x"])
            self.io.output_grammar.update_from_names(["y"])

        def _run(self, input_data):
            log = Path("calls.log")
            n_calls = len(log.read_text()) if log.exists() else 0
            log.write_text("." * (n_calls + 1))
            x = input_data["x"]
            {statement}
            return dict(y=self.slope * x)
"""


@pytest.fixture
def study(write):
    """Write a discipline with one more statement, and a study that samples it."""

    def study(statement="pass", discipline=(), upper_bound=1, **doe):
        write("solver.py", SOLVER.format(statement=statement))
        content = {
            "disciplines": [
                {"name": "Solver", "file": "solver.py", **dict(discipline)}
            ],
            "design_space": {"x": {"lower_bound": 0, "upper_bound": upper_bound}},
            "samples": {"doe": {"name": "Halton", "settings": {"n_samples": 8} | doe}},
        }
        return write("study.json", json.dumps(content))

    return study


def sample(path):
    """Run a study, and return its samples with the number of calls so far."""
    folder = run_study(path).folder
    calls = (path.parent / "calls.log").read_text()
    return pd.read_csv(folder / "samples.csv"), len(calls)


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


def test_a_second_run_simulates_nothing(study):
    first, _ = sample(study())
    second, n_calls = sample(study())
    assert n_calls == 8
    pd.testing.assert_frame_equal(first, second)


def test_a_longer_sequence_simulates_only_its_new_points(study):
    sample(study())
    assert sample(study(n_samples=11))[1] == 11


def test_a_simulation_that_raised_is_tried_again(study):
    path = study("if n_calls == 3: raise OSError('no licence')")
    assert sample(path)[0].y.isna().sum() == 1
    samples, n_calls = sample(path)
    assert (samples.y.isna().sum(), n_calls) == (0, 9)


def test_a_killed_run_loses_no_finished_sample(study, tmp_path):
    path = study("if n_calls == 5: os._exit(9)")
    code = "import sys, gemseo_clustering.study as s; s.run_study(sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert not (tmp_path / "study_results").exists()
    (journal,) = (tmp_path / "gemseo_samples").iterdir()
    with journal.open("a") as file:
        file.write('[[0.5], {"y": [1')

    samples, n_calls = sample(path)
    assert n_calls == 8 + 1
    np.testing.assert_allclose(samples.y, 2 * samples.x)


@pytest.mark.parametrize(
    ("change", "slope"),
    [
        ({"statement": "x = 3 * x"}, 6),
        ({"discipline": {"settings": {"slope": 5}}}, 5),
        ({"upper_bound": 10}, 2),
    ],
)
def test_a_changed_study_gets_no_stale_sample(study, change, slope):
    sample(study())
    samples, n_calls = sample(study(**change))
    assert n_calls == 16
    np.testing.assert_allclose(samples.y, slope * samples.x)


@pytest.mark.parametrize(
    ("statement", "name", "text"),
    [
        ("from law import FACTOR; x = FACTOR * x", "law.py", "FACTOR = {}"),
        ("x = np.loadtxt('factor.txt') * x", "factor.txt", "{}"),
        (
            "import subprocess, sys; x = x * "
            "int(subprocess.check_output([sys.executable, '-S', 'program.py']))",
            "program.py",
            "print({})",
        ),
    ],
)
def test_a_changed_file_that_a_discipline_uses_gets_no_stale_sample(
    study, write, statement, name, text
):
    path = study(statement)
    for factor, expected_calls in [(3, 8), (3, 8), (4, 16), (3, 16)]:
        write(name, text.format(factor))
        samples, n_calls = sample(path)
        assert n_calls == expected_calls
        np.testing.assert_allclose(samples.y, 2 * factor * samples.x)


def test_a_copied_study_looks_at_its_own_files(study, write, tmp_path_factory):
    write("factor.txt", "3")
    path = study("x = np.loadtxt('factor.txt') * x")
    sample(path)
    copy = tmp_path_factory.mktemp("copy")
    shutil.copytree(path.parent, copy, dirs_exist_ok=True)
    assert sample(copy / path.name)[1] == 8
    (copy / "factor.txt").write_text("4")
    samples, _ = sample(copy / path.name)
    np.testing.assert_allclose(samples.y, 8 * samples.x)


def test_a_declared_file_is_a_dependency(study, write):
    path = study(discipline={"depends_on": ["mesh.dat"]})
    for mesh, expected_calls in [("coarse", 8), ("coarse", 8), ("fine", 16)]:
        write("mesh.dat", mesh)
        assert sample(path)[1] == expected_calls


def test_workers_give_the_samples_of_a_serial_run(study, write):
    write("factor.txt", "3")
    statement = "x = np.loadtxt('factor.txt') * x; assert x < 2.4"
    parallel, _ = sample(study(statement, n_processes=2))
    expected = np.where(parallel.x < 0.8, 6 * parallel.x, np.nan)
    np.testing.assert_allclose(parallel.y, expected)
    reused = run_study(study(statement)).summary["samples"][0]["n_reused"]
    assert reused == parallel.y.count()
    write("factor.txt", "1")
    np.testing.assert_allclose(sample(study(statement))[0].y, 2 * parallel.x)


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


def test_a_simulation_that_fails_in_another_directory_spoils_no_other(study, write):
    write("work/deck.txt", "")
    samples, _ = sample(study("if n_calls == 2: os.chdir('work'); raise OSError"))
    assert samples.y.isna().sum() == 1
    assert (study().parent / "calls.log").read_text() == "." * 8

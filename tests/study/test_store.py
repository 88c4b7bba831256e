import json
import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gemseo_clustering.study import run_study
from gemseo_clustering.study.simulation.journal import Simulation
from gemseo_clustering.study.simulation.reuse import classify_failure, find_difference

FACTOR = "x = float(os.environ['FACTOR']) * x"


@pytest.fixture(autouse=True)
def set_factor(monkeypatch):
    monkeypatch.setenv("FACTOR", "1")
    return lambda value: monkeypatch.setenv("FACTOR", str(value))


def test_a_second_run_only_checks_two_samples(study, sample):
    first, *_ = sample(study())
    second, n_calls, summary = sample(study())
    assert (n_calls, summary["n_reused"], summary["not_reused"]) == (2, 8, [])
    pd.testing.assert_frame_equal(first, second)


def test_a_growing_sequence_simulates_its_new_points_and_two_checks(study, sample):
    sample(study())
    assert [sample(study(n_samples=n))[1] for n in (11, 15, 15)] == [5, 6, 2]


def test_a_fresh_run_ignores_and_supersedes_the_store(study, sample, command):
    sample(study(n_samples=12))
    status, printed = command("run", study(), "--fresh")
    assert (status, "0 reused" in printed) == (0, True)
    *_, summary = sample(study(n_samples=12))
    assert summary["n_reused"] == 8
    assert "--fresh" in summary["not_reused"][0]


@pytest.mark.parametrize(
    ("change", "slope", "reason"),
    [
        ({"statement": "x = 3 * x"}, 6, "solver.py changed"),
        (
            {"discipline": {"settings": {"slope": 5}}},
            5,
            "the settings of Solver changed",
        ),
        ({"upper_bound": 10}, 2, "they are at other points"),
    ],
)
def test_a_changed_study_gets_no_stale_sample(study, sample, change, slope, reason):
    sample(study())
    samples, n_calls, summary = sample(study(**change))
    assert (n_calls, summary["not_reused"]) == (8, [reason])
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
    study, sample, write, statement, name, text
):
    path = study(statement)
    for factor, expected_calls in [(3, 8), (3, 2), (4, 8), (3, 2)]:
        write(name, text.format(factor))
        samples, n_calls, summary = sample(path)
        assert n_calls == expected_calls
        assert summary["not_reused"] == [f"{name} changed"] * (factor == 4)
        np.testing.assert_allclose(samples.y, 2 * factor * samples.x)


def write_database(folder, factor):
    with closing(sqlite3.connect(folder / "law.db", isolation_level=None)) as database:
        database.execute(f"PRAGMA user_version = {factor}")


def write_matching_files(folder, factor):
    for number in range(factor):
        (folder / f"{number}.load").touch()


@pytest.mark.parametrize(
    ("statement", "change"),
    [
        (
            "import sqlite3; d = sqlite3.connect('law.db'); "
            "x = x * d.execute('PRAGMA user_version').fetchone()[0]; d.close()",
            write_database,
        ),
        ("x = x * len(list(Path().glob('*.load')))", write_matching_files),
        (FACTOR, None),
    ],
)
def test_a_change_that_no_tracker_sees_gets_no_stale_sample(
    study, sample, set_factor, tmp_path, statement, change
):
    path = study(statement)
    for factor, expected_calls in [(3, 8), (4, 10), (4, 2)]:
        change(tmp_path, factor) if change else set_factor(factor)
        samples, n_calls, summary = sample(path)
        np.testing.assert_allclose(samples.y, 2 * factor * samples.x)
        assert n_calls == expected_calls
        assert any("y is now" in t for t in summary["not_reused"]) == (n_calls == 10)


def test_a_noisy_solver_keeps_its_samples_until_it_changes(study, sample, set_factor):
    noise = "np.random.default_rng([n_calls, int(os.environ['SEED'])]).normal(0, 1e-3)"
    path = study(f"{FACTOR} + {noise}")
    for seed, (factor, n_reused) in enumerate([(1, 0), (1, 8), (1, 8), (1.1, 0)]):
        set_factor(factor)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SEED", str(seed))
            assert sample(path)[2]["n_reused"] == n_reused


@pytest.mark.parametrize("n_components", [1, 30])
@pytest.mark.parametrize(("shift", "rates"), [(0, (0, 0.01)), (15, (0.99, 1))])
def test_scatter_is_told_from_a_change(n_components, shift, rates):
    generator = np.random.default_rng(0)

    def simulate(shift=shift):
        values = generator.normal(shift, 1, (2, n_components)).tolist()
        return [Simulation((x,), {"y": y}) for x, y in enumerate(values)]

    verdicts = [
        bool(
            find_difference(
                {s.point: s for s in simulate(0)}, simulate(), simulate, "y"
            )
        )
        for _ in range(300)
    ]
    assert rates[0] <= np.mean(verdicts) <= rates[1]


@pytest.mark.parametrize("final_factor", [1, 2])
def test_an_unseen_change_during_a_run_is_not_trusted_later(
    study, sample, set_factor, final_factor
):
    # The first point of this DOE is 0, where the factor has no effect.
    doe = {"doe": {"name": "DiagonalDOE", "settings": {"n_samples": 8}}}
    statement = (
        f"{FACTOR}; n_calls == 4 and Path('edit').exists() "
        "and os.environ.update(FACTOR='2')"
    )
    path = study(statement, sections={"samples": doe})
    (path.parent / "edit").touch()
    sample(path)
    (path.parent / "edit").unlink()
    set_factor(final_factor)
    samples, *_ = sample(path)
    np.testing.assert_allclose(samples.y, 2 * final_factor * samples.x)


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_file_edited_and_restored_during_a_run_spoils_no_later_one(
    study, sample, write, is_declared
):
    # A shell stands for the user, whose edits Python does not see.
    read = (
        "os.popen('cat fact*.txt').read()"
        if is_declared
        else "np.loadtxt('factor.txt')"
    )
    edit = (
        "n_calls in (2, 4) and Path('edit').exists() "
        "and os.system(f'echo {5 - n_calls} >factor.txt')"
    )
    write("factor.txt", "1\n")
    write("edit", "")
    path = study(
        f"x = float({read}) * x; {edit}",
        discipline={"depends_on": ["factor.txt"] * is_declared},
    )
    assert sample(path)[2]["edited_files"] == ["factor.txt"]
    (path.parent / "edit").unlink()
    samples, _, summary = sample(path)
    np.testing.assert_allclose(samples.y, 2 * samples.x)
    assert summary["not_reused"] == ["factor.txt changed while they were simulated"]


def test_a_copied_study_looks_at_its_own_files(study, sample, write, tmp_path_factory):
    write("factor.txt", "3")
    path = study("x = np.loadtxt('factor.txt') * x")
    sample(path)
    copy = tmp_path_factory.mktemp("copy")
    shutil.copytree(path.parent, copy, dirs_exist_ok=True)
    assert sample(copy / path.name)[1] == 2
    (copy / "factor.txt").write_text("4")
    assert sample(copy / path.name)[2]["not_reused"] == ["factor.txt changed"]


def test_a_declared_file_is_a_dependency(study, sample, write):
    path = study(discipline={"depends_on": ["mesh.dat"]})
    for mesh, expected_calls in [("coarse", 8), ("coarse", 2), ("fine", 8)]:
        write("mesh.dat", mesh)
        assert sample(path)[1] == expected_calls


@pytest.mark.parametrize("failure", ["x = x * np.nan", "raise OSError('no licence')"])
def test_failures_are_tried_twice_then_one_at_a_time(
    study, sample, set_factor, failure
):
    path = study(f"if x > 0.5 and os.environ['FACTOR'] == '1': {failure}")
    runs = [sample(path) for _ in range(4)]
    assert [n_calls for _, n_calls, _ in runs] == [8, 2 + 4, 2 + 1, 2 + 1]
    assert [summary["n_failed"] for *_, summary in runs] == [4] * 4
    assert [summary["n_skipped"] for *_, summary in runs] == [0, 0, 3, 3]
    set_factor(2)
    samples, n_calls, _ = sample(path)
    assert n_calls == 2 + 4
    np.testing.assert_allclose(samples.y, 2 * samples.x)


def test_each_way_to_fail_gets_its_own_try(study, sample, set_factor):
    path = study(
        "assert x < 0.75, f'residual {x[0]}'; "
        "assert x < 0.25 or os.environ['FACTOR'] == '2', 'no licence'"
    )
    sample(path)
    sample(path)
    set_factor(2)
    samples, n_calls, _ = sample(path)
    assert samples.y.isna().equals(samples.x > 0.75)
    assert n_calls == 2 + 1 + 4


def test_failures_are_alike_whatever_their_numbers_and_paths():
    def classify(error, log=""):
        return classify_failure(Simulation((), {}, error, log))

    assert classify("runs/3/a: residual 1e-3") == classify("runs/41/a: residual 0.25")
    assert classify("exit status 1.") != classify("exit status 2.")
    assert classify("exit", "step 1\nno licence") != classify(
        "exit", "step 1\ndiverged"
    )


def test_samples_survive_a_run_in_which_the_solver_was_down(study, sample, set_factor):
    path = study(FACTOR)
    sample(path)
    set_factor("nan")
    assert "now fails" in sample(path)[2]["not_reused"][0]
    set_factor(1)
    assert sample(path)[2]["n_reused"] == 8


def test_the_optimum_is_checked_on_the_true_disciplines_as_they_are(study, set_factor):
    sections = {
        "surrogates": [{"name": "LinearRegressor", "discipline": "Solver"}],
        "scenario": {"objective_name": "y", "maximize_objective": True},
    }
    path = study(FACTOR, sections=sections)
    for factor in (1, 1, 3):
        set_factor(factor)
        true = run_study(path).summary["scenario"]["true"]
        assert true["objective"] == pytest.approx(2 * factor)


@pytest.fixture
def run_old_study(tmp_path, sample):
    """Run a study beside the journal that release 0.1.0 wrote for it."""

    def run(name):
        stored = Path(__file__).parent / "stored/journals" / name
        folder = shutil.copytree(stored, tmp_path / name)
        shutil.copytree(folder / "samples_0.1.0", folder / "gemseo_samples")
        (journal,) = (folder / "gemseo_samples").iterdir()
        if name == "executable":
            # The journal names the shell of the machine that wrote it.
            shell = json.dumps("../../../usr/bin/sh")
            lines = journal.read_text().splitlines(keepends=True)
            journal.write_text("".join(x for x in lines if shell not in x))
        before = journal.read_bytes()
        samples, n_calls, summary = sample(folder / "study.yaml")
        assert journal.read_bytes() == before
        if version("gemseo") != "6.3.3":
            assert summary["n_reused"] == 0
            pytest.skip("A journal holds the digest of GEMSEO's code.")
        return samples, n_calls, summary

    return run


def test_a_journal_of_0_1_0_is_reused_without_its_failures(run_old_study):
    samples, n_calls, summary = run_old_study("plain")
    assert (summary["n_reused"], n_calls) == (6, 2 + 4)
    np.testing.assert_allclose(samples.y, 3 * samples.x.mask(samples.x > 0.85))


def test_a_journal_of_0_1_0_with_couplings_is_not_reused(run_old_study):
    samples, _, summary = run_old_study("coupled")
    np.testing.assert_allclose(samples.a, 1.2 * samples.x.mask(samples.x > 0.8))
    assert summary["n_reused"] == 0
    assert "0.1.0 could store wrong values for coupled" in summary["not_reused"][0]


def test_a_journal_of_0_1_0_with_run_folders_is_not_reused(run_old_study):
    samples, _, summary = run_old_study("executable")
    np.testing.assert_allclose(samples.y, 2 * samples.x)
    assert summary["n_reused"] == 0
    assert "0.1.0 could mix up the run folders" in summary["not_reused"][0]

"""Solvers that crash or hang, in real worker processes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest

from gemseo_clustering.study import StudyError, run_study

pytestmark = [
    pytest.mark.usefixtures("real_workers"),
    pytest.mark.skipif(os.name != "posix", reason="The solvers are shell commands."),
]

HANG = "os.system('sleep 600 & echo $! > pid.new; mv pid.new pid; wait')"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == "zombie"
    except psutil.NoSuchProcess:
        return True


def list_points(*values):
    doe = {"name": "CustomDOE", "settings": {"samples": [[x] for x in values]}}
    return {"samples": {"doe": doe}}


def read_reasons(folder):
    failures = pd.read_csv(folder / "failures.csv")
    return dict(zip(failures.x.round(6), failures.reason, strict=True))


def test_each_crash_or_hang_is_one_failure(study, tmp_path):
    statement = (
        "import ctypes, subprocess, sys; print('at', x[0], file=sys.stderr); "
        "x == 0.2 and ctypes.string_at(0); x == 0.4 and os._exit(7); "
        f"x == 0.6 and (os.chdir('work') or {HANG}); "
        "x == 0.8 and subprocess.run('echo bad mesh >&2; exit 3', "
        "shell=True, check=True, capture_output=True)"
    )
    (tmp_path / "work").mkdir()
    sections = list_points(*np.arange(1, 10) / 10)
    sections["simulations"] = {"n_processes": 2, "timeout": 2}
    folder = run_study(study(statement, sections=sections)).folder

    samples = pd.read_csv(folder / "samples.csv")
    np.testing.assert_allclose(samples.y, 2 * samples.x.mask(samples.index % 2 == 1))
    reasons = read_reasons(folder)
    assert reasons[0.2] == "The process was killed by SIGSEGV | Output: at 0.2"
    assert reasons[0.4] == "The process exited with status 7 | Output: at 0.4"
    assert reasons[0.6].startswith(f"Timed out after 2 s | Run folder: {tmp_path}/work")
    assert reasons[0.8].endswith("exit status 3. | Output: at 0.8 / bad mesh")
    assert (tmp_path / "calls.log").read_text() == "." * 9
    wait_until(lambda: has_ended(tmp_path / "work/pid"))


def test_a_crash_among_quick_simulations_fails_its_own_point(study, sample):
    samples, n_calls, _ = sample(study("n_calls == 700 and os.abort()", n_samples=1000))
    assert n_calls == 1000
    np.testing.assert_allclose(samples.y, 2 * samples.x.mask(samples.index == 700))


def test_a_scenario_goes_on_after_a_crash(study):
    statement = "x > 0.99 and os._exit(5); x = -((x - 0.8) ** 2)"
    sections = {"scenario": {"objective_name": "y", "maximize_objective": True}}
    scenario = run_study(study(statement, sections=sections)).summary["scenario"]
    assert scenario["n_failed"] > 0
    assert scenario["design"]["x"] == pytest.approx([0.8], abs=1e-4)


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_study_ends_its_programs_and_keeps_what_has_finished(
    study, tmp_path, name, status
):
    path = study(f"n_calls == 5 and {HANG}")
    code = (
        "import signal, sys; from gemseo_clustering.study.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )

    def count_stored():
        journals = tmp_path.glob("gemseo_samples/*")
        return sum(journal.read_text().count("\n[[") for journal in journals)

    with subprocess.Popen([sys.executable, "-c", code, "run", path]) as process:
        wait_until(lambda: (tmp_path / "pid").exists() and count_stored() == 5)
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == status
    wait_until(lambda: has_ended(tmp_path / "pid"))
    assert not (tmp_path / "study_results").exists()

    if name == "SIGKILL":
        with next(tmp_path.glob("gemseo_samples/*")).open("a") as journal:
            journal.write('[[0.5], {"y": [1')
        assert run_study(path).summary["samples"][0]["n_reused"] == 5


def test_a_script_needs_no_main_guard_and_a_discipline_may_run_jax(write, tmp_path):
    write(
        "solver.py",
        """
        import jax.numpy as jnp

        SLOPE = float(jnp.ones(2).sum())

        def solver(x=0.0):
            y = float(SLOPE * jnp.array(x))
            return y
        """,
    )
    script = write(
        "script.py",
        """
        import multiprocessing
        from gemseo_clustering.study import run_study

        multiprocessing.set_start_method("spawn")
        print("started")
        run_study({
            "disciplines": [{"name": "solver", "file": "solver.py"}],
            "design_space": {"x": {"lower_bound": 0, "upper_bound": 1}},
            "samples": {"doe": {"name": "LHS", "settings": {"n_samples": 6}}},
            "simulations": {"n_processes": 2},
        })
        """,
    )
    printed = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert printed.count("started") == 1
    samples = pd.read_csv(tmp_path / "study_results/samples.csv")
    np.testing.assert_allclose(samples.y, 2 * samples.x, rtol=1e-6)


def test_a_worker_that_cannot_create_the_disciplines_says_why(study, write):
    path = study()
    solver = path.with_name("solver.py")
    solver.write_text(
        f"{solver.read_text()}\nassert os.getpid() == {os.getpid()}, 'busy'"
    )
    with pytest.raises(StudyError, match=r"A worker cannot create.*busy"):
        run_study(path)


def test_a_dask_cluster_gives_the_same_samples_though_a_worker_is_killed(
    study, tmp_path
):
    distributed = pytest.importorskip("distributed")
    statement = (
        "x == 0.2 and os.abort(); "
        f"x == 0.4 and not Path('pid').exists() and (Path('dask').write_text("
        f"str(os.getppid())), {HANG})"
    )

    def kill_the_worker_that_hangs():
        wait_until((tmp_path / "pid").exists)
        os.kill(int((tmp_path / "dask").read_text()), signal.SIGKILL)

    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, ThreadPoolExecutor() as executor:
        sections = list_points(*np.arange(1, 9) / 10)
        sections["simulations"] = {"scheduler": cluster.scheduler_address}
        killed = executor.submit(kill_the_worker_that_hangs)
        folder = run_study(study(statement, sections=sections)).folder
        killed.result()
        for nanny in cluster.workers.values():
            assert not nanny.pid or not any(
                "LokyProcess" in " ".join(child.cmdline())
                for child in psutil.Process(nanny.pid).children()
                if child.status() != "zombie"
            )

    samples = pd.read_csv(folder / "samples.csv")
    np.testing.assert_allclose(samples.y, 2 * samples.x.mask(samples.index == 1))
    assert read_reasons(folder) == {0.2: "The process was killed by SIGABRT"}
    wait_until(lambda: has_ended(tmp_path / "pid"))

    del sections["simulations"]
    summary = run_study(study(statement, sections=sections)).summary["samples"][0]
    assert summary["n_reused"] == 7

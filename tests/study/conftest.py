import json
import pickle
import textwrap
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gemseo_clustering.study import run_study
from gemseo_clustering.study.cli import main
from gemseo_clustering.study.errors import describe_exception
from gemseo_clustering.study.output import results
from gemseo_clustering.study.simulation.tasks import CallTask
from gemseo_clustering.study.simulation.workers.local_pool import LocalPool
from gemseo_clustering.study.simulation.workers.protocol import Reply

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
            with open("calls.log", "a") as log:
                n_calls = log.tell()
                log.write(".")
            x = input_data["x"]
            {statement}
            return dict(y=self.slope * x)
"""


@pytest.fixture
def real_workers():
    """Ask for worker processes, each of which takes seconds to import GEMSEO."""


@pytest.fixture(autouse=True)
def _simulate_in_this_process(request, monkeypatch):
    """Run the tasks here, in the tests that are not about worker processes."""
    if "real_workers" in request.fixturenames:
        return
    stack, active, folders = ExitStack(), {}, [""]

    def stop(self=None):
        stack.close()
        active.clear()

    def map_here(self, task, items, n_processes, timeout):
        if task not in active:
            stop()
            copy = pickle.loads(pickle.dumps(task))
            active[task] = stack.enter_context(copy.activate(folders.append))
        replies = []
        for item in items:
            folders.append("")
            try:
                value, error = active[task](item), ""
            except (Exception, SystemExit) as exception:
                value, error = None, describe_exception(exception)
            replies.append(Reply(value, error, "", folders[-1]))
        # The tracker of an active task would see the files that the study opens.
        if not isinstance(task, CallTask):
            stop()
        yield from enumerate(replies)

    monkeypatch.setattr(LocalPool, "map", map_here)
    monkeypatch.setattr(LocalPool, "close", stop)
    monkeypatch.setattr(LocalPool, "start", lambda self, n_processes: [])


@pytest.fixture
def no_report(monkeypatch):
    """Leave the page empty: its figures take longer than a small optimisation."""
    monkeypatch.setattr(results, "render_report", lambda *arguments: "")


@pytest.fixture
def study(write):
    """Write a discipline with one more statement, and a study that samples it."""

    def study(statement="pass", discipline=(), upper_bound=1, sections=(), **doe):
        write("solver.py", SOLVER.format(statement=statement))
        content = {
            "disciplines": [
                {"name": "Solver", "file": "solver.py", **dict(discipline)}
            ],
            "design_space": {"x": {"lower_bound": 0, "upper_bound": upper_bound}},
            "samples": {"doe": {"name": "Halton", "settings": {"n_samples": 8} | doe}},
        }
        return write("study.json", json.dumps(content | dict(sections)))

    return study


@pytest.fixture
def sample():
    """Run a study; return its samples, its calls to the solver and its summary."""

    def sample(path, **options):
        log = path.parent / "calls.log"
        log.write_text("")
        results = run_study(path, **options)
        samples = pd.read_csv(results.folder / "samples.csv")
        return samples, len(log.read_text()), results.summary["samples"][0]

    return sample


@pytest.fixture
def write(tmp_path):
    """Write a file in the test's folder, without the indentation of the test."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def command(capsys):
    """Run the command, and return its status with what it printed."""

    def command(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return command


@pytest.fixture
def blobs(tmp_path) -> Path:
    """A table of three named groups on very different scales, with a far last row."""
    generator = np.random.default_rng(0)
    groups = generator.integers(3, size=150)
    centres = np.array([[0, 0], [1, 0], [0, 1]])
    points = (centres[groups] + generator.normal(0, 0.05, (150, 2))) * [1e4, 1e-3]
    rows = [f"g{g},{a:.2f},{b:.7f}" for g, (a, b) in zip(groups, points, strict=True)]
    path = tmp_path / "blobs.csv"
    path.write_text("\n".join(["group,mass,gap", *rows, "far,90000,0.009\n"]))
    return path

"""The runs of true disciplines inside an optimiser, which a rerun must not repeat."""

from pathlib import Path

import pytest

from gemseo_clustering.study import run_study

MODELS = """
    import os
    import signal

    import numpy as np
    from gemseo.core.discipline import Discipline

    def count():
        with open("calls.log", "a") as log:
            n_calls = log.tell()
            log.write(".")
        if n_calls == int(os.environ.get("KILL", -1)):
            signal.default_int_handler(2, None)

    def load(x):
        p = np.exp(x) + abs(x - 0.45)
        return p

    def cost(p, y):
        count()
        f = (p - 2) ** 2 + (y - float(os.environ.get("TARGET", 0.4))) ** 2 + 1
        return f

    class Cost(Discipline):
        def __init__(self, size=1):
            super().__init__()
            self.size = size
            self.io.input_grammar.update_from_names(["x", "y"])
            self.io.output_grammar.update_from_names(["f", "field"])

        def _run(self, input_data):
            count()
            f = (input_data["x"] - 0.7) ** 4 + (input_data["y"] - 0.4) ** 2
            return {"f": f, "field": np.ones(self.size)}

        def _compute_jacobian(self, input_names=(), output_names=()):
            count()
            x, y = self.io.data["x"][None], self.io.data["y"][None]
            self.jac = {"f": {"x": 4 * (x - 0.7) ** 3, "y": 2 * (y - 0.4)}}
"""


@pytest.fixture
def solve(write, tmp_path, monkeypatch, no_report):
    """Optimise some disciplines; return the scenario and the runs of the cost."""
    monkeypatch.chdir(tmp_path)
    write("models.py", MODELS)

    def solve(*names, budget=None, fresh=False, **settings):
        study = {
            "disciplines": [
                {"name": name, "file": "models.py", "settings": settings}
                for name in names
            ],
            "design_space": {n: {"lower_bound": 0, "upper_bound": 1} for n in "xy"},
            "scenario": {"objective_name": "f"},
        }
        if budget:
            doe = {"name": "LHS", "settings": {"n_samples": 6}}
            study["samples"] = {"disciplines": ["load"], "doe": doe}
            study["surrogates"] = [{"discipline": "load"}]
            study["scenario"]["refinement"] = {"max_simulations": budget}
        Path("calls.log").write_text("")
        scenario = run_study(study, fresh=fresh).summary["scenario"]
        return scenario, len(Path("calls.log").read_text())

    return solve


N_CHECKS = 7
"""Two stored points of each kind; a derivative needs its point to be run again."""


@pytest.mark.parametrize("names", [("load", "cost"), ("Cost",)])
def test_a_killed_optimiser_goes_on_from_where_it_was(solve, monkeypatch, names):
    whole, n_whole = solve(*names)
    n_done = n_whole - 4
    monkeypatch.setenv("KILL", str(n_done))
    with pytest.raises(KeyboardInterrupt):
        solve(*names, fresh=True)
    monkeypatch.delenv("KILL")
    resumed, n_resumed = solve(*names)
    assert resumed["design"] == whole["design"]
    assert n_resumed <= 4 + N_CHECKS < n_whole


def test_a_mixed_study_pays_only_for_its_new_steps(solve):
    n_first = solve("load", "cost", budget=1)[1]
    second, n_second = solve("load", "cost", budget=2)
    whole, n_whole = solve("load", "cost", budget=2, fresh=True)
    assert second["refinement"]["history"] == whole["refinement"]["history"]
    assert n_second <= n_whole - n_first + N_CHECKS
    assert solve("load", "cost", budget=2)[1] <= N_CHECKS


def test_the_runs_of_a_solver_that_has_changed_are_not_reused(solve, monkeypatch):
    solve("load", "cost")
    monkeypatch.setenv("TARGET", "0.8")
    assert solve("load", "cost")[0]["design"]["y"] == pytest.approx([0.8], abs=1e-3)


def test_a_quick_run_with_large_outputs_is_not_stored(solve):
    assert solve("Cost", size=20_000)[0]["status"] == "verified"
    journals = Path("gemseo_samples/runs").iterdir()
    assert 0 < sum(path.stat().st_size for path in journals) < 20_000

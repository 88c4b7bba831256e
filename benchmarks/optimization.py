"""Refinement through the study runner, beside egobox's Egor.

    python benchmarks/optimization.py {developed,held-out} [--egor PYTHON] [--cache DIR]
    python benchmarks/optimization.py {panel,sobieski}

A run starts from a Latin hypercube of 5 samples by variable. It succeeds when a
simulated point is within 1% of the optimum, with no constraint exceeded by more than
0.001, in 120 simulations at most, failed ones included.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
from joblib import Memory
from optimization_problems import HELD_OUT, MAX_SIMULATIONS, PROBLEMS
from scipy.stats import gmean, qmc

from gemseo_clustering.study import run_study
from gemseo_clustering.study.config.document import Document

HERE = Path(__file__).parent
STUDIES = HERE.parent / "doc/examples/studies"

SOLVER = """
import os, signal
import numpy as np
from optimization_problems import HELD_OUT, PROBLEMS, is_success

def solver(x):
    with open("runs.log", "a") as log:
        log.write(".")
    problem = (PROBLEMS | HELD_OUT)[{name!r}]
    cost, *constraints = outputs = problem.function(*x)
    if is_success(problem, outputs):
        os.kill({pid}, signal.SIGINT)  # Ctrl-C: the later steps would not count.
        signal.pause()
    constraints = np.array(constraints)
    return cost, constraints
"""

COUNTED_STRUCTURE = """
from gemseo.problems.mdo.sobieski import disciplines

class SobieskiStructure(disciplines.SobieskiStructure):
    def _run(self, input_data):
        with open("runs.log", "a") as log:
            log.write(".")
        return super()._run(input_data)
"""


@contextmanager
def work_beside(*files):
    """Work in a new folder, so that no simulation is reused, with some files."""
    with TemporaryDirectory() as folder, chdir(folder):
        for file in files:
            copy(file, folder)
        yield


def run(study):
    """Return a study's scenario, and all its processor seconds over its steps."""
    start = process_time()
    scenario = run_study(study).summary["scenario"]
    n_steps = scenario["refinement"]["n_simulations"]
    return scenario, (process_time() - start) / n_steps


def draw_points(problem, seed):
    """Return the first samples, which both optimisers get."""
    dimension = len(problem.bounds)
    unit = qmc.LatinHypercube(dimension, seed=seed).random(5 * dimension)
    return qmc.scale(unit, *np.transpose(problem.bounds)).tolist()


def run_egor(python, name, points, seed):
    """Return Egor's simulations at its first success, and its seconds by step."""
    process = subprocess.run(
        [python, HERE / "optimization_egor.py"],
        input=json.dumps([name, points, seed]),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(process.stdout.splitlines()[-1])


def run_ours(name, problem, points):
    """Return the study's simulations at its first success, and its seconds by step."""
    lower, upper = np.transpose(problem.bounds).tolist()
    study = {
        "disciplines": [{"name": "solver", "file": "solver.py"}],
        "design_space": {"x": {"lower_bound": lower, "upper_bound": upper}},
        "samples": {"doe": {"name": "CustomDOE", "settings": {"samples": points}}},
        "surrogates": [{"discipline": "solver"}],
        "scenario": {
            "objective_name": "cost",
            "constraints": [{"output_name": "constraints", "constraint_type": "ineq"}],
            "refinement": {"max_simulations": MAX_SIMULATIONS - len(points)},
        },
    }
    with work_beside(HERE / "optimization_problems.py"):
        Path("solver.py").write_text(SOLVER.format(name=name, pid=os.getpid()))
        start, has_succeeded = process_time(), False
        try:
            run_study(study)
        except KeyboardInterrupt:
            has_succeeded = True
        count = len(Path("runs.log").read_text())
    seconds = (process_time() - start) / max(count - len(points), 1)
    return count if has_succeeded else None, seconds


def compare(problems, options):
    """Print the successes and the median counts of both optimisers."""
    egor = Memory(options.cache, verbose=0).cache(run_egor, ignore=["python"])
    rows = []
    for name, problem in problems.items():
        for seed in range(5):
            points = draw_points(problem, seed)
            rows.append([name, "ours", *run_ours(name, problem, points)])
            rows.append([name, "Egor", *egor(options.egor, name, points, seed)])
            print(seed, *rows[-2:], flush=True)
    runs = pd.DataFrame(rows, columns=["problem", "optimizer", "count", "seconds"])
    runs = runs.assign(success=runs["count"].notna()).fillna({"count": MAX_SIMULATIONS})
    columns = {
        "success": "sum",
        "count": "median",
        "seconds": "median",
    }
    table = runs.groupby(["problem", "optimizer"], sort=False).agg(columns).unstack()
    print(table.round(2).to_string(), table["success"].sum().to_string(), sep="\n")
    print(f"Ratio: {gmean(table['count', 'ours'] / table['count', 'Egor']):.2f}")


def check_panel():
    """Run the shipped stiffened panel on ten seeds, and check each result anew."""
    problem = PROBLEMS["stiffened_panel"]
    study = Document(STUDIES / "stiffened_panel.yaml").read()
    for seed in range(1, 11):
        study["samples"]["doe"]["settings"]["seed"] = seed
        with work_beside(STUDIES / "stiffened_panel.py"):
            scenario, seconds = run(study)
        mass, *constraints = problem.function(*np.ravel([*scenario["design"].values()]))
        print(
            f"Seed {seed}: {scenario['status']}, {mass / problem.optimum - 1:.2%} over "
            f"the optimum, worst constraint {max(constraints):.1e}, "
            f"{scenario['refinement']['n_simulations']} steps of {seconds:.2f} s",
            flush=True,
        )


def check_sobieski():
    """Run the shipped Sobieski study on five seeds, beside the direct optimisation."""
    study = Document(STUDIES / "sobieski.yaml").read()
    direct = {key: study[key] for key in ("disciplines", "design_space", "scenario")}
    with work_beside():
        optimum = run_study(direct).summary["scenario"]["objective"]
    study["disciplines"][0] = {"name": "SobieskiStructure", "file": "structure.py"}
    for seed in range(1, 6):
        study["samples"]["doe"]["settings"]["seed"] = seed
        with work_beside():
            Path("structure.py").write_text(COUNTED_STRUCTURE)
            scenario, seconds = run(study)
            n_runs = len(Path("runs.log").read_text())
        gap = 1 - scenario["objective"] / optimum
        print(
            f"Seed {seed}: {scenario['status']}, {gap:.3%} "
            f"under {optimum:.1f}, {n_runs} runs of the structure, "
            f"{scenario['refinement']['n_simulations']} steps of {seconds:.2f} s",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["developed", "held-out", "panel", "sobieski"])
    parser.add_argument("--egor", default=sys.executable, help="a Python with egobox")
    parser.add_argument("--cache", type=Path, help="a folder that keeps Egor's results")
    options = parser.parse_args()
    logging.disable()
    if options.part == "panel":
        check_panel()
    elif options.part == "sobieski":
        check_sobieski()
    else:
        compare(PROBLEMS if options.part == "developed" else HELD_OUT, options)

"""The surrogate, with its default settings, beside Gaussian processes.

    python benchmarks/surrogate.py {responses,functions,held-out,optimum,speed,scaling}

An error is the RMSE on clean test points over their standard deviation,
and a figure is the median over the seeds or the splits.
"""

import argparse
import logging
import timeit
import tracemalloc
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from gemseo import create_design_space, create_scenario
from gemseo.datasets.io_dataset import IODataset
from gemseo.disciplines.auto_py import AutoPyDiscipline
from gemseo.disciplines.surrogate import SurrogateDiscipline
from gemseo.mlearning import create_regression_model
from joblib import Memory
from scipy.optimize import minimize
from scipy.stats import gmean, norm
from scipy.stats.qmc import LatinHypercube
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from surrogate_problems import (
    HELD_OUT,
    PROBLEMS,
    RELEASE_0_1_0,
    Problem,
    buckling,
    buckling_modes,
)

BEST_PEERS = {
    "airfoil_drag": 0.35,
    "airfoil_lift": 0.10,
    "borehole": 0.011,
    "engine_thrust": 0.0069,
    "flame_no": 0.018,
    "friedman_20": 0.039,
    "ishigami": 0.23,
    "steam_temperature": 0.046,
    "water_enthalpy": 0.28,
    "wing_weight": 0.013,
}
"""The lower error of GEMSEO's default process and of egobox 0.38.1, a slow peer.

egobox chose between a Matérn 5/2 and a squared-exponential kernel.
"""


def to_dataset(inputs, outputs):
    return IODataset.from_array(
        np.column_stack([inputs, outputs]),
        ["x", "y"],
        {"x": inputs.shape[1], "y": outputs.size // len(inputs)},
        {"x": "inputs", "y": "outputs"},
    )


def fit(name, inputs, outputs, **settings):
    model = create_regression_model(name, to_dataset(inputs, outputs), **settings)
    model.learn()
    return model


def fit_ours(inputs, outputs):
    return fit("FuzzyMOERegressor", inputs, outputs)


def fit_gemseo(inputs, outputs):
    model = create_regression_model("MOERegressor", to_dataset(inputs, outputs))
    model.set_clusterer("KMeans", n_clusters=3)
    model.set_regressor("PolynomialRegressor", degree=2)
    model.learn()
    return model


def fit_egobox(inputs, outputs):
    import egobox

    return egobox.Gpx.builder(seed=0).fit(inputs, outputs)


def fit_process(inputs, outputs):
    """Fit a Gaussian process that learns its noise, which outliers hurt less."""
    lengths = np.full(inputs.shape[1], 0.5)
    kernel = 1.0 * Matern(lengths, (0.01, 100), nu=2.5) + WhiteKernel(0.5, (1e-8, 10))
    settings = {"kernel": kernel, "n_restarts_optimizer": 0}
    return fit("GaussianProcessRegressor", inputs, outputs, **settings)


FITS = {"ours": fit_ours, "process": fit_process, "egobox": fit_egobox}


def measure_error(model, points, truth):
    return np.sqrt(np.mean((model.predict(points).ravel() - truth) ** 2)) / truth.std()


def assess(name, inputs, outputs, points, truth):
    """Return a model's error, its 95% coverage and its log score, lower if better."""
    model = FITS[name](inputs, outputs)
    if name == "egobox":
        return {name: measure_error(model, points, truth)}
    # GEMSEO's process gives its deviation in the units of its scaler.
    unit = np.ptp(outputs) if name == "process" else 1
    deviations = unit * model.predict_std(points).ravel() / truth.std()
    errors = (model.predict(points).ravel() - truth) / truth.std()
    return {
        name: np.sqrt(np.mean(errors**2)),
        f"{name} coverage": np.mean(abs(errors) < 1.96 * deviations),
        f"{name} score": -norm.logpdf(errors, scale=deviations).mean(),
    }


def compare(splits, peers, options):
    """Return the median errors, and the mean coverages and scores, of some splits."""
    assess_peer = Memory(options.cache, verbose=0).cache(assess)
    runs = [assess("ours", *split) for split in splits]
    for (run, split), peer in product(zip(runs, splits, strict=True), peers):
        run |= assess_peer(peer, *split)
    runs = pd.DataFrame(runs)
    return runs.mean().to_dict() | runs[["ours", *peers]].median().to_dict()


def read_responses(folder):
    """Read the three splits of each file NAME.npz: x0, y0, x_test0, y_test0..."""
    if folder is None:
        raise SystemExit("This part needs --folder.")
    return {
        path.stem: [
            (
                data[f"x{i}"],
                data[f"y{i}"].ravel(),
                data[f"x_test{i}"],
                data[f"y_test{i}"].ravel(),
            )
            for i in range(3)
        ]
        for path in sorted(folder.glob("*.npz"))
        for data in [np.load(path)]
    }


def draw_splits(problem, options, corrupted=False):
    test = problem.sample_test()
    return [(*problem.sample(seed, corrupted), *test) for seed in range(options.seeds)]


def compare_responses(options):
    rows = {}
    for name, splits in read_responses(options.folder).items():
        rows[name] = row = compare(splits, ["process"], options)
        row["ratio"] = row["ours"] / BEST_PEERS.get(name, row["process"])
    print(f"Process ratio: {gmean(show('Responses', rows)['ratio']):.2f}")


def compare_functions(options):
    for corrupted in (False, True):
        rows = {}
        for name, problem in PROBLEMS.items():
            splits = draw_splits(problem, options, corrupted)
            rows[name] = row = compare(splits, ["process"], options)
            row["over 0.1.0"] = row["ours"] / RELEASE_0_1_0[name][corrupted]
            row["over process"] = row["ours"] / row["process"]
        show("Corrupted" if corrupted else "Clean", rows)


def compare_held_out(options):
    rows = {}
    for name, problem in HELD_OUT.items():
        splits = draw_splits(problem, options)
        rows[name] = row = compare(splits, ["process", "egobox"], options)
        row["ratio"] = row["ours"] / min(row["process"], row["egobox"])
    print(f"Process ratio: {gmean(show('Held-out functions', rows)['ratio']):.2f}")


def compute_mass(x):
    """Weigh a skin of thickness t with stiffeners of height h, a and b apart."""
    a, b, h, t = x
    mass = np.array([t + h / a + h / b])
    return mass  # noqa: RET504, as AutoPyDiscipline reads the name.


def differentiate_mass(x):
    a, b, h, _ = x
    return np.array([[-h / a**2, -h / b**2, 1 / a + 1 / b, 1]])


def compare_optima(options):
    best = minimize(
        lambda x: compute_mass(x)[0],
        np.full(4, 1.5),
        bounds=[(1, 2)] * 4,
        constraints={"type": "ineq", "fun": lambda x: 2 - buckling_modes(*x)},
    )
    rows = {}
    for corrupted, fit_model in product((False, True), (fit_ours, fit_gemseo)):
        runs = []
        for seed in range(options.seeds):
            model = fit_model(*PROBLEMS["buckling"].sample(seed, corrupted))
            for start in 1 + LatinHypercube(4, seed=seed).random(9):
                result = optimise(model, start)
                runs.append(
                    {
                        "converged": result.is_feasible
                        and "Maximum" not in str(result.message),
                        "mass error": abs(result.f_opt / best.fun - 1),
                        "true excess": max(buckling(*result.x_opt) / 2 - 1, 0),
                    }
                )
        runs = pd.DataFrame(runs)
        rows["corrupted" if corrupted else "clean", fit_model.__name__] = {
            "runs": len(runs),
            "converged": runs["converged"].sum(),
            **runs[["mass error", "true excess"]].median(),
        }
    show(f"SLSQP; the true optimum is {best.x.round(3)}", rows)


def optimise(model, start):
    space = create_design_space()
    space.add_variable("x", 4, lower_bound=1.0, upper_bound=2.0, value=start)
    mass = AutoPyDiscipline(compute_mass, differentiate_mass)
    scenario = create_scenario(
        [SurrogateDiscipline(model), mass],
        "mass",
        space,
        formulation_name="DisciplinaryOpt",
    )
    scenario.add_constraint("y", "ineq", value=2.0)
    scenario.execute(algo_name="SLSQP", max_iter=100)
    return scenario.optimization_result


def clock(function, repeat=3):
    return min(timeit.repeat(function, number=1, repeat=repeat))


def compare_speed(options):
    groups = {"functions": {name: p.sample(0) for name, p in PROBLEMS.items()}}
    if options.folder:
        responses = read_responses(options.folder)
        groups["responses"] = {name: s[0][:2] for name, s in responses.items()}
    fit_ours(*PROBLEMS["jumps"].sample(0))  # Imports are not what is measured.
    for title, trainings in groups.items():
        rows = {}
        for name, training in trainings.items():
            ours, theirs = (
                clock(partial(f, *training), 1) for f in (fit_ours, fit_egobox)
            )
            rows[name] = {"ours": ours, "egobox": theirs, "speed-up": theirs / ours}
        table = show(f"Seconds a fit on the {title}", rows)
        print(f"Geometric mean: {gmean(table['speed-up']):.2f}")

    rows = {}
    for name in ("buckling", "Sobieski", "stall"):
        inputs, outputs = PROBLEMS[name].sample(0)
        ours, theirs = (
            1e6 * clock(partial(fit_model(inputs, outputs).predict, inputs[0]), 200)
            for fit_model in (fit_ours, fit_gemseo)
        )
        rows[name] = {"ours": ours, "MOERegressor": theirs, "speed-up": theirs / ours}
    show("Microseconds a prediction", rows)


def measure_scaling(_):
    def wide(*x):
        return np.sin(np.linspace(1, 0, 30) ** 3 @ x) + x[0] * x[1] + abs(x[2] - x[3])

    problems = {
        n: replace(PROBLEMS["buckling"], n_samples=n) for n in (5_000, 20_000, 100_000)
    }
    problems["2,000 in 30 inputs"] = Problem(wide, [0] * 30, [1] * 30, 2000)
    rows = {}
    for name, problem in problems.items():
        training = problem.sample(0, corrupted=True)
        tracemalloc.start()
        start = timeit.default_timer()
        model = fit_ours(*training)
        rows[name] = {
            "seconds": timeit.default_timer() - start,
            "peak MB": tracemalloc.get_traced_memory()[1] / 1e6,
            "error": measure_error(model, *problem.sample_test()),
        }
        tracemalloc.stop()
    show("Corrupted samples", rows)

    inputs = LatinHypercube(4, seed=0).random(150)
    kinks = (
        abs(inputs[:, :1] - np.linspace(0, 1, 500)) + inputs[:, 1:2] * inputs[:, 2:3]
    )
    seconds = clock(partial(fit_ours, inputs, kinks), 1)
    print(f"500 outputs with a kink each: {seconds:.1f} s")


def show(title, rows):
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format)}")
    return table


PARTS = {
    "responses": compare_responses,
    "functions": compare_functions,
    "held-out": compare_held_out,
    "optimum": compare_optima,
    "speed": compare_speed,
    "scaling": measure_scaling,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--folder", type=Path, help="the folder of the responses")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", help="a folder that keeps the peers' errors")
    options = parser.parse_args()
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore")
    PARTS[options.part](options)

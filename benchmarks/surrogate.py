"""The mixture of experts beside GEMSEO's mixtures, egobox and one Gaussian process.

    python benchmarks/surrogate.py {accuracy,count,smooth,optimum,speed,scaling}

An error is the RMSE on 2,000 clean points over their standard deviation,
and a figure is the median over the seeds.
"""

import argparse
import logging
import timeit
import tracemalloc
import warnings
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from gemseo import create_design_space, create_scenario
from gemseo.datasets.io_dataset import IODataset
from gemseo.disciplines.auto_py import AutoPyDiscipline
from gemseo.disciplines.surrogate import SurrogateDiscipline
from gemseo.mlearning import create_regression_model
from joblib import Memory
from scipy.optimize import minimize
from scipy.stats import gmean
from scipy.stats.qmc import LatinHypercube
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from surrogate_problems import HELD_OUT, PROBLEMS, buckling, buckling_modes

GAUSSIAN_PROCESS = {"n_restarts_optimizer": 1}


def to_dataset(inputs, outputs):
    dataset = IODataset()
    dataset.add_input_variable("x", inputs)
    dataset.add_output_variable("y", outputs)
    return dataset


def fit(name, inputs, outputs, **settings):
    model = create_regression_model(name, to_dataset(inputs, outputs), **settings)
    model.learn()
    return model


def fit_ours(inputs, outputs, count, **settings):
    return fit("FuzzyMOERegressor", inputs, outputs, n_clusters=count, **settings)


def fit_gemseo(inputs, outputs, count, clusterer="KMeans", hard=True):
    dataset = to_dataset(inputs, outputs)
    model = create_regression_model("MOERegressor", dataset, hard=hard)
    model.set_clusterer(clusterer, n_clusters=count)
    model.set_regressor("PolynomialRegressor", degree=2)
    model.learn()
    return model


def fit_egobox(inputs, outputs, count):
    import egobox

    return egobox.Gpx.builder(n_clusters=count, seed=0).fit(inputs, outputs)


def fit_process(inputs, outputs, count):
    """Fit a Gaussian process that learns its noise, which outliers hurt less."""
    lengths = np.full(inputs.shape[1], 0.5)
    kernel = 1.0 * Matern(lengths, (0.01, 100), nu=2.5) + WhiteKernel(0.5, (1e-8, 10))
    settings = {"kernel": kernel, "n_restarts_optimizer": 0}
    return fit("GaussianProcessRegressor", inputs, outputs, **settings)


MIXTURES = {
    f"{clusterer} {hard}": partial(fit_gemseo, clusterer=clusterer, hard=hard)
    for clusterer, hard in product(["KMeans", "GaussianMixture"], [True, False])
}
PEERS = MIXTURES | {"egobox": fit_egobox, "GP alone": fit_process}


def measure_error(model, test):
    points, truth = test
    return np.sqrt(np.mean((model.predict(points).ravel() - truth) ** 2)) / truth.std()


def try_peer(name, training, count, test):
    try:
        return measure_error(PEERS[name](*training, count), test)
    except KeyboardInterrupt:
        raise
    except BaseException:  # egobox's panics are not Exceptions.
        return np.nan


def compare_accuracy(problems, seeds, run_peer):
    for corrupted in (False, True):
        rows = {}
        for name, problem in problems.items():
            count, test, runs = problem.n_clusters, problem.sample_test(), []
            for seed in seeds:
                training = problem.sample(seed, corrupted)
                model = fit_ours(*training, count)
                runs.append(
                    {peer: run_peer(peer, training, count, test) for peer in PEERS}
                    | {"ours": measure_error(model, test)}
                    | {"rejected": len(model.rejected_samples) / problem.n_samples}
                )
            runs = pd.DataFrame(runs)
            medians = runs.median()
            baseline = medians[list(MIXTURES)].min()
            rows[name] = {
                "ours": medians["ours"],
                "GEMSEO's best": baseline,
                "ratio": medians["ours"] / baseline,
                **medians[["egobox", "GP alone"]],
                "egobox crashes": runs["egobox"].isna().sum(),
                "most rejected": runs["rejected"].max(),
            }
        table = show("Corrupted" if corrupted else "Clean", rows)
        for title, names in {"Tuning": PROBLEMS, "Held-out": HELD_OUT}.items():
            ratios = table["ratio"].filter(names).clip(lower=0.01)
            if len(ratios):
                print(f"{title} problems: geometric mean ratio {gmean(ratios):.3f}")


def compare_counts(problems, seeds, _):
    rows = {}
    for name, problem in problems.items():
        test = problem.sample_test()
        rows[name] = {
            count: np.median(
                [
                    measure_error(fit_ours(*problem.sample(s), count), test)
                    for s in seeds
                ]
            )
            for count in ["auto", *range(1, 7)]
        }
        rows[name]["ratio"] = rows[name]["auto"] / min(
            rows[name][k] for k in range(1, 7)
        )
    print(f"Geometric mean: {gmean(show('Error by count', rows)['ratio']):.2f}")


def compare_smooth(problems, seeds, _):
    settings = {
        "expert": "GaussianProcessRegressor",
        "expert_settings": GAUSSIAN_PROCESS,
    }
    rows = {}
    for name in sorted(problems.keys() & {"Rosenbrock", "Branin"}):
        test = problems[name].sample_test()
        for seed in seeds:
            training = problems[name].sample(seed)
            model = fit_ours(*training, "auto", **settings)
            alone = fit("GaussianProcessRegressor", *training, **GAUSSIAN_PROCESS)
            ratio = measure_error(model, test) / measure_error(alone, test)
            rows[name, seed] = {"count": model.n_clusters, "ratio": ratio}
    show("Gaussian-process experts over one Gaussian process", rows)


def compute_mass(x):
    """Weigh a skin of thickness t with stiffeners of height h, a and b apart."""
    a, b, h, t = x
    mass = np.array([t + h / a + h / b])
    return mass  # noqa: RET504, as AutoPyDiscipline reads the name.


def differentiate_mass(x):
    a, b, h, _ = x
    return np.array([[-h / a**2, -h / b**2, 1 / a + 1 / b, 1]])


def compare_optima(_, seeds, __):
    best = minimize(
        lambda x: compute_mass(x)[0],
        np.full(4, 1.5),
        bounds=[(1, 2)] * 4,
        constraints={"type": "ineq", "fun": lambda x: 2 - buckling_modes(*x)},
    )
    rows = {}
    for corrupted, fit_model in product((False, True), (fit_ours, fit_gemseo)):
        runs = []
        for seed in seeds:
            model = fit_model(*PROBLEMS["buckling"].sample(seed, corrupted), 3)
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


def compare_speed(problems, seeds, _):
    rows = {}
    for name, problem in problems.items():
        if problem.n_samples == 400:
            count, runs = problem.n_clusters, []
            for seed in seeds:
                training = problem.sample(seed)
                runs.append(
                    [
                        clock(partial(f, *training, count), 1)
                        for f in (fit_ours, fit_egobox)
                    ]
                )
            ours, theirs = np.median(runs, axis=0)
            rows[name] = {"ours": ours, "egobox": theirs, "ratio": ours / theirs}
    print(f"Geometric mean: {gmean(show('Seconds a fit', rows)['ratio']):.2f}")

    inputs, outputs = PROBLEMS["buckling"].sample(0)
    for point in (inputs[0], {"x": inputs[0]}):
        ours, theirs = (
            1e6 * clock(partial(fit_model(inputs, outputs, 3).predict, point), 500)
            for fit_model in (fit_ours, fit_gemseo)
        )
        print(
            f"One point as {type(point).__name__}: {ours:.0f} us, "
            f"MOERegressor {theirs:.0f} us, {theirs / ours:.1f} times more"
        )


def measure_scaling(*_):
    fit_ours(*PROBLEMS["jumps"].sample(0), 1)  # Imports are not what is measured.
    rows = {}
    for n_samples in (1_000, 10_000, 100_000):
        problem = replace(PROBLEMS["buckling"], n_samples=n_samples)
        learn = partial(fit_ours, *problem.sample(0, corrupted=True), 3)
        tracemalloc.start()
        error = measure_error(learn(), problem.sample_test())
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        rows[n_samples] = {"seconds": clock(learn, 1), "peak MB": peak, "error": error}
    show("Corrupted buckling, 3 experts", rows)


def show(title, rows):
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format)}")
    return table


PARTS = {
    "accuracy": compare_accuracy,
    "count": compare_counts,
    "smooth": compare_smooth,
    "optimum": compare_optima,
    "speed": compare_speed,
    "scaling": measure_scaling,
}

if __name__ == "__main__":
    every = PROBLEMS | HELD_OUT
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--problems", nargs="+", choices=every, default=every)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", help="a folder that keeps the peers' errors")
    options = parser.parse_args()
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore")
    PARTS[options.part](
        {name: every[name] for name in options.problems},
        range(options.seeds),
        Memory(options.cache, verbose=0).cache(try_peer),
    )

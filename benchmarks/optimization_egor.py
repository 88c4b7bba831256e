"""One run of egobox's Egor, for optimization.py. It needs only NumPy and egobox.

It reads a problem's name, the first points and a seed as JSON, and prints the number
of simulations at the first success, or null, and the seconds by step.
"""

import json
import os
import sys
from time import process_time

import egobox
import numpy as np
from optimization_problems import HELD_OUT, MAX_SIMULATIONS, PROBLEMS, is_success

name, points, seed = json.load(sys.stdin)
problem = (PROBLEMS | HELD_OUT)[name]
history = []


def simulate(point):
    try:
        history.append(problem.function(*point))
    except RuntimeError:
        history.append(None)
    if history[-1] and is_success(problem, history[-1]):
        finish(len(history))
    if len(history) == MAX_SIMULATIONS:
        finish(None)
    return history[-1]


def finish(count):
    n_steps = max(len(history) - len(points), 1)
    print(json.dumps([count, process_time() / n_steps]), flush=True)
    os._exit(0)  # Egor would take an exception for a failed simulation.


samples = [(point, outputs) for point in points if (outputs := simulate(point))]
inputs, outputs = map(np.array, zip(*samples, strict=True))
gap = [np.nan] * outputs.shape[1]
egor = egobox.Egor(
    np.array(problem.bounds, float),
    n_cstr=len(gap) - 1,
    x_doe=inputs,
    y_doe=outputs,
    failsafe_strategy=egobox.FailsafeStrategy.VIABILITY,
)
egor.minimize(
    lambda batch: np.array([simulate(point) or gap for point in batch.tolist()]),
    max_iters=MAX_SIMULATIONS,
    seed=seed,
)
finish(None)

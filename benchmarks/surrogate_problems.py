"""Functions with regimes, and how they are sampled and corrupted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gemseo.problems.mdo.sobieski.core.problem import SobieskiProblem
from scipy.stats.qmc import LatinHypercube


@dataclass(frozen=True)
class Problem:
    """A function on a box, with its numbers of samples and of experts."""

    function: Callable
    lower: list[float]
    upper: list[float]
    n_samples: int
    n_clusters: int
    on_grid: bool = False

    def sample(self, seed, corrupted=False):
        """Draw training data; corruption replaces 5% of the outputs."""
        rng = np.random.default_rng(seed)
        if self.on_grid:
            ticks = np.linspace(0, 1, round(self.n_samples**0.5))
            unit = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
        else:
            unit = LatinHypercube(len(self.lower), seed=rng).random(self.n_samples)
        inputs, outputs = self._evaluate(unit)
        if corrupted:
            rows = rng.choice(len(unit), round(0.05 * len(unit)), replace=False)
            extent = np.ptp(outputs)
            outputs[rows] = rng.uniform(
                outputs.min() - extent, outputs.max() + extent, len(rows)
            )
        return inputs, outputs

    def sample_test(self):
        """Draw 2,000 clean uniform points."""
        return self._evaluate(
            np.random.default_rng(12345).random((2000, len(self.lower)))
        )

    def _evaluate(self, unit):
        inputs = self.lower + unit * np.subtract(self.upper, self.lower)
        return inputs, self.function(*inputs.T)


def jumps(x):
    return np.select([x < 0.4, x < 0.8], [x**2, 3 * x + 1], np.sin(10 * x))


def kinks(*x):
    return np.abs(x).sum(axis=0)


def rosenbrock(a, b):
    return 100 * (b - a**2) ** 2 + (1 - a) ** 2


def wavy_step(a, b):
    above = b > 0.5 + 0.2 * np.sin(2 * np.pi * a)
    return np.where(above, 2 + np.cos(2 * a) + a * b / 2, a**2 + 0.5 * np.sin(2 * b))


def buckling_modes(a, b, h, t):
    return np.array(
        [b**2 / t**1.5, 1.1 * a**2 / (h * t**0.5), 1.9 * (t * h / (a * b)) ** 0.5]
    )


def buckling(a, b, h, t):
    return buckling_modes(a, b, h, t).max(axis=0)


def branin(a, b):
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def sobieski_mass(*columns):
    problem = SobieskiProblem()
    defaults = problem.get_default_inputs()
    masses = []
    for row in np.transpose(columns):
        shared = defaults["x_shared"].copy()
        shared[[0, 3, 4, 5]] = row[:4]
        outputs = problem.structure.execute(
            shared, defaults["y_21"], defaults["y_31"], row[4:]
        )
        masses.append(outputs[3][0])
    return np.array(masses)


def stall(angle, mach, aspect_ratio):
    """A wing's lift, which drops past an angle that falls with the Mach number."""
    slope = 0.11 / np.sqrt(1 - mach**2) * aspect_ratio / (aspect_ratio + 2)
    limit = 17 - 9 * mach
    after = 0.65 * slope * limit + 0.4 * np.sin(np.radians(2 * (angle - limit)))
    return np.where(angle < limit, slope * angle, after)


def contact(travel, gap, radius, stiffness):
    """A spring's force, with a Hertzian stop on either side."""
    overlap = np.maximum(abs(travel) - gap, 0)
    return stiffness * travel + 8 * np.sign(travel) * np.sqrt(radius) * overlap**1.5


def pipe(speed, diameter, roughness):
    """The pressure loss of an oil, laminar or else turbulent by Haaland's formula."""
    reynolds = speed * diameter / 2e-5
    turbulent = (-1.8 * np.log10((roughness / 3.7) ** 1.11 + 6.9 / reynolds)) ** -2
    return np.where(reynolds < 2300, 64 / reynolds, turbulent) * speed**2 / diameter


PROBLEMS = {
    "jumps": Problem(jumps, [0], [1], 200, 3),
    "kinks 2": Problem(kinks, [-1] * 2, [1] * 2, 200, 4),
    "kinks 5": Problem(kinks, [-1] * 5, [1] * 5, 400, 5),
    "kinks 10": Problem(kinks, [-1] * 10, [1] * 10, 400, 5),
    "Rosenbrock": Problem(rosenbrock, [-2] * 2, [2] * 2, 225, 3, on_grid=True),
    "wavy step": Problem(wavy_step, [0] * 2, [1] * 2, 400, 2),
    "buckling": Problem(buckling, [1] * 4, [2] * 4, 400, 3),
    "Branin": Problem(branin, [-5, 0], [10, 15], 200, 5),
    "Sobieski": Problem(
        sobieski_mass,
        [0.01, 2.5, 40, 500, 0.1, 0.75],
        [0.09, 8.5, 70, 1500, 0.4, 1.25],
        400,
        3,
    ),
}

# No choice in the method was made on these.
HELD_OUT = {
    "stall": Problem(stall, [0, 0.1, 5], [22, 0.7, 12], 300, 2),
    "contact": Problem(contact, [-1, 0.2, 0.5, 0.5], [1, 0.6, 2, 1.5], 400, 3),
    "pipe": Problem(pipe, [0.3, 0.03, 0], [2, 0.07, 0.03], 300, 2),
}

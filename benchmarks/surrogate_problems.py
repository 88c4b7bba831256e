"""Functions with regimes, and how they are sampled and corrupted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gemseo.problems.mdo.sobieski.core.problem import SobieskiProblem
from scipy.stats.qmc import LatinHypercube


@dataclass(frozen=True)
class Problem:
    """A function on a box, with its number of samples."""

    function: Callable
    lower: list[float]
    upper: list[float]
    n_samples: int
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
    "jumps": Problem(jumps, [0], [1], 200),
    "kinks 2": Problem(kinks, [-1] * 2, [1] * 2, 200),
    "kinks 5": Problem(kinks, [-1] * 5, [1] * 5, 400),
    "kinks 10": Problem(kinks, [-1] * 10, [1] * 10, 400),
    "Rosenbrock": Problem(rosenbrock, [-2] * 2, [2] * 2, 225, on_grid=True),
    "wavy step": Problem(wavy_step, [0] * 2, [1] * 2, 400),
    "buckling": Problem(buckling, [1] * 4, [2] * 4, 400),
    "Branin": Problem(branin, [-5, 0], [10, 15], 200),
    "Sobieski": Problem(
        sobieski_mass,
        [0.01, 2.5, 40, 500, 0.1, 0.75],
        [0.09, 8.5, 70, 1500, 0.4, 1.25],
        400,
    ),
    "stall": Problem(stall, [0, 0.1, 5], [22, 0.7, 12], 300),
    "contact": Problem(contact, [-1, 0.2, 0.5, 0.5], [1, 0.6, 2, 1.5], 400),
    "pipe": Problem(pipe, [0.3, 0.03, 0], [2, 0.07, 0.03], 300),
}

RELEASE_0_1_0 = {
    "jumps": (0.0805, 0.071),
    "kinks 2": (6.97e-05, 7.11e-05),
    "kinks 5": (0.169, 0.186),
    "kinks 10": (0.266, 0.27),
    "Rosenbrock": (2.48e-05, 2.42e-05),
    "wavy step": (0.118, 0.136),
    "buckling": (0.0175, 0.0293),
    "Branin": (9.88e-05, 8.96e-05),
    "Sobieski": (0.0227, 0.0185),
    "stall": (0.113, 0.167),
    "contact": (0.00153, 0.00597),
    "pipe": (0.0703, 0.0875),
}
"""The errors of release 0.1.0 with its defaults, clean and corrupted, on 5 seeds."""


def exchanger(area, flow, ratio, fouling):
    """The effectiveness of a counterflow heat exchanger."""
    decay = np.exp(-area * flow**-0.2 / (1 + fouling * flow**0.8) * (1 - ratio))
    return (1 - decay) / (1 - ratio * decay)


def breguet(mach, lift_to_drag, consumption, fuel, empty, payload):
    """The range of an aircraft whose drag rises past Mach 0.75."""
    efficiency = lift_to_drag / (1 + 40 * np.maximum(mach - 0.75, 0) ** 2)
    return mach * efficiency / consumption * np.log(1 + fuel / (empty + payload))


def column(length, radius, wall, modulus, strength):
    """The load of a tube that yields, buckles as a whole or wrinkles."""
    whole = np.pi**2 * modulus * radius**2 / (2 * length**2)
    stress = np.min([strength, whole, 0.2 * modulus * wall / radius], axis=0)
    return radius * wall * stress


def turbine(wind, radius, density):
    """The power of a wind turbine, which is capped, and stopped in a storm."""
    power = np.minimum(0.7e-6 * density * radius**2 * wind**3, 3)
    return np.where(wind < 22, power, 0.02 * wind)


def plate(speed, length, turbulence):
    """The heat transfer of a plate, whose boundary layer turns turbulent."""
    reynolds = speed * length / 1.5e-5
    is_laminar = reynolds < 8e5 / (1 + turbulence)
    return np.where(is_laminar, 0.3 * reynolds**0.5, 0.026 * reynolds**0.8) / length


def oscillator(time, damping, stiffness):
    return np.exp(-damping * time) * np.cos(np.sqrt(stiffness - damping**2) * time)


def two_peaks(*x):
    x = np.array(x).T
    first, second = ((x - 0.3) ** 2).sum(axis=1), ((x - 0.75) ** 2).sum(axis=1)
    return np.exp(-4 * first) + 0.7 * np.exp(-7 * second)


def springs(*stiffnesses):
    """The stiffness of five pairs of springs in series."""
    pairs = np.add(stiffnesses[:5], stiffnesses[5:])
    return 1 / (np.arange(1, 6) @ (1 / pairs))


# These are checked, but the method is not tuned on them.
HELD_OUT = {
    "exchanger": Problem(exchanger, [0.3, 0.3, 0.1, 0], [5, 3, 0.9, 1], 40),
    "Breguet": Problem(
        breguet, [0.6, 12, 0.5, 10, 35, 5], [0.9, 20, 0.8, 30, 50, 20], 90
    ),
    "column": Problem(column, [500, 20, 0.3, 6e4, 200], [2500, 60, 2, 8e4, 450], 150),
    "turbine": Problem(turbine, [3, 35, 1], [25, 55, 1.3], 150),
    "plate": Problem(plate, [2, 0.2, 0], [25, 1, 2], 150),
    "oscillator": Problem(oscillator, [0, 0.1, 2], [6, 0.6, 6], 120),
    "two peaks": Problem(two_peaks, [0] * 4, [1] * 4, 100),
    "springs": Problem(springs, [0.5] * 10, [3] * 10, 60),
}

"""Constrained problems with regimes and with regions where the simulation fails.

Each function returns the cost and the constraints, which must be at most 0.
"""

from collections.abc import Callable
from math import cos, exp, pi, radians, sin, sqrt
from typing import NamedTuple


class Problem(NamedTuple):
    """A function of the variables, their bounds, and the least feasible cost."""

    function: Callable[..., tuple[float, ...]]
    bounds: list[tuple[float, float]]
    optimum: float


def fail_if(condition):
    """Stand for a solver that crashes."""
    if condition:
        raise RuntimeError("The solver diverged.")


def panel(a, b, h, t):
    """Three buckling modes meet at the optimum."""
    fail_if(h / t > 1.45)
    modes = b**2 / t**1.5, 1.1 * a**2 / (h * sqrt(t)), 1.9 * sqrt(t * h / (a * b))
    return t * (1 + 0.6 * h / b) + 0.9 / a + 0.3 / b, max(modes) / 2 - 1


def welded_beam(h, length, t, b):
    """The welded beam of Ragsdell and Phillips (1976), with its worst mode."""
    p = 6000 / (sqrt(2) * h * length)
    radius = sqrt(length**2 + (h + t) ** 2) / 2
    inertia = 2 * sqrt(2) * h * length * (length**2 / 12 + (h + t) ** 2 / 4)
    q = 6000 * (14 + length / 2) * radius / inertia
    shear = sqrt(p**2 + q**2 + length * p * q / radius)
    load = 102372.4 * t * b**3 * (1 - 0.0282346 * t)
    modes = shear / 13600, 16.8 / (b * t**2), 6000 / load, 8.7808 / (b * t**3)
    cost = 1.10471 * h**2 * length + 0.04811 * t * b * (14 + length)
    return cost, max(modes) - 1, h - b


def stalling_wing(incidence, mach, aspect, area):
    """The optimum is at the edge of the stall, where the lift drops by a third."""
    fail_if(incidence * mach > 10.5)
    slope = 0.11 * aspect / ((aspect + 2) * sqrt(1 - mach**2))
    stall = 17 - 9 * mach
    lift = slope * incidence
    if incidence >= stall:
        lift = 0.65 * slope * stall + 0.4 * sin(radians(2 * (incidence - stall)))
    cost = area * (1 + 0.012 * aspect**1.5) + 8 * mach**2 + 3 * lift**2 / aspect
    return cost, 1 - lift * mach**2 * area / 0.35


def camel(a, b):
    """Six valleys, the deepest of them beside a disc of failures."""
    fail_if((a - 0.55) ** 2 + (b + 0.6) ** 2 < 0.2)
    cost = 3 + (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2
    return cost + 0.2 * b, -0.9 - a - b


def stiffened_panel(s, b, h, w, f, t):
    """Four buckling modes, and an optimum on the edge of the failures."""
    fail_if(h / w > 24 and b / s > 24)
    area = s * b + h * w + f * t
    stress = 900 * b / area
    k = 71000 * pi**2 / (12 * (1 - 0.33**2))
    z = (h**2 * w / 2 + f * t * h) / area
    inertia = b * s**3 / 12 + s * b * z**2 + w * h**3 / 12
    inertia += h * w * (h / 2 - z) ** 2 + f * t * (h - z) ** 2
    modes = (
        b**2 / (4 * k * s**2),
        h**2 / (4 * k * w**2),
        f**2 / (0.43 * k * t**2),
        600**2 * area / (71000 * pi**2 * inertia),
    )
    return 1.68 * area / b, stress / 380 - 1, stress * max(modes) - 1


def spring(d, diameter, coils):
    """The tension spring of Arora (1989), which cannot be wound too tight."""
    fail_if(diameter / d < 4)
    shear = (4 * diameter**2 - d * diameter) / (12566 * (diameter * d**3 - d**4))
    return (
        (coils + 2) * diameter * d**2,
        1 - diameter**3 * coils / (71785 * d**4),
        shear + 1 / (5108 * d**2) - 1,
        1 - 140.45 * d / (diameter**2 * coils),
    )


def waves(a, b):
    """The problem of Gramacy and others (2016), with three local optima."""
    fail_if(a > 0.55 and b < 0.3)
    wave = 1.5 - a - 2 * b - 0.5 * sin(2 * pi * (a**2 - 2 * b))
    return a + b, wave, a**2 + b**2 - 1.5


def cantilever(a, b, c, d, e):
    """The five hollow sections of Svanberg (1987), which must taper."""
    fail_if(e > 1.5 * a)
    deflection = 61 / a**3 + 37 / b**3 + 19 / c**3 + 7 / d**3 + 1 / e**3
    return 0.0624 * (a + b + c + d + e), deflection - 1


def vessel(shell, head, radius, length):
    """The pressure vessel of Sandgren (1990), with any thickness of plate."""
    fail_if(radius / shell > 75)
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = pi * radius**2 * (length + 4 * radius / 3)
    stress = max(0.0193 * radius / shell, 0.00954 * radius / head)
    return cost, stress - 1, 1 - volume / 1296000


def branin(a, b):
    """Branin's function on a slope, with a band of failures between its valleys."""
    fail_if(abs(a + 0.3 * b - 3) < 0.8)
    bowl = (b - 5.1 * a**2 / (4 * pi**2) + 5 * a / pi - 6) ** 2
    cost = bowl + 10 * (1 - 1 / (8 * pi)) * cos(a) + 20 + a
    return cost, exp(0.2 * (b - 11)) - 1


PROBLEMS = {
    "panel": Problem(panel, [(1, 2)] * 4, 2.30385),
    "welded_beam": Problem(
        welded_beam, [(0.125, 0.6), (2, 8), (5, 10), (0.125, 0.6)], 1.72485
    ),
    "stalling_wing": Problem(
        stalling_wing, [(2, 20), (0.2, 0.7), (5, 12), (0.5, 3)], 3.93811
    ),
    "camel": Problem(camel, [(-2, 2), (-1, 1)], 1.82463),
    "stiffened_panel": Problem(
        stiffened_panel,
        [(1.5, 5), (60, 160), (20, 60), (1, 4), (8, 30), (1, 4)],
        5.18486,
    ),
}
"""The problems on which the method was developed."""

HELD_OUT = {
    "spring": Problem(spring, [(0.05, 0.1), (0.25, 1), (2, 15)], 0.0126652),
    "waves": Problem(waves, [(0, 1)] * 2, 0.599788),
    "cantilever": Problem(cantilever, [(1, 10)] * 5, 1.339956),
    "vessel": Problem(vessel, [(0.5, 2), (0.3, 2), (30, 70), (20, 200)], 5885.33),
    "branin": Problem(branin, [(-5, 10), (0, 15)], 8.26946),
}
"""The problems that were only run once the method was fixed."""

MAX_SIMULATIONS = 120


def is_success(problem, outputs):
    """Tell whether a design is within 1% of the optimum, and feasible to 0.001."""
    cost, *constraints = outputs
    return cost <= 1.01 * problem.optimum and max(constraints) <= 1e-3

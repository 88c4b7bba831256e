"""A toy airfoil solver, with three flow regimes and two ways to fail."""

from math import sin, sqrt


def airfoil(incidence: float, mach: float) -> tuple[float, float, float]:
    """Compute the lift, drag and pitching moment coefficients.

    Args:
        incidence: The angle of attack, in degrees.
        mach: The Mach number.
    """
    is_stalled = incidence > 13 - 5 * mach
    has_shock = mach > 0.72 - 0.01 * incidence
    if is_stalled and mach > 0.78:
        raise RuntimeError("The solver diverged in the buffet.")

    if is_stalled:
        lift = 0.7 + 0.01 * incidence
        drag = 0.05 + 0.006 * incidence
        moment = -0.13 - 0.001 * incidence - 0.08 * mach
    else:
        lift = (0.2 + 0.07 * incidence) / sqrt(1 - 0.5 * mach**2)
        drag = 0.008 + 0.003 * incidence
        moment = -0.01 - 0.08 * mach
        if has_shock:
            drag += 0.07 * mach
            moment += 0.015 - 0.08 * mach

    # One run in fifty stops short of convergence, and says nothing.
    residual = (1e4 * sin(127 * incidence + 311 * mach)) % 1
    if residual < 0.02:
        drag = 12 * residual
        moment = 0.14 * sin(1e4 * residual) - 0.12
    return lift, drag, moment

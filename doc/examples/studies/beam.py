"""A steel cantilever of rectangular section, with a load at its tip. Units are SI."""

LENGTH, LOAD, MODULUS, DENSITY = 2.0, 5e3, 210e9, 7850.0


def weigh(width=0.05, height=0.1):
    mass = DENSITY * LENGTH * width * height
    return mass  # noqa: RET504 - GEMSEO names the output after the variable.


def bend(width=0.05, height=0.1):
    stiffness = MODULUS * width * height**3 / (4 * LENGTH**3)
    stress = 6 * LOAD * LENGTH / (width * height**2)
    return stiffness, stress

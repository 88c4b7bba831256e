"""A stand-in for a buckling solver, which crashes on slender panels."""

from math import pi

MODULUS = 71_000  # MPa
PLATE_MODULUS = MODULUS * pi**2 / (12 * (1 - 0.33**2))


def panel(skin, pitch, height, web, width, flange):
    """Weigh a compressed aluminium panel, and compare its stress with its limits.

    Args:
        skin: The thickness of the skin, in mm like all the others.
        pitch: The distance between the stiffeners.
        height: The height of their web.
        web: The thickness of their web.
        width: The width of their flange.
        flange: The thickness of their flange.
    """
    if height / web > 24 and pitch / skin > 24:
        raise RuntimeError("The eigenvalue solver did not converge.")

    area = skin * pitch + height * web + width * flange
    centroid = (height**2 * web / 2 + width * flange * height) / area
    inertia = (
        pitch * skin * (skin**2 / 12 + centroid**2)
        + height * web * (height**2 / 12 + (height / 2 - centroid) ** 2)
        + width * flange * (height - centroid) ** 2
    )
    critical_stress = min(
        4 * PLATE_MODULUS * (skin / pitch) ** 2,
        4 * PLATE_MODULUS * (web / height) ** 2,
        0.43 * PLATE_MODULUS * (flange / width) ** 2,
        MODULUS * pi**2 * inertia / (600**2 * area),
    )
    mass = 1.68 * area / pitch
    stress = 900 * pitch / area
    buckling = stress / critical_stress
    return mass, stress, buckling

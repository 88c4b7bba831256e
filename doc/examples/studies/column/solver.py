"""A stand-in for a finite element program: it reads a deck and writes its results.

It finds the buckling load of a steel tube, and stops with an error when the wall is
too thin for its mesh.
"""

import sys
from math import pi
from pathlib import Path

lines = Path("deck.txt").read_text().splitlines()
deck = {name.strip(): float(text) for name, text in (x.split("=") for x in lines)}
radius, thickness = deck["radius"], deck["thickness"]
if radius / thickness > 45:
    sys.exit("MESH ERROR: the elements of the wall are too distorted.")

length, modulus, density = 3000, 210_000, 7.85e-6
area = 2 * pi * radius * thickness
buckling_load = pi**2 * modulus * area * radius**2 / 2 / length**2
mass = density * area * length
Path("results.txt").write_text(f"mass = {mass!r}\nload = {buckling_load / 1000!r}\n")

import textwrap
from pathlib import Path

import numpy as np
import pytest

from gemseo_clustering.study.cli import main


@pytest.fixture
def write(tmp_path):
    """Write a file in the test's folder, without the indentation of the test."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def command(capsys):
    """Run the command, and return its status with what it printed."""

    def command(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return command


@pytest.fixture
def blobs(tmp_path) -> Path:
    """A table of three named groups on very different scales, with a far last row."""
    generator = np.random.default_rng(0)
    groups = generator.integers(3, size=150)
    centres = np.array([[0, 0], [1, 0], [0, 1]])
    points = (centres[groups] + generator.normal(0, 0.05, (150, 2))) * [1e4, 1e-3]
    rows = [f"g{g},{a:.2f},{b:.7f}" for g, (a, b) in zip(groups, points, strict=True)]
    path = tmp_path / "blobs.csv"
    path.write_text("\n".join(["group,mass,gap", *rows, "far,90000,0.009\n"]))
    return path

"""The designs that a refinement has chosen, kept so that a later run goes on."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from pathlib import Path

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.samples import Variables

Kind = Literal["sample", "global", "local", "nearby", "poll", "exploration"]


class Proposal(NamedTuple):
    """A design to simulate."""

    kind: Kind
    design: Array

    predicted: Variables
    """The variables that the surrogates predict there."""

    radius: float = 0
    """The radius of the trust region, for a local step."""


class Batch(NamedTuple):
    """The designs of one step, which are simulated at once."""

    proposals: list[Proposal]

    penalty: float
    """The weight of the violations when they were chosen."""


def read_batches(path: Path) -> list[Batch]:
    """Read the batches of a file, up to any line that a kill has cut short."""
    batches = []
    with suppress(OSError, ValueError, TypeError):
        for line in path.read_text().splitlines():
            rows, penalty = json.loads(line)
            proposals = [
                Proposal(
                    kind,
                    np.array(design),
                    {name: np.array(value) for name, value in predicted.items()},
                    radius,
                )
                for kind, design, predicted, radius in rows
            ]
            batches.append(Batch(proposals, penalty))
    return batches


def write_batches(path: Path, batches: list[Batch], mode: str) -> None:
    """Write batches one a line, to a file that is opened in some mode."""
    path.parent.mkdir(exist_ok=True)
    with path.open(mode) as file:
        for batch in batches:
            print(json.dumps(batch, default=np.ndarray.tolist), file=file)

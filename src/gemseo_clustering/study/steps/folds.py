"""The samples that the validation of a surrogate holds out."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.errors import StudyError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.study.samples import SampleTable

N_FOLDS = 5

FOLD_SEED = 0

_ENOUGH_HELD_OUT = 200
"""The number of held-out samples after which more folds are not worth their fits."""


def choose_folds(
    samples: SampleTable, rows: np.ndarray, input_names: Sequence[str]
) -> list[np.ndarray]:
    """Return the places among some rows to hold out in turn: five folds, or fewer.

    The copies of a sample go together, or else each would give the others away.
    """
    inputs = np.column_stack([samples.variables[name][rows] for name in input_names])
    _, first, copies = np.unique(inputs, True, True, axis=0)
    if len(first) < N_FOLDS:
        raise StudyError(
            f"A surrogate needs {N_FOLDS} samples; there are {len(first)}."
        )
    order = np.random.default_rng(FOLD_SEED).permutation(np.sort(first))
    parts = np.array_split(order, N_FOLDS)
    folds = [np.flatnonzero(np.isin(first[copies], part)) for part in parts]
    return folds[: int(np.ceil(_ENOUGH_HELD_OUT / len(parts[0])))]

"""The samples that are already paid for, as candidates for the best design."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.assembly import (
    find_needed_names,
    keep_needed,
)
from gemseo_clustering.study.optimization.goal import Evaluation
from gemseo_clustering.study.optimization.surrogates.screening import Part, Screen
from gemseo_clustering.study.optimization.surrogates.stand_in import StandIn

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Goal
    from gemseo_clustering.study.optimization.true_model import TrueModel
    from gemseo_clustering.study.samples import SampleTable

_MAX_COMPLETED = 1000
"""The number of samples for which other disciplines compute the missing outputs."""


def adopt_samples(true_model: TrueModel, table: SampleTable) -> list[Evaluation]:
    """Give the true model the rows that are its own simulations.

    Returns:
        The evaluations among them that a surrogate took for outliers.
    """
    system, box = true_model.system, true_model.box
    names = table.variables.keys()
    if sorted(table.simulated_by) != sorted(system.discipline_names) or not {
        *system.output_names
    } <= names <= {*box.start, *system.numeric_names}:
        return []
    rows = _find_designs(box, table, system.output_names)
    rows = rows[rows >= table.n_read]
    adopted = true_model.adopt(table.variables, rows)
    return [e for e, row in zip(adopted, rows, strict=True) if row in table.rejected]


def find_best_sample(
    goal: Goal,
    box: Box,
    disciplines: Sequence[Part],
    table: SampleTable,
) -> Evaluation | None:
    """Return the best row of a table, once completed by the disciplines that it lacks.

    The row is not verified: the table may be old, or cover one discipline alone.
    """
    needed = find_needed_names(disciplines, goal.output_names)
    names = table.variables.keys()
    free = (names - box.start.keys()).union(*(d.io.output_grammar for d in disciplines))
    known: set[str] = set()
    others = []
    for discipline in keep_needed(disciplines, needed):
        outputs = needed.intersection(discipline.io.output_grammar)
        if outputs <= names and free.isdisjoint(discipline.io.input_grammar):
            known |= outputs
        else:
            others.append(discipline)
    # Only beside a surrogate is a true discipline taken to be cheap.
    has_surrogates = any(isinstance(d, StandIn) for d in disciplines)
    if not known or (others and not has_surrogates):
        return None

    rows = np.setdiff1d(_find_designs(box, table, sorted(known)), [*table.rejected])
    rows = rows[:_MAX_COMPLETED] if others else rows
    values = box.split(_join(box, table)[rows])
    values |= {name: table.variables[name][rows] for name in known}
    if others:
        values = Screen(others).predict(values)
    if (row := goal.find_best_row(values)) is None:
        return None
    best = {name: value[row] for name, value in values.items()}
    return Evaluation(box.join(best), best)


def _join(box: Box, table: SampleTable) -> Array:
    """Return the design of each row; a variable that it lacks is at its start."""
    return np.hstack(
        [
            table.variables.get(name, np.tile(value, (len(table), 1)))
            for name, value in box.start.items()
        ]
    )


def _find_designs(box: Box, table: SampleTable, output_names: list[str]) -> Array:
    """Return the rows that are in the design space and have some outputs."""
    designs = _join(box, table)
    if designs.shape[1] != len(box.widths):
        return np.empty(0, int)
    outputs = np.hstack([table.variables[name] for name in output_names])
    is_inside = (box.project(designs) == designs).all(axis=1)
    return np.flatnonzero(is_inside & np.isfinite(outputs).all(axis=1))

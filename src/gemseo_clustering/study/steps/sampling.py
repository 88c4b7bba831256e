"""The sampling step: the sources of samples."""

from __future__ import annotations

import re
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from gemseo_clustering.data.tables.cells import INPUTS, OUTPUTS
from gemseo_clustering.data.tables.options import TableError
from gemseo_clustering.data.tables.reader import Table
from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.config.algorithm_names import check_choice, find_seed
from gemseo_clustering.study.errors import StudyError, check_names, error_context
from gemseo_clustering.study.samples import SampleTable, to_columns
from gemseo_clustering.study.simulation.design_space import (
    check_variables,
    create_design_space,
)
from gemseo_clustering.study.simulation.disciplines import find_discipline
from gemseo_clustering.study.simulation.doe import compute_points
from gemseo_clustering.study.simulation.system import System

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo.algos.design_space import DesignSpace

    from gemseo_clustering.study.config.sections import (
        Choice,
        SamplesSection,
        TableSection,
    )
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.simulator import Simulator


class SampleSource(Protocol):
    """Samples whose names and number are known before they are paid for."""

    groups: dict[str, str]
    """The group of each variable."""

    n_samples: int

    def preview(self) -> SampleTable:
        """Return the samples with made-up values for what must be simulated."""

    def collect(self, simulator: Simulator) -> SampleTable:
        """Return the samples."""


class TableSource:
    """A table file as a source of samples."""

    def __init__(self, section: TableSection, inputs: list[str] | None = None) -> None:
        self.file = section.file
        try:
            self._table = table = Table(section, inputs)
        except TableError as error:
            # The message names options as the command does.
            flags = re.findall(r" --(?:no-)?([a-z-]+)", text := str(error))
            keys = " or ".join(dict.fromkeys(flags)).replace("-", "_")
            text += f" In a study file, set {keys}." * bool(keys)
            raise StudyError(text, *error.key) from None
        self.groups, self.n_samples = table.groups, table.n_samples

    def collect(self, simulator: Simulator | None = None) -> SampleTable:
        return self.preview()

    def preview(self) -> SampleTable:
        table = self._table
        gaps: dict[int, list[str]] = {}
        for name, values in table.variables.items():
            for row in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
                gaps.setdefault(row, []).append(name)
        errors = {
            row: f"Missing or not finite: {enumerate_names(names)}"
            for row, names in gaps.items()
        }
        for name in table.categories:
            for row in np.flatnonzero(table.columns[name] == "").tolist():
                errors.setdefault(row, f"Missing: {name}")
        summary = {
            "table": str(self.file),
            "left_out": table.left_out,
            "units": table.units,
            "skipped": table.skipped,
        }
        return SampleTable(
            table.variables, table.columns, summary, errors, table.categories
        )


class DOESource:
    """Disciplines and a design of experiments as a source of samples."""

    system: System
    """What is simulated."""

    space: DesignSpace
    """The variables that the DOE varies."""

    fixed_inputs: dict[str, Any]
    """The values of the inputs that it does not vary."""

    def __init__(
        self,
        section: SamplesSection,
        doe: Choice,
        loaded: Sequence[LoadedDiscipline],
        study_space: DesignSpace | None,
        may_all_fail: bool,
    ) -> None:
        self._may_all_fail = may_all_fail
        names = section.disciplines
        check_names(names, [item.name for item in loaded], "discipline", "disciplines")
        with error_context("disciplines"):
            loaded = [find_discipline(loaded, name) for name in names] or loaded
        if not loaded:
            raise StudyError("A doe needs disciplines: list them in the study.", "doe")

        self.space = _choose_space(section, loaded, study_space)
        with error_context("mda"):
            check_choice("MDA", section.mda)
        self.system = System(loaded, self.space, section.mda, section.output_names)
        self.groups = dict.fromkeys(self.space, INPUTS)
        self.groups |= dict.fromkeys(self.system.output_names, OUTPUTS)

        self.fixed_inputs = {
            name: value
            for item in loaded
            for name, value in item.discipline.io.input_grammar.defaults.items()
            if name not in self.space and name not in self.system.numeric_names
        }

        self._doe_name = doe.name
        with error_context("doe"):
            self._settings = check_choice("DOE algorithm", doe)
            self._points = compute_points(doe.name, self._settings, self.space)
        self.n_samples = len(self._points)
        self._inputs = {
            name: self._points[:, places]
            for name, places in self.space.names_to_indices.items()
        }

    def preview(self) -> SampleTable:
        # Smooth, positive and distinct outputs, which no model has a reason to refuse.
        points = self._points - self._points.min(axis=0)
        points /= np.where(points.any(axis=0), points.max(axis=0), 1)
        ramp = points @ np.linspace(1, 2, points.shape[1])[:, None] / points.shape[1]
        outputs = enumerate(self.system.output_names)
        variables = self._inputs | {name: 2 + np.sin(ramp + i) for i, name in outputs}
        return SampleTable(variables, {}, {})

    def collect(self, simulator: Simulator) -> SampleTable:
        simulations = simulator.simulate(
            self.system,
            self._points,
            n_processes=self._settings.get("n_processes"),
            show_progress=True,
        )
        errors = {row: s.reason for row, s in enumerate(simulations) if s.error}
        # Outputs with a NaN beside them may still serve a step that needs no other.
        if not (self._may_all_fail or any(s.outputs for s in simulations)):
            raise StudyError(f"Every simulation failed; the first: {errors[0]}")

        variables = self._inputs.copy()
        for name in self.system.output_names:
            variables[name] = _stack([s.outputs.get(name) for s in simulations])
            for row in np.flatnonzero(~np.isfinite(variables[name]).all(axis=1)):
                errors.setdefault(int(row), f"{name} has another size than elsewhere")
        reused = [simulation for simulation in simulations if simulation.is_reused]
        n_skipped = sum(bool(simulation.error) for simulation in reused)
        summary = {
            "disciplines": self.system.discipline_names,
            "doe": self._doe_name,
            "seed": find_seed(self._settings),
            "n_reused": len(reused) - n_skipped,
            "n_skipped": n_skipped,
        } | simulator.describe_reuse(self.system)
        names = self.system.discipline_names
        return SampleTable(
            variables, to_columns(variables), summary, errors, simulated_by=names
        )


def _choose_space(
    section: SamplesSection,
    loaded: Sequence[LoadedDiscipline],
    study_space: DesignSpace | None,
) -> DesignSpace:
    """Keep the design variables that the disciplines read and do not compute."""
    disciplines = [item.discipline for item in loaded]
    inputs = {name for d in disciplines for name in d.io.input_grammar}
    inputs.difference_update(*(d.io.output_grammar for d in disciplines))
    space = deepcopy(study_space)
    if section.design_space is not None:
        with error_context("design_space"):
            space = create_design_space(section.design_space)
        check_variables(section.design_space, inputs)
    if space is None or inputs.isdisjoint(space):
        raise StudyError(
            "A doe needs a design_space with inputs of the disciplines.", "doe"
        )
    return space.filter([name for name in space if name in inputs])


def _stack(rows: list[list[float] | None]) -> np.ndarray:
    """Stack the values of an output, with NaN where it has not its usual size."""
    size = np.bincount([len(row) for row in rows if row], minlength=2)[1:].argmax() + 1
    gap = [np.nan] * size
    return np.array([row if row and len(row) == size else gap for row in rows], float)

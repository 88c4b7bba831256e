"""The samples of disciplines on a design of experiments."""

from __future__ import annotations

import hashlib
import json
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from gemseo.algos.doe.base_doe_settings import BaseDOESettings
from gemseo.algos.doe.factory import DOELibraryFactory

from gemseo_clustering.data.tables.cells import INPUTS, OUTPUTS
from gemseo_clustering.study.config.algorithm_names import check_choice, find_seed
from gemseo_clustering.study.errors import StudyError, check_names, error_context
from gemseo_clustering.study.progress import LOGGER, create_bar
from gemseo_clustering.study.samples import SampleTable, to_columns
from gemseo_clustering.study.simulation.design_space import (
    check_variables,
    create_design_space,
)
from gemseo_clustering.study.simulation.disciplines import find_discipline
from gemseo_clustering.study.simulation.simulator import Simulator
from gemseo_clustering.study.simulation.store import Outputs, Point, Store

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo.algos.design_space import DesignSpace

    from gemseo_clustering.study.config.sections import Choice, SamplesSection
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline

MAX_VALUES = 50_000_000
"""The largest number of samples times the dimension of the design space."""

_DRIVER_SETTINGS = BaseDOESettings.model_fields.keys() - {"n_processes"}
"""The settings of GEMSEO's own loop over the samples, which a study replaces."""


class DOESource:
    """Disciplines and a design of experiments as a source of samples."""

    def __init__(
        self,
        section: SamplesSection,
        doe: Choice,
        loaded: Sequence[LoadedDiscipline],
        nominal: DesignSpace | None,
    ) -> None:
        check_names(
            section.disciplines, [m.name for m in loaded], "discipline", "disciplines"
        )
        with error_context("disciplines"):
            chosen = [find_discipline(loaded, name) for name in section.disciplines]
        self._loaded = chosen or loaded
        if not self._loaded:
            raise StudyError("A doe needs disciplines: list them in the study.", "doe")

        self._nominal = nominal
        self._space = self._choose_space(section)
        with error_context("mda"):
            check_choice("MDA", section.mda)
        self._simulator = Simulator(self._loaded, self._space, section.mda)
        output_names = self._simulator.output_names
        check_names(section.output_names, output_names, "output", "output_names")
        self._output_names = section.output_names or output_names
        self.groups = dict.fromkeys(self._space, INPUTS)
        self.groups |= dict.fromkeys(self._output_names, OUTPUTS)

        self._doe_name = doe.name
        with error_context("doe"):
            self._settings = check_choice("DOE algorithm", doe)
            self._points = self._compute_points()
        self.n_samples = len(self._points)
        self._fingerprint = self._compute_fingerprint()

    def collect(self) -> SampleTable:
        digests = {k: v for item in self._loaded for k, v in item.digests.items()}
        store = Store(Path.cwd(), self._fingerprint, digests)
        known = store.load()
        points = list(map(tuple, self._points.tolist()))
        n_reused = sum(point in known for point in points)
        todo = [point for point in dict.fromkeys(points) if point not in known]
        failures = self._simulate(todo, store, known) if todo else {}
        if len(failures) == len(set(points)):
            raise StudyError(f"Every simulation failed; the first: {failures[todo[0]]}")

        errors = {row: failures[p] for row, p in enumerate(points) if p in failures}
        variables = {
            name: self._points[:, places]
            for name, places in self._space.names_to_indices.items()
        }
        results = [known.get(point, {}) for point in points]
        for name in self._output_names:
            variables[name] = _stack([result.get(name) for result in results])
            for row in np.flatnonzero(~np.isfinite(variables[name]).all(axis=1)):
                errors.setdefault(int(row), f"{name} is not finite or has another size")
        summary = {
            "disciplines": [item.name for item in self._loaded],
            "doe": self._doe_name,
            "seed": find_seed(self._settings),
            "n_reused": n_reused,
        }
        return SampleTable(variables, to_columns(variables), summary, errors)

    def _choose_space(self, section: SamplesSection) -> DesignSpace:
        """Keep the design variables that the disciplines read and do not compute."""
        disciplines = [item.discipline for item in self._loaded]
        inputs = {name for d in disciplines for name in d.io.input_grammar}
        inputs.difference_update(*(d.io.output_grammar for d in disciplines))
        space = deepcopy(self._nominal)
        if section.design_space is not None:
            with error_context("design_space"):
                space = create_design_space(section.design_space)
            check_variables(section.design_space, inputs)
        if space is None or inputs.isdisjoint(space):
            raise StudyError(
                "A doe needs a design_space with inputs of the disciplines.", "doe"
            )
        return space.filter([name for name in space if name in inputs])

    def _compute_points(self) -> np.ndarray:
        for name in self._settings.keys() & _DRIVER_SETTINGS:
            raise StudyError("A study does not take this setting.", "settings", name)
        if (
            float(self._settings.get("n_samples", 0)) * self._space.dimension
            > MAX_VALUES
        ):
            raise StudyError(
                f"A DOE holds at most {MAX_VALUES:,} values.", "settings", "n_samples"
            )
        library = DOELibraryFactory().create(self._doe_name)
        return library.compute_doe(self._space, **self._settings).astype(float)

    def _compute_fingerprint(self) -> str:
        """Digest all that the outputs at a point depend on, but the files read."""
        parts: list[object] = [
            [(name, size, self._space.get_type(name))]
            for name, size in self._space.variable_sizes.items()
        ]
        parts.append(self._simulator.mda.model_dump())
        for item in self._loaded:
            defaults = item.discipline.io.input_grammar.defaults
            fixed = {n: defaults[n] for n in sorted(defaults) if n not in self._space}
            parts += [item.identity, fixed]
        text = json.dumps(parts, default=_spell)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def _simulate(
        self, points: list[Point], store: Store, known: dict[Point, Outputs]
    ) -> dict[Point, str]:
        """Add the simulations at some points to those known, and return the failures.

        A failure is not stored, since its cause may be gone at the next run.
        """
        LOGGER.info("Running %s simulations", f"{len(points):,}")
        n_processes = min(int(self._settings.get("n_processes", 1)), len(points))
        simulations = self._simulator.simulate_all(points, n_processes, self._nominal)
        failures = {}
        with store.open(), closing(simulations), create_bar(len(points)) as bar:
            for point, outputs, error, digests in simulations:
                store.add_digests(digests)
                if error:
                    failures[point] = error
                else:
                    store.add(point, outputs)
                    known[point] = outputs
                bar.update()
        return failures


def _spell(value: object) -> object:
    """Spell what JSON cannot, in full: NumPy's own text shortens long arrays."""
    return value.tolist() if isinstance(value, np.ndarray) else repr(value)


def _stack(rows: list[list[float] | None]) -> np.ndarray:
    """Stack the values of an output, with NaN where it has not its usual size."""
    size = np.bincount([len(row) for row in rows if row], minlength=2)[1:].argmax() + 1
    gap = [np.nan] * size
    return np.array([row if row and len(row) == size else gap for row in rows], float)

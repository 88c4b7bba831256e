"""A study: checked as a whole, then run step by step."""

from __future__ import annotations

import platform
import re
from contextlib import chdir, closing
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.data.tables.cells import OUTPUTS
from gemseo_clustering.study.errors import Key, StudyError, error_context
from gemseo_clustering.study.output.failures import describe_failures
from gemseo_clustering.study.output.folder import choose_folder
from gemseo_clustering.study.output.results import Results, write_results
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.progress import restore_interruption
from gemseo_clustering.study.samples import add_columns
from gemseo_clustering.study.simulation.design_space import (
    check_variables,
    create_design_space,
)
from gemseo_clustering.study.simulation.disciplines import (
    LoadedDiscipline,
    find_discipline,
    load_discipline,
)
from gemseo_clustering.study.simulation.simulator import Simulator
from gemseo_clustering.study.steps.clustering import ClusteringStep
from gemseo_clustering.study.steps.pooling import PooledSource
from gemseo_clustering.study.steps.sampling import DOESource, TableSource

if TYPE_CHECKING:
    from gemseo_clustering.study.config.document import Document
    from gemseo_clustering.study.config.sections import (
        SamplesSection,
        StudyFile,
        SurrogateSection,
    )
    from gemseo_clustering.study.samples import SampleTable
    from gemseo_clustering.study.simulation.workers.protocol import Pool
    from gemseo_clustering.study.steps.sampling import SampleSource
    from gemseo_clustering.study.steps.surrogate import SurrogateStep

_PACKAGES = (
    *("gemseo-clustering", "gemseo", "jax", "numpy"),
    *("pandas", "scikit-learn", "scipy"),
)
"""The packages whose versions the summary gives."""


class Study:
    """A study that has been checked and is ready to run."""

    def __init__(self, file: StudyFile, document: Document, pool: Pool) -> None:
        self._file, self._document, self._pool = file, document, pool
        self._inputs: list[Path] = []
        self._sources: dict[SampleSource, tuple[str, Key]] = {}
        """The suffix in the results and the key of each source of samples."""
        with document.locate_errors(), chdir(document.folder):
            self._check()

    def run(
        self, output: str | Path = "", *, overwrite: bool = False, fresh: bool = False
    ) -> Results:
        """Run the study and write its results.

        Args:
            output: The results folder. If empty, take the one that the study names,
                or else a new one beside the study file.
            overwrite: Whether to replace the results of an earlier run.
            fresh: Whether to ignore the stored simulations.

        Returns:
            The results.

        Raises:
            StudyError: When the folder holds results, or a step fails.
        """
        document = self._document
        if not output and self._file.output:
            output = document.folder / self._file.output
        default = document.folder / f"{document.name}_results"
        with error_context():
            folder = choose_folder(output, default, overwrite, self._inputs)
        restore_interruption()
        simulator = Simulator(self._file.simulations, self._pool, fresh)
        with document.locate_errors(), chdir(document.folder), closing(simulator):
            step_results = self._run_steps(simulator)
        header = {
            "title": self._file.title or document.name,
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in _PACKAGES},
        }
        with error_context():
            return write_results(folder, header, step_results, overwrite)

    def _check(self) -> None:
        """Create and check everything that takes no simulation."""
        file = self._file
        if not (file.samples or file.surrogates or file.scenario or file.clustering):
            raise StudyError("There is nothing to do: add samples or a scenario.")

        if file.simulations.scheduler and not find_spec("distributed"):
            text = 'This needs Dask: pip install "gemseo-clustering[dask]".'
            raise StudyError(text, "simulations", "scheduler")

        self._space, values = None, {}
        if file.design_space is not None:
            with error_context("design_space"):
                self._space = create_design_space(file.design_space)
            values = self._space.get_current_value(as_dict=True)
        self._loaded: list[LoadedDiscipline] = []
        for position, discipline in enumerate(file.disciplines):
            with error_context("disciplines", position):
                self._loaded.append(load_discipline(discipline, values))
        if all(surrogate.discipline for surrogate in file.surrogates):
            self._check_design_variables([])

        self._source = file.samples and self._add_source(file.samples, "", "samples")
        self._clustering = None
        if file.clustering:
            with error_context("clustering"):
                self._clustering = ClusteringStep(file.clustering, self._get_source())
        self._surrogates: list[SurrogateStep] = []
        for position, surrogate in enumerate(file.surrogates):
            self._surrogates.append(self._create_surrogate(surrogate, position))
        self._check_design_variables(self._surrogates)

        self._optimization = None
        if file.scenario:
            # GEMSEO's scenarios and MDAs are slow to import.
            from gemseo_clustering.study.steps.optimization import OptimizationStep

            with error_context("scenario"):
                self._optimization = OptimizationStep(
                    file.scenario, self._loaded, self._surrogates, self._space
                )

    def _check_design_variables(self, surrogates: list[SurrogateStep]) -> None:
        grammars = [item.discipline.io.input_grammar for item in self._loaded]
        names = set().union(*grammars, *(s.input_names for s in surrogates))
        check_variables(self._file.design_space, names)

    def _get_source(self) -> SampleSource:
        if not self._source:
            raise StudyError("This needs the study's samples.")
        return self._source

    def _add_source(
        self, section: SamplesSection, suffix: str, *key: str | int
    ) -> SampleSource:
        tables, doe = [], None
        has_verdict = self._file.scenario is not None
        is_list = isinstance(section.table, list)
        for position, table in enumerate(section.tables):
            with error_context(*key, "table", *[position] * is_list):
                tables.append(TableSource(table, self._list_inputs()))
            self._inputs.append(table.file.resolve())
        with error_context(*key):
            if section.doe:
                doe = DOESource(
                    section, section.doe, self._loaded, self._space, has_verdict
                )
            sources: list[SampleSource] = [*filter(None, [*tables, doe])]
            source = PooledSource(tables, doe) if sources[1:] else sources[0]
        self._sources[source] = suffix, key
        return source

    def _list_inputs(self) -> list[str] | None:
        """Return the inputs that are named, or ``None`` if none may be a category."""
        lists = [s.settings.get("input_names") for s in self._file.surrogates]
        names = [name for items in lists if isinstance(items, list) for name in items]
        # An optimiser cannot vary a category, so none is then taken by default.
        return names if names or (lists and not self._file.scenario) else None

    def _create_surrogate(
        self, section: SurrogateSection, position: int
    ) -> SurrogateStep:
        from gemseo_clustering.study.steps.surrogate import SurrogateStep

        key = ("surrogates", position)
        item = None
        if section.discipline is not None:
            with error_context(*key, "discipline"):
                item = find_discipline(self._loaded, section.discipline)

        # The name is also that of files, on systems that may ignore the case.
        name = re.sub(r"\W", "_", section.discipline or section.name)[:100]
        while name.casefold() in [s.name.casefold() for s in self._surrogates]:
            name += f"_{position + 1}"

        source = None
        if samples := section.samples:
            if item and not samples.disciplines:
                samples = samples.model_copy(update={"disciplines": [item.name]})
            source = self._add_source(samples, f"_{name}", *key, "samples")
        with error_context(*key):
            step = SurrogateStep(section, source or self._get_source(), item, name)
            if self._file.scenario:
                step.check_for_scenario(self._surrogates)
        return step

    def _run_steps(self, simulator: Simulator) -> dict[str, Any]:
        """Run the steps, and return their results by section of the summary."""
        step_results: dict[str, Any] = {"samples": [], "surrogates": []}
        samples = {}
        for source, (suffix, key) in self._sources.items():
            with error_context(*key):
                samples[source] = source.collect(simulator)
            # A table may not say which columns are outputs, but its surrogates do.
            learners = (s for s in self._surrogates if s.source is source)
            outputs = {name: OUTPUTS for s in learners for name in s.output_names}
            step_results["samples"].append(
                _describe(samples[source], source.groups | outputs, suffix)
            )

        starved = [s for s in self._surrogates if s.is_starved(samples[s.source])]
        if self._optimization and starved:
            step_results["scenario"] = self._optimization.judge_samples(
                [*samples.values()],
                simulator,
                starved[0].name,
                samples[starved[0].source],
            )
            return step_results

        if self._clustering:
            with error_context("clustering"):
                clustered = samples[self._clustering.source]
                step_results["clustering"] = self._clustering.run(clustered)
        for position, surrogate in enumerate(self._surrogates):
            with error_context("surrogates", position):
                step_results["surrogates"].append(
                    surrogate.run(samples[surrogate.source])
                )
        if self._optimization:
            with error_context("scenario"):
                step_results["scenario"] = self._optimization.run(
                    [*samples.values()], simulator
                )
        return step_results


def _describe(samples: SampleTable, groups: dict[str, str], suffix: str) -> StepResult:
    """Return the summary and the tables of some samples."""
    counts = {"n_samples": len(samples), "n_failed": len(samples.errors)}
    result = StepResult(samples.summary | counts)
    if "table" not in samples.summary:
        result.tables[f"samples{suffix}"] = samples.columns
    if samples.errors:
        rows = sorted(samples.errors)
        reasons = np.array([samples.errors[row] for row in rows], dtype=object)
        failures = add_columns(samples.select(np.array(rows)), {"reason": reasons})
        result.tables[f"failures{suffix}"] = failures
        result.summary["failures"], figure = describe_failures(samples, groups)
        if figure:
            result.figures["Where the samples failed"] = figure
    return result

"""A study: checked as a whole, then run step by step."""

from __future__ import annotations

import platform
import re
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.clustering import Clustering
from gemseo_clustering.study.design_space import check_variables, create_design_space
from gemseo_clustering.study.disciplines import Member, create_member, find_member
from gemseo_clustering.study.errors import Key, StudyError, blame
from gemseo_clustering.study.experiments import Experiments
from gemseo_clustering.study.optimization import Optimization
from gemseo_clustering.study.outcome import Outcome
from gemseo_clustering.study.results import Results, choose_folder, write_results
from gemseo_clustering.study.samples import add_columns
from gemseo_clustering.study.surrogate import Surrogate
from gemseo_clustering.study.table import Table

if TYPE_CHECKING:
    from gemseo_clustering.study.document import Document
    from gemseo_clustering.study.samples import Samples, SampleSource
    from gemseo_clustering.study.sections import (
        SamplesSection,
        StudyFile,
        SurrogateSection,
    )

_PACKAGES = (
    *("gemseo-clustering", "gemseo", "jax", "numpy"),
    *("pandas", "scikit-learn", "scipy"),
)
"""The packages whose versions the summary gives."""


class Study:
    """A study in which nothing wrong was found, and nothing simulated yet."""

    def __init__(self, file: StudyFile, document: Document) -> None:
        self._file, self._document = file, document
        self._inputs: list[Path] = []
        self._sources: dict[SampleSource, tuple[str, Key]] = {}
        """The suffix in the results and the key of each source of samples."""
        with document.locate_errors(), chdir(document.folder):
            self._check()

    def run(self, output: str | Path = "", *, overwrite: bool = False) -> Results:
        """Run the study and write its results.

        Args:
            output: The results folder. If empty, take the one that the study names,
                or else a new one beside the study file.
            overwrite: Whether to replace the results of an earlier run.

        Returns:
            The results.

        Raises:
            StudyError: When the folder holds results, or a step fails.
        """
        document = self._document
        if not output and self._file.output:
            output = document.folder / self._file.output
        default = document.folder / f"{document.name}_results"
        with blame():
            folder = choose_folder(output, default, overwrite, self._inputs)
        with document.locate_errors(), chdir(document.folder):
            outcomes = self._run_steps()
        header = {
            "title": self._file.title or document.name,
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in _PACKAGES},
        }
        with blame():
            return write_results(folder, header, outcomes, overwrite)

    def _check(self) -> None:
        """Create and check everything that takes no simulation."""
        file = self._file
        if not (file.samples or file.surrogates or file.scenario or file.clustering):
            raise StudyError("There is nothing to do: add samples or a scenario.")

        self._space = None
        if file.design_space is not None:
            with blame("design_space"):
                self._space = create_design_space(file.design_space)
        self._members: list[Member] = []
        for position, discipline in enumerate(file.disciplines):
            with blame("disciplines", position):
                self._members.append(create_member(discipline, self._space))
        if all(surrogate.discipline for surrogate in file.surrogates):
            self._check_design_variables([])

        self._source = file.samples and self._add_source(file.samples, "", "samples")
        self._clustering = None
        if file.clustering:
            with blame("clustering"):
                self._clustering = Clustering(file.clustering, self._get_source())
        self._surrogates: list[Surrogate] = []
        for position, surrogate in enumerate(file.surrogates):
            self._surrogates.append(self._create_surrogate(surrogate, position))
        self._check_design_variables(self._surrogates)

        self._optimization = None
        if file.scenario:
            with blame("scenario"):
                self._optimization = Optimization(
                    file.scenario, self._members, self._surrogates, self._space
                )

    def _check_design_variables(self, surrogates: list[Surrogate]) -> None:
        grammars = [member.discipline.io.input_grammar for member in self._members]
        names = set().union(*grammars, *(s.input_names for s in surrogates))
        check_variables(self._file.design_space, names)

    def _get_source(self) -> SampleSource:
        if not self._source:
            raise StudyError("This needs the study's samples.")
        return self._source

    def _add_source(
        self, section: SamplesSection, suffix: str, *key: str | int
    ) -> SampleSource:
        source: SampleSource
        if section.table:
            with blame(*key, "table"):
                source = Table(section.table)
            self._inputs.append(section.table.file.resolve())
        elif section.doe:
            with blame(*key):
                source = Experiments(section, section.doe, self._members, self._space)
        self._sources[source] = suffix, key
        return source

    def _create_surrogate(self, section: SurrogateSection, position: int) -> Surrogate:
        key = ("surrogates", position)
        member = None
        if section.discipline is not None:
            with blame(*key, "discipline"):
                member = find_member(self._members, section.discipline)
                if self._file.scenario and member in [
                    s.member for s in self._surrogates
                ]:
                    raise StudyError("Another surrogate stands in for this discipline.")

        # The name is also that of files, on systems that may ignore the case.
        name = re.sub(r"\W", "_", section.discipline or section.name)[:100]
        while name.casefold() in [s.name.casefold() for s in self._surrogates]:
            name += f"_{position + 1}"

        source = None
        if samples := section.samples:
            if member and not samples.disciplines:
                samples = samples.model_copy(update={"disciplines": [member.name]})
            source = self._add_source(samples, f"_{name}", *key, "samples")
        with blame(*key):
            return Surrogate(section, source or self._get_source(), member, name)

    def _run_steps(self) -> dict[str, Any]:
        """Return the outcomes, laid out as the summary is."""
        outcomes: dict[str, Any] = {"samples": [], "surrogates": []}
        samples = {}
        for source, (suffix, key) in self._sources.items():
            with blame(*key):
                samples[source] = source.collect()
            outcomes["samples"].append(_describe(samples[source], suffix))

        if self._clustering:
            with blame("clustering"):
                clustered = samples[self._clustering.source]
                outcomes["clustering"] = self._clustering.run(clustered)
        for position, surrogate in enumerate(self._surrogates):
            with blame("surrogates", position):
                outcomes["surrogates"].append(surrogate.run(samples[surrogate.source]))
        if self._optimization:
            models = [m for o in outcomes["surrogates"] for m in o.models.values()]
            with blame("scenario"):
                outcomes["scenario"] = self._optimization.run(models)
        return outcomes


def _describe(samples: Samples, suffix: str) -> Outcome:
    """Return the summary and the tables of some samples."""
    counts = {"n_samples": len(samples), "n_failed": len(samples.errors)}
    outcome = Outcome(samples.summary | counts)
    if "doe" in samples.summary:
        outcome.tables[f"samples{suffix}"] = samples.columns
    if samples.errors:
        rows = sorted(samples.errors)
        reasons = np.array([samples.errors[row] for row in rows], dtype=object)
        failures = add_columns(samples.select(np.array(rows)), {"reason": reasons})
        outcome.tables[f"failures{suffix}"] = failures
    return outcome

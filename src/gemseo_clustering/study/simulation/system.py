"""Disciplines as one function of a point, with their couplings solved."""

from __future__ import annotations

import hashlib
import json
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.errors import check_names
from gemseo_clustering.study.simulation.couplings import find_mdas
from gemseo_clustering.study.simulation.disciplines import check_inputs
from gemseo_clustering.study.simulation.tasks import (
    InputSlice,
    PointTask,
    create_process,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo.algos.design_space import DesignSpace

    from gemseo_clustering.study.config.sections import Choice
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.file_dependencies import Digests
    from gemseo_clustering.study.simulation.journal import Outputs, Simulation


class System:
    """What a :class:`.Simulator` simulates; creating it checks it and runs nothing."""

    discipline_names: list[str]

    output_names: list[str]
    """The outputs that must be finite for a simulation to succeed."""

    is_coupled: bool
    """Whether an MDA or threads run the disciplines."""

    task: PointTask
    """What the workers need to simulate it."""

    fingerprint: str
    """The digest of all that the outputs at a point depend on, but the files read."""

    parts: dict[str, str]
    """The digest of each part of the fingerprint, under a name fit for a message."""

    declared_digests: Digests
    """The digests of the files that the study names."""

    def __init__(
        self,
        loaded: Sequence[LoadedDiscipline],
        space: DesignSpace,
        mda: Choice,
        output_names: Sequence[str] = (),
    ) -> None:
        """Check a system, from the folder of the study.

        Args:
            loaded: The disciplines.
            space: The variables of a point, in order. Those that the disciplines
                compute or do not read are ignored.
            mda: How to solve the couplings.
            output_names: The outputs that matter; by default, all the numeric ones.
        """
        disciplines = [item.discipline for item in loaded]
        process = create_process(disciplines, mda)
        computed = {name for d in disciplines for name in d.io.output_grammar}
        inputs = [
            InputSlice(name, slice(i.start, i.stop), space.get_type(name) == "integer")
            for name, i in space.names_to_indices.items()
            if name in process.io.input_grammar and name not in computed
        ]
        check_inputs([process], (name for name, _, _ in inputs))
        numeric_names = [
            name
            for discipline in disciplines
            for name in discipline.io.output_grammar
            if discipline.io.output_grammar.data_converter.is_numeric(name)
        ]
        check_names(output_names, numeric_names, "output", "output_names")

        self.discipline_names = [item.name for item in loaded]
        self.output_names = list(output_names or numeric_names)
        self.is_coupled = any(find_mdas(process)) or bool(
            mda.settings.get("mdachain_parallelize_tasks")
        )
        sections, defaults = [item.section for item in loaded], loaded[0].default_inputs
        self.task = PointTask(
            Path.cwd(), sections, defaults, mda, inputs, numeric_names
        )
        self.declared_digests = {
            name: digest for item in loaded for name, digest in item.declared.items()
        }
        self._identify(loaded, space, mda)

    def find_bad_output(self, outputs: Outputs) -> str:
        """Say which output makes a simulation a failure, if one does."""
        for name in self.output_names:
            values = outputs.get(name)
            if not values or not all(map(isfinite, values)):
                return f"{name} is not finite" if values else f"{name} is empty"
        return ""

    def judge(self, simulation: Simulation) -> Simulation:
        """Judge a simulation anew: other outputs may have mattered when it ran."""
        if not simulation.outputs:
            return simulation
        error = self.find_bad_output(simulation.outputs)
        is_same = error == simulation.error
        return simulation if is_same else simulation._replace(error=error)

    def _identify(
        self, loaded: Sequence[LoadedDiscipline], space: DesignSpace, mda: Choice
    ) -> None:
        """Set the fingerprint, which must stay that of the journals of 0.1.0."""
        variables = [
            [(name, size, space.get_type(name))]
            for name, size in space.variable_sizes.items()
        ]
        whole: list[Any] = [*variables, mda.model_dump()]
        parts: dict[str, Any] = {
            "the design variables": variables,
            "the MDA": whole[-1],
        }
        for item in loaded:
            defaults = item.discipline.io.input_grammar.defaults
            fixed = {n: defaults[n] for n in sorted(defaults) if n not in space}
            settings = item.section.settings
            code = [*item.package_digests, item.file_digests]
            whole += [[item.section.name, settings, code], fixed]
            parts[f"the settings of {item.name}"] = settings
            parts[f"the installed code of {item.name}"] = item.package_digests
            parts[f"the default inputs of {item.name}"] = fixed
        self.fingerprint = _digest(whole)
        parts |= self.declared_digests
        self.parts = {name: _digest(part) for name, part in parts.items()}


def _digest(data: Any) -> str:
    text = json.dumps(data, default=_to_json)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _to_json(value: object) -> object:
    """Convert what JSON cannot hold, in full: NumPy's own text shortens long arrays."""
    return value.tolist() if isinstance(value, np.ndarray) else repr(value)

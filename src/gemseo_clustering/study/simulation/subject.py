"""What stored simulations are the simulations of."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Container, Sequence

    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.simulation.file_dependencies import Digests
    from gemseo_clustering.study.simulation.journal import Simulation


class Subject:
    """Some disciplines as a function of a point, identified for the store."""

    folder: Path
    """The folder of the study."""

    discipline_names: list[str]

    numeric_names: Sequence[str] = ()
    """The outputs that a simulation has, if they are known beforehand."""

    is_coupled = False
    """Whether an MDA or threads run the disciplines."""

    fingerprint: str
    """The digest of all that the outputs at a point depend on, but the files read."""

    parts: dict[str, str]
    """The digest of each part of the fingerprint, under a name fit for a message."""

    declared_digests: Digests
    """The digests of the files that the study names."""

    def __init__(
        self,
        loaded: Sequence[LoadedDiscipline],
        varying: Container[str],
        traits: dict[str, Any],
    ) -> None:
        """Set the fingerprint, which must stay that of the journals of 0.1.0.

        Args:
            loaded: The disciplines.
            varying: The inputs that a point gives.
            traits: Lists of what else the outputs depend on, by name.
        """
        self.folder, self.discipline_names = Path.cwd(), [item.name for item in loaded]
        self.declared_digests = {
            name: digest for item in loaded for name, digest in item.declared.items()
        }
        whole = [trait for group in traits.values() for trait in group]
        parts: dict[str, Any] = traits.copy()
        for item in loaded:
            defaults = item.discipline.io.input_grammar.defaults
            fixed = {n: defaults[n] for n in sorted(defaults) if n not in varying}
            settings = item.section.settings
            code = [*item.package_digests, item.file_digests]
            whole += [[item.section.name, settings, code], fixed]
            parts[f"the settings of {item.name}"] = settings
            parts[f"the installed code of {item.name}"] = item.package_digests
            parts[f"the default inputs of {item.name}"] = fixed
        self.fingerprint = _digest(whole)
        parts |= self.declared_digests
        self.parts = {name: _digest(part) for name, part in parts.items()}

    def judge(self, simulation: Simulation) -> Simulation:
        """Return a stored simulation, with the error that it has in this study."""
        return simulation


def _digest(data: Any) -> str:
    text = json.dumps(data, default=_to_json)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _to_json(value: object) -> object:
    """Convert what JSON cannot hold, in full: NumPy's own text shortens long arrays."""
    return value.tolist() if isinstance(value, np.ndarray) else repr(value)

"""What a step of a study gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gemseo_clustering.study.samples import Columns


@dataclass
class Outcome:
    """What a step of a study gives."""

    summary: dict[str, Any]
    """Its part of the JSON summary."""

    tables: dict[str, Columns] = field(default_factory=dict)
    """Its tables, by file name without the suffix."""

    models: dict[str, Any] = field(default_factory=dict)
    """Its fitted models, by file name without the suffix."""

    figures: dict[str, Figure] = field(default_factory=dict)
    """Its figures, by caption."""

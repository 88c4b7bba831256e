"""The result of one step of a study."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

    from matplotlib.figure import Figure

    from gemseo_clustering.study.samples import TableColumns


@dataclass
class StepResult:
    """What a step adds to the results folder and to the report."""

    summary: dict[str, Any]
    """Its part of the JSON summary."""

    tables: dict[str, TableColumns] = field(default_factory=dict)
    """Its tables, by file name without the suffix."""

    models: dict[str, Any] = field(default_factory=dict)
    """Its fitted models, by file name without the suffix."""

    figures: dict[str, Figure] = field(default_factory=dict)
    """Its figures, by caption."""

    streams: dict[str, Iterator[TableColumns]] = field(default_factory=dict)
    """Its tables that are computed as they are written, some rows at a time."""

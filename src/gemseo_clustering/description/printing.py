"""How a trained model prints what it found, after GEMSEO's text on its settings."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from pandas import DataFrame

from gemseo_clustering.description.formatting import format_html, format_text


class Findings(NamedTuple):
    """What a model prints; the cells of the table are text."""

    title: str
    table: DataFrame
    notes: Sequence[str] = ()


class PrintedModel:
    """A GEMSEO model that prints its findings, in a terminal and in a notebook."""

    _trained: bool

    @abstractmethod
    def _list_findings(self) -> Findings:
        """Return what the trained model prints."""

    def __repr__(self) -> str:
        settings = super().__repr__()
        if not self._trained:
            return settings
        title, table, notes = self._list_findings()
        return "\n".join([settings, f"{title}:", format_text(table), *notes])

    def _repr_html_(self) -> str:
        settings = f"<code>{escape(super().__repr__())}</code>"
        if not self._trained:
            return settings
        title, table, notes = self._list_findings()
        return "\n".join(
            [
                f"<p><b>{escape(title)}</b></p>",
                format_html(table),
                *(f"<p>{escape(note)}</p>" for note in notes),
                f"<details><summary>Settings</summary>{settings}</details>",
            ]
        )

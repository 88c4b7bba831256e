"""The options of the table reader, and its errors, which name these options."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt


class TableOptions(BaseModel, use_attribute_docstrings=True):
    """A table file, and how to read it."""

    file: Path

    columns: list[str] = []
    """The variables to read; by default, all the columns of numbers."""

    categories: list[str] = []
    """The columns that name a category even if they hold numbers, such as a code."""

    separator: str | None = Field(default=None, min_length=1, max_length=1)
    """What separates the cells; by default, found from the first lines."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark; by default, found from the first lines."""

    skip_rows: NonNegativeInt = 0
    """The number of lines above the header; by default, found from the first lines."""

    header: bool | None = None
    """Whether there is a row of names; by default, found from the first lines."""

    missing: list[str | float] = []
    """The markers of a missing value besides the usual ones, such as -999."""

    sheet: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The sheet of a workbook, or the node of an HDF5 file; by default, the first."""

    encoding: str = "utf-8-sig"
    """The encoding, as Python names it."""


class TableError(ValueError):
    """A table cannot be read; the message gives the cause and the remedy."""

    key: tuple[str | int, ...]
    """The option that is wrong, if one is, such as ``("columns", 2)``."""

    def __init__(self, text: str, *key: str | int) -> None:
        super().__init__(text)
        self.key = key


def name_option(name: str, value: Any) -> str:
    """Spell an option for the command line and for a study file."""
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{name} ({name}: {str(value).lower()})"
    return f"--{name.replace('_', '-')} {value} ({name} in a study file)"

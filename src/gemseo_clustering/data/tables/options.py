"""The options of the table reader, and its errors, which name these options."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, NonNegativeInt

from gemseo_clustering.spelling import suggest


class TableOptions(BaseModel, use_attribute_docstrings=True):
    """A table file, and how to read it."""

    file: Path

    columns: list[str] = []
    """The variables to read; by default, all the columns of numbers."""

    categories: list[str] = []
    """The columns that name a category even if they hold numbers, such as a code."""

    separator: str | None = Field(default=None, max_length=1, pattern=r'[^"\r\n]')
    """What separates the cells; by default, found from the first lines."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark; by default, found from the first lines."""

    skip_rows: NonNegativeInt = 0
    """The number of lines above the header; by default, found from the first lines."""

    header: bool | None = None
    """Whether there is a row of names; by default, found from the first lines."""

    multiline: bool | None = None
    """Whether a quoted cell may hold line breaks; by default, unless in doubt."""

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


def check_name(name: str, names: Collection[str], kind: str, *key: str | int) -> None:
    """Refuse a column, a sheet or the like that the file does not have."""
    if not name or name not in names:
        raise TableError(f"Unknown {kind} {name!r:.80}. {suggest(name, names)}", *key)

"""The cells of a table under their names, whatever the format of its file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MAX_COLUMNS = 10_000
"""The largest number of columns."""

N_HEAD_ROWS = 200
"""The number of rows that tell the separator, the header and the decimal mark."""

INPUTS, OUTPUTS, PARAMETERS = "inputs", "outputs", "parameters"
"""GEMSEO's groups of variables."""

GROUPS = {
    **dict.fromkeys([INPUTS, "designs"], INPUTS),
    **dict.fromkeys([OUTPUTS, "functions", "objectives", "observables"], OUTPUTS),
    **dict.fromkeys(["equality_constraints", "inequality_constraints"], OUTPUTS),
    PARAMETERS: PARAMETERS,
}
"""The groups of GEMSEO's datasets, and the group that each is read as."""

IDENTIFIER = re.compile(
    r"(?i)(.*[_ ])?(id|index)|level_0|idx|#|no\.?|row|run|sample|case"
)
"""The name of a column that numbers the samples."""

_WORD = re.compile(r"[^\W\d_]{3}")
"""Three letters in a row, which a symbol lacks."""

TEXT = np.dtypes.StringDType()
"""The type of a column of text, a quarter of the size of Python's strings."""


@dataclass
class Cells:
    """The rows and columns of a file that hold its samples."""

    columns: dict[str, np.ndarray]
    """Strings or numbers; a saved index without a name has an empty one."""

    lines: np.ndarray
    """The line of each row, or its number in a file that has no lines."""

    groups: dict[str, str] = field(default_factory=dict)
    """The GEMSEO group of the columns for which the file gives one."""

    units: dict[str, str] = field(default_factory=dict)

    skipped: list[str] = field(default_factory=list)
    """What else the file holds, in words."""

    decimal: str = "."

    has_header: bool = True
    """Whether the names come from the file, rather than from the positions."""

    def match_case(self, names: Sequence[str]) -> None:
        """Give some names to the columns that differ from them by letter case alone.

        Symbols are left as they are: T and t, or CL and Cl, are different quantities.
        """
        counts = Counter(name.casefold() for name in {*self.columns, *names})
        spellings = {
            name.casefold(): name
            for name in {*names} - {*self.columns}
            if counts[name.casefold()] == 2 and _WORD.search(name)
        }

        def respell(by_name: dict[str, Any]) -> dict[str, Any]:
            return {spellings.get(k.casefold(), k): v for k, v in by_name.items()}

        self.columns = respell(self.columns)
        self.groups, self.units = respell(self.groups), respell(self.units)


def name_components(variables: Sequence[str], components: Sequence[str]) -> list[str]:
    """Name the columns of a GEMSEO dataset: ``x[0]`` and ``x[1]``, but ``f`` alone."""
    sizes = Counter(variables)
    return [
        f"{name}[{component}]" if name and sizes[name] > 1 else name
        for name, component in zip(variables, components, strict=True)
    ]


def join_columns(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Put vectors side by side, without a copy if they are those of one matrix."""
    matrix = columns[0].base
    if isinstance(matrix, np.ndarray) and matrix.ndim == 2:
        views = [column.__array_interface__ for column in matrix.T]
        if views == [column.__array_interface__ for column in columns]:
            return matrix
    return np.column_stack(columns)

"""The cells of a table of text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress, islice, zip_longest
from typing import Any

import numpy as np

from gemseo_clustering.data.tables.cells import (
    IDENTIFIER,
    MAX_COLUMNS,
    N_HEAD_ROWS,
    TEXT,
    Cells,
)
from gemseo_clustering.data.tables.header import find_header
from gemseo_clustering.data.tables.numbers import find_decimal_mark, parse_numbers
from gemseo_clustering.data.tables.options import TableError, TableOptions
from gemseo_clustering.data.tables.rows import (
    SpacedLayout,
    find_separator,
    has_lone_quotes,
    read_rows,
    split,
)

_HEAD_SIZE = 2**21
"""The number of characters among which the header is sought."""

_CELLS_PER_BLOCK = 20_000

_DIGITS_TO_KEEP = re.compile(r"0\d+|[-+]?\d{16,}")
"""Whole numbers that a float would not give back."""

_load = partial(np.loadtxt, comments=None, quotechar='"', unpack=True, ndmin=1)


class _LateTextError(Exception):
    """A column that starts with numbers holds text further down."""


def read_text(table: TableOptions, keeps_text: bool = False) -> Cells:
    """Read a text file, by default without the text of its columns of numbers."""
    try:
        with table.file.open(encoding=table.encoding) as file:
            next(islice(file, table.skip_rows, table.skip_rows), None)
            start = file.readlines(_HEAD_SIZE)
            head = [*islice(filter(str.strip, start), N_HEAD_ROWS)]
            separator = table.separator or find_separator(head)
            rows = read_rows(chain(start, file), separator, table)
            grid = Grid(dict(islice(rows, len(head))), separator, table)
            return grid.read(rows, keeps_text)
    except _LateTextError:
        return read_text(table, keeps_text=True)
    except UnicodeError:
        raise TableError(
            f"The file is not {table.encoding.removesuffix('-sig')} text. Save it as "
            "'CSV UTF-8', or use --encoding NAME, such as cp1252 or utf-16."
        ) from None


class Grid:
    """The columns of a table, as its first rows, given by line, show them."""

    def __init__(
        self, head: dict[int, str], separator: str, table: TableOptions
    ) -> None:
        if not head:
            raise TableError("The table is empty.")
        self._separator, self._table = separator, table
        texts, lines = [*head.values()], [*head]
        layout = SpacedLayout(texts) if separator == " " else None
        self._split = layout.split if layout else partial(split, separator=separator)
        rows = [*map(layout.split_heading if layout else self._split, texts)]
        if (width := max(map(len, rows))) > MAX_COLUMNS:
            raise TableError(f"A table has at most {MAX_COLUMNS:,} columns.")
        rows = [row + [""] * (width - len(row)) for row in rows]

        self._width = layout.width if layout else width
        self._header = header = find_header(rows, lines, table)
        start, stop = header.rows.start, header.rows.stop
        self._line, self._samples = lines[start], [*head.items()][stop:]
        self._starts = [*zip(*rows[stop:], strict=True)]
        self._names = self._name_columns(header.names)
        cells = chain(*self._starts) if separator != "," else ()
        self._decimal = table.decimal or find_decimal_mark(cells)
        self._skipped = [
            f"line {lines[n]} ({' '.join(filter(None, rows[n]))!r:.40})"
            for n in header.skipped
        ]

    def read(self, rows: Iterator[tuple[int, str]], keeps_text: bool) -> Cells:
        """Read the samples, given the other rows; the numbers go into one matrix."""
        names, header = self._names, self._header
        numeric = [] if keeps_text else [*filter(self._is_numeric, names)]
        texts: dict[int, list[np.ndarray]] = {n: [] for n in names.keys() - numeric}
        # The columns that NumPy may parse itself, until they have a missing value.
        plain = {*numeric} if self._decimal == "." else set()
        matrix, lines = np.empty((0, len(numeric))), []
        rows = chain(self._samples, rows)
        while block := dict(islice(rows, max(_CELLS_PER_BLOCK // len(names), 100))):
            lines.append(np.array([*block], dtype=np.int32))
            cells = self._split_block(block, plain)
            # Grown in place, so that the numbers are never held twice.
            matrix.resize(len(matrix) + len(block), len(numeric), refcheck=False)
            for column, position in enumerate(numeric):
                matrix[-len(block) :, column], is_text = self._parse(cells[position])
                if is_text.any():
                    raise _LateTextError
            plain -= {*compress(numeric, np.isnan(matrix[-len(block) :]).sum(axis=0))}
            for position, parts in texts.items():
                parts.append(np.strings.strip(np.array(cells[position], TEXT), " "))
        columns = {n: np.concatenate(texts.pop(n)) for n in [*texts]}
        columns |= dict(zip(numeric, matrix.T, strict=True))
        for position in names.keys() - range(self._width):
            self._check_remarks(columns[position])
        return Cells(
            {name: columns[position] for position, name in names.items()},
            np.concatenate(lines),
            dict(zip(header.names, header.groups, strict=False)),
            dict(filter(all, zip(header.names, header.units, strict=False))),
            self._skipped,
            self._decimal,
            has_header=bool(header.rows),
        )

    def _name_columns(self, names: Sequence[str]) -> dict[int, str]:
        """Return the names by position; a first column without one is a saved index."""
        filled = [position for position, cells in enumerate(self._starts) if any(cells)]
        if not filled:
            raise TableError("The table has a header but no rows.")
        if not names:
            return {position: f"x_{n}" for n, position in enumerate(filled)}
        for name, count in Counter(names).items():
            if name and count > 1:
                raise TableError(
                    f"Line {self._line} names {count} columns {name!r}. Rename them, "
                    "use --no-header if the table has no header, or --skip-rows "
                    f"{self._line} if that line is above the header."
                )
        index = {} if any(names[: filled[0] + 1]) else {filled[0]: ""}
        return index | {position: name for position, name in enumerate(names) if name}

    def _check_remarks(self, cells: np.ndarray) -> None:
        """Refuse a name beyond the words of the first samples, unless it is of text."""
        if not self._parse(cells)[1].any():
            raise TableError(
                f"Line {self._line} has more words than the {self._width} columns of "
                "the first rows. Put the names that hold spaces in double quotes, fill "
                "the empty cells with NA, or if that line is above the header, use "
                f"--skip-rows {self._line}."
            )

    def _parse(self, cells: Any) -> tuple[np.ndarray, np.ndarray]:
        return parse_numbers(cells, self._decimal, self._table.missing)

    def _is_numeric(self, position: int) -> bool:
        """Tell whether a column seems a variable, whose spelling need not be kept."""
        name, cells, table = self._names[position], self._starts[position], self._table
        is_chosen = not table.columns or {name, name.split("[")[0]} & {*table.columns}
        is_label = not name or name in table.categories or IDENTIFIER.fullmatch(name)
        numbers, is_text = self._parse(cells)
        has_text = is_text.any() or any(map(_DIGITS_TO_KEEP.fullmatch, cells))
        return bool(is_chosen) and not (is_label or has_text or np.isnan(numbers).all())

    def _split_block(self, block: dict[int, str], plain: set[int]) -> list[Any]:
        """Return the columns of some rows; those that have no name must be empty."""
        texts, width = [*block.values()], max(self._names) + 1
        if len(self._names) == width and not has_lone_quotes(texts, self._separator):
            dtype = [("", float if n in plain else object) for n in range(width)]
            mark = self._separator.strip(" ") or None
            with suppress(ValueError):  # NumPy is faster, but takes full rows only.
                return [*_load(texts, dtype, delimiter=mark)]
        rows = [*map(self._split, texts)]
        columns = [*zip_longest(*rows, fillvalue="")]
        for position in {*range(len(columns))} - self._names.keys():
            if line := next(compress(block, columns[position]), None):
                raise TableError(self._explain_extra_cell(line))
        for line in compress(block, (not row for row in rows)):
            self._skipped.append(f"line {line} (no gap shows which cell it lacks)")
        return columns + [[""] * len(rows)] * (width - len(columns))

    def _explain_extra_cell(self, line: int) -> str:
        top = self._line
        text = f"Line {line} has a cell in a column that line {top} does not name"
        if line != self._samples[0][0]:
            return f"{text}. Mend the line, or remove it if it is not a sample."
        return (
            f"{text}. Name the column. If commas are decimal marks, use --separator "
            f"';'. If line {top} is a title, use --skip-rows {top}."
        )

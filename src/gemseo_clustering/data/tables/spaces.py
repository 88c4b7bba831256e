"""Tables with spaces between their cells, where an empty cell leaves no word."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.data.tables.cells import N_HEAD_ROWS
from gemseo_clustering.data.tables.numbers import parse_numbers
from gemseo_clustering.data.tables.options import TableError, name_option

if TYPE_CHECKING:
    import polars as pl

    from gemseo_clustering.data.tables.header import Header

WORD = r'"(?:[^"]|"")*"\B|\S+'
"""A cell between spaces."""


def drop_comment_marks(head: list[list[str]]) -> list[list[str]]:
    """Drop the ``#`` or ``%`` that makes a row wider than the samples."""
    marks = ("#", "%")
    widths = [len(row) for row in head[len(head) // 2 :] if row[0] not in marks]
    width = max(widths, default=0)
    return [row[1:] if row[0] in marks and len(row) > width else row for row in head]


def fill_gaps(
    texts: pl.Series, head: list[list[str]], header: Header, lines: np.ndarray
) -> tuple[pl.Series, list[str]]:
    """Write ``""`` for the missing cells of short lines, and empty them in ``head``.

    Returns:
        The lines, and notes on those that were emptied, as no gap shows in them.
    """
    counts = texts.str.count_matches(WORD).to_numpy()
    width = counts[header.height :].max(initial=0)
    if not width:
        return texts, []
    if header.rows and width < len(head[row := header.rows[-1]]):
        raise TableError(
            f"Line {lines[row]} has {len(head[row])} words for {width} columns. Put "
            "the names that hold spaces in double quotes, or if that line is above "
            f"the header, use {name_option('skip_rows', lines[row])}."
        )

    rows = np.arange(len(texts))
    full = texts.gather(rows[(counts == width) & (rows >= header.height)][:N_HEAD_ROWS])
    words = full.str.extract_all(WORD).explode().str.replace(",", ".")
    # The cells after the last column of numbers, such as remarks, may be left out.
    n_needed = (np.flatnonzero(~np.isnan(parse_numbers(words)[0])) % width).max(
        initial=0
    ) + 1
    short = rows[(counts < n_needed) & (rows >= header.rows.stop)]
    if not len(short):
        return texts, []

    layout, filled, skipped = _Layout(full.to_list()), [], []
    for row, text in zip(short, texts.gather(short), strict=True):
        cells = layout.split(text)
        filled.append(" ".join(cell or '""' for cell in cells))
        if row < header.height:
            head[row] = cells
        if not cells:
            skipped.append(
                f"line {lines[row]} ({counts[row]} words for {width} columns)"
            )
    return texts.rechunk().scatter(short, filled), skipped


class _Layout:
    """Where the cells are in some lines that have them all."""

    def __init__(self, texts: list[str]) -> None:
        self._gaps = {gap for text in texts for gap in re.split(WORD, text)[1:-1]}
        spans = np.array([[m.span() for m in re.finditer(WORD, t)] for t in texts])
        self._starts, self._ends = spans[..., 0].min(axis=0), spans[..., 1].max(axis=0)

    def split(self, text: str) -> list[str]:
        """Return the cells between equal gaps or in aligned columns, if these tell."""
        starts, ends = self._starts, self._ends
        has_equal_gaps = len(self._gaps) == 1
        if has_equal_gaps and len(cells := text.split(min(self._gaps))) == len(starts):
            return cells
        if (starts[1:] < ends[:-1]).any():
            return []
        cells = [""] * len(starts)
        for word in re.finditer(WORD, text):
            columns = np.flatnonzero((starts < word.end()) & (word.start() < ends))
            if len(columns) != 1 or cells[columns[0]]:
                return []
            cells[columns[0]] = word[0]
        # Without padding, any cell may have been left out of a line that stops early.
        is_padded = not has_equal_gaps or starts[0] > 1 or len(text) >= ends[-1]
        return cells if is_padded or cells[-1] else []

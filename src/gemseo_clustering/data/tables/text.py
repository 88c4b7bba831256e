"""The cells of a text file."""

from __future__ import annotations

import re
from collections import Counter
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from gemseo_clustering.data.tables.cells import N_HEAD_ROWS
from gemseo_clustering.data.tables.header import (
    explain_extra_cell,
    find_header,
    name_cells,
)
from gemseo_clustering.data.tables.options import TableError, name_option
from gemseo_clustering.data.tables.spaces import WORD, drop_comment_marks, fill_gaps

if TYPE_CHECKING:
    from gemseo_clustering.data.tables.cells import Cells
    from gemseo_clustering.data.tables.header import Header
    from gemseo_clustering.data.tables.options import TableOptions

_BLOCK_SIZE = 2**23
"""The number of characters handled at once, which bounds the temporary memory."""

_INSIDE_QUOTES = r'(?:[^"]|"")*'


def read_text(table: TableOptions) -> Cells:
    """Read a text file whose cells are between separators or spaces."""
    texts = _read_lines(table)
    separator = table.separator or _find_separator(texts)
    texts = _join_quoted_lines(texts, separator)
    heights = texts.str.count_matches("\n", literal=True).to_numpy().astype(int) + 1
    lines = heights.cumsum() - heights + table.skip_rows + 1
    is_filled = texts.str.contains(rf'[^\s"{_escape(separator)}]')
    texts, lines = texts.filter(is_filled), lines[is_filled.to_numpy()]

    head = _split(texts.head(N_HEAD_ROWS), separator).to_list()
    if separator == " ":
        head = drop_comment_marks(head)
    header = find_header(head, lines, table)
    skipped: list[str] = []
    if separator == " ":
        texts, skipped = fill_gaps(texts, head, header, lines)
    body = _split_columns(texts, separator, header, lines)
    cells = name_cells(header, head, body, lines)
    cells.separator = separator
    cells.skipped += skipped
    return cells


def _read_lines(table: TableOptions) -> pl.Series:
    """Read the lines of a file, after those that the user skips."""
    blocks = [pl.Series(dtype=pl.String)]
    try:
        with table.file.open(encoding=table.encoding) as file:
            while block := file.read(_BLOCK_SIZE) + file.readline():
                blocks.append(pl.Series(block.removesuffix("\n").split("\n")))
    except UnicodeError:
        raise TableError(
            f"The file is not {table.encoding.removesuffix('-sig')} text. Save it as "
            f"'CSV UTF-8', or use {name_option('encoding', 'NAME')}, "
            "such as cp1252 or utf-16."
        ) from None
    return pl.concat(blocks)[table.skip_rows :]


def _escape(separator: str) -> str:
    return rf"\x{{{ord(separator):x}}}"


def _split(texts: pl.Series, separator: str) -> pl.Series:
    """Split lines into lists of cells; a quote that encloses no whole cell is text."""
    has_quotes = texts.str.contains('"', literal=True).any()
    cell, end = pl.element(), _escape(separator)
    if separator == " ":
        rows = texts.str.extract_all(WORD)
    elif has_quotes:
        pattern = rf'(?: *"{_INSIDE_QUOTES}" *|[^{end}]*){end}'
        rows = (texts + separator).str.extract_all(pattern)
        cell = cell.str.strip_suffix(separator)
    else:
        rows = texts.str.split(separator)
    cell = cell.str.strip_chars(" ")
    if has_quotes:
        inside = cell.str.extract(rf'^"({_INSIDE_QUOTES})"$')
        cell = inside.str.replace_all('""', '"', literal=True).fill_null(cell)
    return rows.list.eval(cell)


def _find_separator(texts: pl.Series) -> str:
    """Find the separator that splits the first lines most evenly."""
    head = texts.filter(texts.str.contains(r"\S")).head(N_HEAD_ROWS)
    if len(head) and (hint := re.match(r'"?sep=(.)', head[0])):
        return hint[1]
    widths = {mark: _split(head, mark).list.len().to_numpy() for mark in "\t;|, "}
    # Titles and metadata are in the upper half.
    middle = len(head) // 2

    def measure_evenness(separator: str) -> list[int]:
        parts = widths[separator][middle:], widths[separator]
        return [max(Counter(part[part > 1]).values(), default=0) for part in parts]

    # The comma comes last, since it may also be the decimal mark.
    separator = max("\t;|,", key=measure_evenness)
    n_split, n_spaced = ((widths[mark][middle:] > 1).sum() for mark in (separator, " "))
    if 2 * n_split < len(head) - middle < 2 * n_spaced:
        return " "
    return separator if n_split else ";"


def _join_quoted_lines(texts: pl.Series, separator: str) -> pl.Series:
    """Join the lines of each quoted cell that has several.

    Two lone quotes, such as inches or ditto marks, enclose rows rather than a cell.
    """
    if not (texts.str.count_matches('"', literal=True) % 2).sum():
        return texts
    text, end = "\n".join(texts.to_list()) + "\n", re.escape(separator)
    number = re.compile(rf"(?:^|{end}) *[-+]?\.?\d[-+.,\deEdD]* *(?:{end}|$)")

    def count_cells(line: str) -> int:
        return len(line.split(separator.strip(" ") or None)) * bool(number.search(line))

    width = median_low(
        [*filter(None, map(count_cells, texts.head(N_HEAD_ROWS)))] or [1]
    )

    def join(cell: re.Match[str]) -> str:
        if "\n" not in cell[0]:
            return cell[0]
        start, stop = text.rfind("\n", 0, cell.start()), text.find("\n", cell.end())
        lines = text[start + 1 : stop].split("\n")
        are_rows = sum(count_cells(line) >= width for line in lines) > 1
        # Reading has turned every carriage return into a line feed.
        return cell[0] if are_rows else cell[0].replace("\n", "\r")

    quoted = rf'(?<![^\n{end}]) *+"{_INSIDE_QUOTES}+" *(?=[\n{end}])'
    return pl.Series(re.sub(quoted, join, text).split("\n")).str.replace_all("\r", "\n")


def _split_columns(
    texts: pl.Series, separator: str, header: Header, lines: np.ndarray
) -> list[pl.Series]:
    """Split the lines under the header into columns, whose empty cells are null."""
    width = len(header.names)
    cells = (pl.first().list.get(n, null_on_oob=True) for n in range(width))
    columns = [pl.when(c != "").then(c).alias(str(n)) for n, c in enumerate(cells)]
    # Each block has a cost by column, so a wide table gets few of them.
    step = max(_BLOCK_SIZE // (16 * width), len(texts) // 16)
    blocks = []
    for start in range(header.height, len(texts), step):
        rows = _split(texts[start : start + step], separator)
        if len(extra := (rows.list.slice(width).list.join("") != "").arg_true()):
            raise TableError(explain_extra_cell(lines[start + extra[0]], header, lines))
        blocks.append(rows.to_frame().select(columns))
    return pl.concat(blocks).get_columns() if blocks else []

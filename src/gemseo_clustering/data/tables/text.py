"""The cells of a text file."""

from __future__ import annotations

import re
from collections import Counter
from statistics import mode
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

_HEAD_SIZE = 2**21

_INSIDE_QUOTES = r'(?:[^"]|"")*'


def read_text(table: TableOptions) -> Cells:
    """Read a text file whose cells are between separators or spaces."""
    texts = _read_lines(table)
    separator = table.separator or _find_separator(texts)
    texts = _join_quoted_lines(texts, separator)
    heights = texts.str.count_matches("\n", literal=True).to_numpy().astype(int) + 1
    lines = heights.cumsum() - heights + table.skip_rows + 1
    # A table copied from a page may have its code fence.
    is_filled = texts.str.contains(
        rf'[^\s"{_escape(separator)}]'
    ) & ~texts.str.starts_with("```")
    texts, lines = texts.filter(is_filled), lines[is_filled.to_numpy()]

    head = _split(_take_head(texts), separator).to_list()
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


def _take_head(texts: pl.Series) -> pl.Series:
    """Return the first lines, fewer if they are very long."""
    sizes = texts.head(N_HEAD_ROWS).str.len_bytes().to_numpy()
    return texts.head(int((sizes.cumsum() < _HEAD_SIZE).sum()) + 1)


def _escape(separator: str) -> str:
    """Write a character as the regular expressions of Python and Polars take it."""
    return rf"\U{ord(separator):08x}"


def _match_cell(separator: str) -> str:
    """Return the pattern of a cell and of the separator after it."""
    end = _escape(separator)
    return WORD if separator == " " else rf'(?: *"{_INSIDE_QUOTES}" *|[^{end}]*){end}'


def _split(texts: pl.Series, separator: str) -> pl.Series:
    """Split lines into lists of cells; a quote that encloses no whole cell is text."""
    has_quotes = texts.str.contains('"', literal=True).any()
    cell = pl.element()
    if has_quotes or separator == " ":
        rows = (texts + separator).str.extract_all(_match_cell(separator))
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
    head = _take_head(texts.filter(texts.str.contains(r"\S")))
    if len(head) and (hint := re.match(r'"?sep=(.)', head[0])):
        return hint[1]
    # The lines of a cell that has several would tell nothing.
    head = head.filter(head.str.count_matches('"', literal=True) % 2 == 0)
    widths = {mark: _split(head, mark).list.len().to_numpy() for mark in "\t;|, "}

    def measure_evenness(separator: str) -> int:
        counts = Counter(width for width in widths[separator] if width > 1)
        return max(counts.values(), default=0)

    # The comma comes last, since it may also be the decimal mark.
    separator = max("\t;|,", key=measure_evenness)
    # Titles and metadata, which may hold any mark, are in the upper half.
    is_split, is_spaced = (
        widths[mark][len(head) // 2 :] > 1 for mark in (separator, " ")
    )
    if 2 * is_split.sum() <= len(is_split) < 2 * is_spaced.sum():
        return " "
    return separator if measure_evenness(separator) else ";"


def _join_quoted_lines(texts: pl.Series, separator: str) -> pl.Series:
    """Join the lines of each quoted cell that has several.

    Two lone quotes, such as inches or ditto marks, enclose rows rather than a cell.
    """
    is_odd = texts.str.count_matches('"', literal=True).to_numpy() % 2 == 1
    if not is_odd.any():
        return texts
    end = _escape(separator)
    number = rf'(?:^|{end})[ "]*[-+]?\.?\d[-+.,\deEdD]*[ "]*{end}'
    ended = texts + separator
    has_number = ended.str.contains(number).to_numpy()
    widths = ended.str.count_matches(_match_cell(separator)).to_numpy()
    width = mode(widths[has_number & ~is_odd][:N_HEAD_ROWS].tolist() or [widths[0]])
    n_rows = np.cumsum(np.r_[0, has_number & (widths == width)])
    starts = np.cumsum(np.r_[0, texts.str.len_chars().to_numpy() + 1])

    def join(cell: re.Match[str]) -> str:
        first, last = starts.searchsorted(cell.span(), "right")
        are_rows = n_rows[last] - n_rows[first - 1] > 1
        # Reading has turned every carriage return into a line feed.
        return cell[0] if are_rows else cell[0].replace("\n", "\r")

    quoted = rf'(?<![^\n{end}]) *+"{_INSIDE_QUOTES}+" *(?![^\n{end}])'
    text = re.sub(quoted, join, "\n".join(texts.to_list()))
    return pl.Series(text.split("\n")).str.replace_all("\r", "\n")


def _split_columns(
    texts: pl.Series, separator: str, header: Header, lines: np.ndarray
) -> list[pl.Series]:
    """Split the lines under the header into columns, whose empty cells are null."""
    width = len(header.names)
    columns = [
        pl.first().list.get(n, null_on_oob=True).alias(str(n)) for n in range(width)
    ]
    # Each block has a cost by column, so a wide table gets few of them.
    step = max(_BLOCK_SIZE // (16 * width), len(texts) // 16)
    blocks = []
    for start in range(header.height, len(texts), step):
        rows = _split(texts[start : start + step], separator)
        if len(extra := (rows.list.slice(width).list.join("") != "").arg_true()):
            raise TableError(explain_extra_cell(lines[start + extra[0]], header, lines))
        rows = rows.list.eval(pl.when(pl.element() != "").then(pl.element()))
        blocks.append(rows.to_frame().select(columns))
    return pl.concat(blocks).get_columns() if blocks else []

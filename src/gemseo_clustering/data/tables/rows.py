"""The rows of a text file: where each ends, and how it splits into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, tee, zip_longest

import numpy as np

from gemseo_clustering.data.tables.numbers import EITHER_MARK, parse_numbers
from gemseo_clustering.data.tables.options import TableError, TableOptions

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_WORD = re.compile(rf"{_QUOTED.pattern}\B|\S+")

_BEFORE_NAMES = re.compile(r"(?i)^\s*([#%]\s|variables\s*=)")
"""A comment mark, or Tecplot's keyword."""

_BRACKETS = r"[\[(][^\])]*[\])]"

_NAME_PATTERNS = (
    r'"[^"]*"',
    r'"[^"]*"|\S*[^\s,]',
    rf'"[^"]*"|{_BRACKETS}|\S*[^\s,](?: {_BRACKETS})?',
    r"\S+(?: \S+)*",
)
"""Names in quotes; words; words with a unit in brackets; words between wider gaps."""

_MAX_SAMPLE_SHARE = 0.75
"""The share of the lines of a quoted cell that may look like rows, without doubt."""

_FEW_LINES = 5
"""The number of lines that make one cell, unless those at its ends are full rows."""


def split(text: str, separator: str) -> list[str]:
    """Split a row into cells; a quote that encloses no whole cell is text."""
    if '"' not in text:
        return [c.strip(" \n") for c in text.split(separator.strip(" ") or None)]
    end = re.escape(separator)
    cell = _WORD if separator == " " else rf"( *{_QUOTED.pattern} *|[^{end}]*){end}"
    cells = (c.strip(" ") for c in re.findall(cell, text.rstrip("\n") + separator))
    return [c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in cells]


def has_lone_quotes(texts: list[str], separator: str) -> bool:
    """Tell whether some rows have a quote that encloses no whole cell on one line."""
    other = rf"[^\n{re.escape(separator)}]"
    whole_cell = rf'"(?<!{other}")(?:[^"\n]|"")*+"(?!{other})'
    return '"' in re.sub(whole_cell, "", "\n".join(texts))


def find_separator(head: list[str]) -> str:
    """Find the separator that splits the first lines most evenly."""
    if head and (hint := re.match(r'"?sep=(.)', head[0])):
        return hint[1]
    # The marks and the line breaks in a quoted cell would tell nothing.
    quoted = rf"(?<![^\s;|,]){_QUOTED.pattern}(?![^\s;|,])"
    head = re.sub(quoted, "cell", "".join(head)).splitlines()
    widths = {mark: [len(split(text, mark)) for text in head] for mark in "\t;|, "}

    def measure_evenness(mark: str) -> int:
        return max(Counter(n for n in widths[mark] if n > 1).values(), default=0)

    def splits_samples(mark: str) -> bool:
        # Titles and metadata, which may hold any mark, are in the upper half.
        lower = widths[mark][len(head) // 2 :]
        return 2 * lower.count(1) < len(lower)

    # The comma comes last, since it may also be the decimal mark.
    separator = max("\t;|,", key=measure_evenness)
    if splits_samples(" ") and not splits_samples(separator):
        return " "
    return separator if measure_evenness(separator) else ";"


def read_rows(
    texts: Iterable[str], separator: str, table: TableOptions
) -> Iterator[tuple[int, str]]:
    """Yield the line and the text of each row that is not empty."""
    lines = tee(enumerate(texts, start=table.skip_rows + 1))[0]
    # A table copied from a page may have its code fence.
    blanks = f' \t\n\xa0"`{separator}'
    for line, text in lines:
        if text.count('"') % 2 and table.multiline is not False:
            parts = _take_row(text, tee(lines)[1], separator)
            if parts[1:] and (table.multiline or _is_one_row(parts, separator, line)):
                text += "".join(more for _, more in islice(lines, len(parts) - 1))
        if text.strip(blanks).strip():
            yield line, text


def _take_row(text: str, ahead: Iterator[tuple[int, str]], separator: str) -> list[str]:
    """Return the lines that CSV takes for one row, or none if a quote is not closed."""
    parts, kept = tee(chain([text], (more for _, more in ahead)))
    # The library takes spaces before a quoted cell, but none after it.
    tight = map(partial(re.sub, rf'" +(?={re.escape(separator)}|$)', '"'), parts)
    reader = csv.reader(tight, delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):
        next(reader)
        return [*islice(kept, reader.line_num)]
    return []


def _is_one_row(parts: list[str], separator: str, line: int) -> bool:
    """Tell a cell with line breaks from the rows between two lone quotes."""
    rows = [split(text, separator) for text in parts if text.strip()]
    first, last, width = rows[0], rows[-1], len(split("".join(parts), separator))
    is_full, is_short = len(first) == len(last) == width, len(rows) <= _FEW_LINES
    if not is_full and (is_short or len(last) < width):
        return True
    numbers, is_text = parse_numbers([*zip_longest(*rows, fillvalue="")], EITHER_MARK)
    has_numbers = np.isfinite(numbers).any(axis=0)
    is_sample = has_numbers & ~is_text[np.isfinite(numbers).mean(axis=1) >= 0.5].any(0)
    if '"' in first and '"' in last and has_numbers.mean() > _MAX_SAMPLE_SHARE:
        return False  # Ditto marks.
    if (is_sample if is_short else has_numbers).mean() <= _MAX_SAMPLE_SHARE:
        return True
    raise TableError(
        f"Lines {line} to {line + len(parts) - 1} are between two quotes, but look "
        "like rows. Use --no-multiline if they are rows, or --multiline if not."
    )


def _is_mostly_numbers(words: list[str]) -> bool:
    return bool(np.isfinite(parse_numbers(words, EITHER_MARK)[0]).mean() > 0.5)


class SpacedLayout:
    """Where the cells are between spaces, at which an empty one leaves no word."""

    def __init__(self, head: list[str]) -> None:
        texts = [text for text in head if _is_mostly_numbers(split(text, " "))]
        texts += [text for text in head[len(head) // 2 :] if text[0] not in "#%"]
        texts = texts or head
        self.width = max(len(split(text, " ")) for text in texts)
        full = [text for text in texts if len(split(text, " ")) == self.width]
        self._gaps = {gap for text in full for gap in _WORD.split(text)[1:-1]}
        spans = np.array([[word.span() for word in _WORD.finditer(t)] for t in full])
        self._starts, self._ends = spans[..., 0].min(axis=0), spans[..., 1].max(axis=0)
        # The cells after the last number, such as remarks, may be left out.
        numbers = parse_numbers([split(text, " ") for text in full], EITHER_MARK)[0]
        self._last = np.nonzero(~np.isnan(numbers))[1].max(initial=0)

    def split(self, text: str) -> list[str]:
        """Return the cells of a line, or none if nothing shows which one it lacks."""
        words, starts, ends = split(text, " "), self._starts, self._ends
        if len(words) > self._last:
            return words
        if self._gaps == {" "} and len(cells := text.split(" ")) == self.width:
            return [cell.strip('"\n') for cell in cells]
        cells = [""] * self.width
        for word, match in zip(words, _WORD.finditer(text), strict=True):
            columns = np.flatnonzero((starts < match.end()) & (match.start() < ends))
            if len(columns) != 1 or cells[columns[0]]:
                return []
            cells[columns[0]] = word
        # Without padding, any cell may have been left out of a line that stops early.
        is_padded = len(self._gaps) > 1 or starts[0] > 1 or len(text) > ends[-1]
        is_aligned = (starts[1:] >= ends[:-1]).all()
        return cells if is_aligned and (is_padded or cells[-1]) else []

    def split_heading(self, text: str) -> list[str]:
        """Split a line that may be above the samples into one name for each column."""
        words = self.split(text) or split(text, " ")
        if len(words) <= self.width and "=" not in words[0]:
            return words
        bare = _BEFORE_NAMES.sub("", text).strip()
        for pattern in _NAME_PATTERNS:
            if len(names := re.findall(pattern, bare)) == self.width:
                return [name.strip('"') for name in names]
        return split(bare, " ")

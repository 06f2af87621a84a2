"""Split a file into rows, so that a stray quote costs its own cell and not the lines below."""

import csv
import re
from array import array
from bisect import bisect
from collections import Counter
from dataclasses import dataclass, field

from kontextual import Rows
from kontextual_plugins.extractors.delimited.dialect import MARKS, Dialect
from kontextual_plugins.reading.grid.cells import Row

# Looking for the end of an open quote can take the whole file, so it is not done without end.
_MOST_OPEN_QUOTES = 100
_LONGEST_PREAMBLE = 200
_LONGEST_NOTE = 10
_STRIDE = 50_000  # characters that are split in one go, if no line needs a closer look


@dataclass
class Records:
    """The rows that hold something, and the first and last line of each, counted from 1."""

    rows: Rows = field(default_factory=Rows)
    first_lines: "array[int]" = field(default_factory=lambda: array("I"))
    last_lines: "array[int]" = field(default_factory=lambda: array("I"))
    gaps: list[int] = field(default_factory=list)  # the rows that follow an empty one
    misquoted: list[int] = field(default_factory=list)  # line numbers
    is_closed: bool = True  # whether a line feed follows the last row


class _Lines:
    """A file's lines, from a position that can be set back. Only one stride is split at a time."""

    def __init__(self, text: str) -> None:
        self.position = self.count = 0
        self._text = text
        self._strides: list[slice] = []
        self._firsts: list[int] = []  # the first line of each stride
        self._split: tuple[int, list[str]] = 0, []
        start, end = 0, len(text) - text.endswith("\n")
        while start <= end:
            stop = text.find("\n", start + _STRIDE, end)
            stop = end if stop < 0 else stop
            self._strides.append(slice(start, stop))
            self._firsts.append(self.count)
            self.count += text.count("\n", start, stop) + 1
            start = stop + 1

    def ahead(self) -> list[str]:
        """From the position to the end of its stride."""
        first, lines = self._stride_of(self.position)
        return lines[self.position - first :]

    def __getitem__(self, index: int) -> str:
        first, lines = self._stride_of(index)
        return lines[index - first]

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self.position == self.count:
            raise StopIteration
        self.position += 1
        return self[self.position - 1] + "\n"

    def _stride_of(self, index: int) -> tuple[int, list[str]]:
        first, lines = self._split
        if not first <= index < first + len(lines):
            number = bisect(self._firsts, index) - 1
            self._split = self._firsts[number], self._text[self._strides[number]].split("\n")
        return self._split


def read_records(text: str, dialect: Dialect) -> Records:
    """Every row of a text whose lines end in line feeds."""
    records, lines = Records(), _Lines(text)
    reader = dialect.reader(lines, strict=True)
    open_quotes = 0
    while lines.position < lines.count:
        ahead = lines.ahead()
        stop = lines.position + len(ahead)
        if _add_regular(records, ahead, lines.position, dialect):
            lines.position = stop
        while (start := lines.position) < stop:
            try:
                row = next(reader)
            except csv.Error:
                open_quotes += lines.position > start + 1
                lines.position = start
                row = _reread(lines, dialect, records, open_quotes > _MOST_OPEN_QUOTES)
            if not "".join(row).strip():
                records.gaps.append(len(records.rows))
                continue
            records.rows.append(row)
            records.first_lines.append(start + 1)
            records.last_lines.append(lines.position)
    records.is_closed = text.endswith("\n") or len(records.rows) in records.gaps[-1:]
    _rejoin_prose(records, lines, dialect)
    return records


def _add_regular(records: Records, lines: list[str], start: int, dialect: Dialect) -> bool:
    """Add the lines from `start` on at once, if each is a sound row that holds something."""
    stop = start + len(lines)
    try:
        rows = dialect.split(lines)
    except csv.Error:
        return False
    if len(rows) < len(lines) or not all(map(str.strip, map("".join, rows))):
        return False
    records.rows.extend(rows)
    records.first_lines.extend(range(start + 1, stop + 1))
    records.last_lines.extend(range(start + 1, stop + 1))
    return True


def _rejoin_prose(records: Records, lines: _Lines, dialect: Dialect) -> None:
    """A title above the table, or a note apart below it, may hold the delimiter as punctuation."""
    numbers = records.first_lines[:_LONGEST_PREAMBLE]
    texts = [lines[number - 1].rstrip(dialect.delimiter) for number in numbers]
    rows = zip(records.rows, texts, strict=False)
    widths = Counter(len(row) for row, text in rows if len(row) > 1 and not text.startswith("#"))
    width = max(widths, key=lambda found: (widths[found], found), default=0)
    for index, text in enumerate(texts):
        row = records.rows[index]
        if len(row) == 1:
            continue
        prose = len(row) < min(width, 4) and _is_prose(text, dialect)
        if len(row) == width or not (text.startswith("# ") or prose):
            break
        if dialect.delimiter in text:
            records.rows[index] = [text]
    count = len(records.rows)
    start = next((gap for gap in reversed(records.gaps) if 1 < gap < count), count)
    notes = [lines[number - 1] for number in records.first_lines[start : start + _LONGEST_NOTE]]
    if start + len(notes) == count and all(_is_prose(note, dialect) for note in notes):
        for index, note in enumerate(notes, start):
            records.rows[index] = [note]


def _is_prose(line: str, dialect: Dialect) -> bool:
    """Whether a space follows each delimiter, as it does not in the file's rows."""
    spaced = line.count(dialect.delimiter) == line.count(dialect.delimiter + " ")
    return spaced and not dialect.padded and dialect.quote not in line


def _reread(lines: _Lines, dialect: Dialect, records: Records, give_up: bool) -> Row:
    """Read the record at the current line, which breaks the rules of quoting."""
    start = lines.position
    row = next(dialect.reader(lines))
    taken = [lines[index] for index in range(start, lines.position)[:2]]
    bare = taken[0].rstrip(MARKS.replace(dialect.delimiter, ""))
    if len(taken) == 1 and bare != taken[0] and bare.endswith(dialect.quote):
        return row  # Some programs end each line with a mark that is not their delimiter.
    width = len(records.rows[-1]) if records.rows else taken[0].count(dialect.delimiter) + 1
    swallows_rows = len(taken) > 1 and taken[1].count(dialect.delimiter) >= width - 1
    if give_up or (len(taken) > 1 and not swallows_rows):
        records.misquoted.append(start + 1)
        return row
    lines.position = start + 1
    mended = _split_loosely(taken[0], dialect)
    if list(map(str.strip, mended)) != list(map(str.strip, row)):  # more than spaces by a quote
        records.misquoted.append(start + 1)
    return mended


def _split_loosely(line: str, dialect: Dialect) -> Row:
    """Quotes count only in pairs around a whole cell; any other is a character of its cell."""
    quote, delimiter = re.escape(dialect.quote), re.escape(dialect.delimiter)
    whole = f"{quote}((?:[^{quote}]|{quote}{quote})*+){quote}"
    with_inner = f"{quote}((?:(?!{delimiter}{quote}).)*?){quote}"
    cell = f"(?:^|{delimiter})(?: *(?:{whole}|{with_inner}) *(?={delimiter}|$)|([^{delimiter}]*))"
    # The space keeps an empty first cell from being matched twice.
    found = re.findall(cell, " " + line)
    row = [(a or b).replace(dialect.quote * 2, dialect.quote) or bare for a, b, bare in found]
    return [row[0].removeprefix(" "), *row[1:]]

"""Find out how a file separates and quotes its cells."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import NamedTuple

from kontextual_plugins.reading.grid.cells import Row, is_value

ONE_COLUMN = "\x1e"  # The delimiter of a file that needs none: no cleaned text holds it.

# Of two delimiters that fit equally well, the one that is rarer in ordinary text is meant.
_USUAL = {"\t": 1.0, ";": 0.98, "|": 0.97, ",": 0.96}
_UNUSUAL = " :^~"
_SAMPLE_SIZE = 32_768
_SAMPLE_LINES = 150
_CLOSE_CALL = 0.95

# What a wrong delimiter leaves in cells: the right one, and the quotes that stood beside it.
_LEFTOVER = re.compile(r'[\t|]|;(?! )|,(?![ \d])|(?<!\d),\d|\.\d+,\d|^"|"$|"[,;]|[,;] ?"')
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(?:\.\d{3})*,\d+ ?[%€]?")


class Dialect(NamedTuple):
    """`padded` says that spaces follow each delimiter and belong to no cell."""

    delimiter: str
    quote: str = '"'
    escape: str | None = None
    padded: bool = False

    def reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[Row]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            strict=strict,
        )


class Guess(NamedTuple):
    """`rival` is another delimiter that fits the file about as well."""

    dialect: Dialect
    rival: str | None = None


def find_dialect(text: str, delimiter: str | None, prefer_tab: bool) -> Guess:
    """The dialect that makes the most regular table of the file's first lines."""
    lines = _sample(text)
    if delimiter:
        return Guess(_quoting(lines, delimiter))
    sample = "".join(lines)
    dialects = [_quoting(lines, found) for found in _USUAL if found in sample]
    scores = {dialect: _fit(lines, dialect) for dialect in dialects}
    ranked = sorted(filter(scores.get, dialects), key=scores.__getitem__, reverse=True)
    if not ranked:
        return Guess(_unusual(lines) or Dialect(ONE_COLUMN))
    close = [dialect for dialect in ranked if scores[dialect] >= _CLOSE_CALL * scores[ranked[0]]]
    if prefer_tab and (tabbed := [d for d in ranked if d.delimiter == "\t"]):
        return Guess(tabbed[0])
    if ranked[0].delimiter == "," and _commas_are_content(lines):
        return Guess(Dialect(ONE_COLUMN), ",")
    return Guess(ranked[0], close[1].delimiter if len(close) > 1 else None)


def _sample(text: str) -> list[str]:
    """The first lines, without comments unless there is little else."""
    end = text.find("\n", _SAMPLE_SIZE)
    lines = [line + "\n" for line in text[: end if end > 0 else None].split("\n") if line.strip()]
    content = [line for line in lines if not line.startswith("#")]
    return (content if len(content) > 1 else lines)[:_SAMPLE_LINES]


def _quoting(lines: list[str], delimiter: str) -> Dialect:
    """Standard quoting, unless the lines only make sense with another."""
    sample = "".join(lines)
    spaced = sample.count(delimiter + " ")
    padded = 2 * spaced > sample.count(delimiter) or (spaced > 0 and f'{delimiter} "' in sample)
    dialect = Dialect(delimiter, padded=padded)
    if '\\"' in sample and _faults(lines, dialect._replace(escape="\\")) < _faults(lines, dialect):
        return dialect._replace(escape="\\")
    if sample.count(delimiter + "'") > sample.count(delimiter + '"'):
        single = dialect._replace(quote="'")
        if _faults(lines, single) < _faults(lines, dialect):
            return single
    return dialect


def _faults(lines: list[str], dialect: Dialect) -> int:
    """How many records are wrongly quoted or of an unusual length."""
    widths: Counter[int] = Counter()
    reader, broken = dialect.reader(lines, strict=True), 0
    while True:
        try:
            widths.update(map(len, reader))
        except csv.Error:
            broken += 1
        else:
            return broken + widths.total() - max(widths.values(), default=0)


def _fit(lines: list[str], dialect: Dialect) -> float:
    """From 0, for a delimiter that does not divide the file, to 1 for a clean, regular table."""
    rows = list(dialect.reader(lines))
    body = list(dropwhile(lambda row: len(row) < 2, rows))
    widths = Counter(len(row) for row in body if len(row) > 1)
    if not widths:
        return 0.0
    width, regular = max(widths.items(), key=lambda item: (item[1], item[0]))
    divided = widths.total()
    if 2 * divided < len(rows) and (regular < 2 or regular < len(body) or width < 3):
        return 0.0
    regularity = (2 * regular + divided) / (3 * len(body)) * math.pow(len(body) / len(rows), 0.25)
    cells = [cell for row in rows[:10] + body[10:30] for cell in row[:20] if cell]
    leftovers = sum(dialect.delimiter not in c and bool(_LEFTOVER.search(c)) for c in cells)
    cleanness = 1 - 0.6 * leftovers / max(len(cells), 1)
    headed = 1.0 if len(rows[0]) == width else 0.85
    return regularity * cleanness * headed * _USUAL[dialect.delimiter]


def _commas_are_content(lines: list[str]) -> bool:
    """Whether one name heads a column of values such as `3,75` or `Smith, Ann`."""
    head, *rest = (line.strip() for line in lines)
    if "," in head or not rest or is_value(head) or any('"' in line for line in rest):
        return False
    divided = [line for line in rest if "," in line]
    if all(map(_DECIMAL_COMMA.fullmatch, divided)):
        return True
    return all(
        line.count(",") == line.count(", ") and not any(map(is_value, line.split(",")))
        for line in divided
    ) and (len(divided) < len(rest) or max(line.count(",") for line in divided) == 1)


def _unusual(lines: list[str]) -> Dialect | None:
    """A rare delimiter, which must divide every line alike and into more than mere words."""
    for delimiter in _UNUSUAL:
        if len(lines) < 2 or delimiter not in lines[0].strip():
            continue
        dialect = Dialect(delimiter, padded=delimiter == " ")
        rows = list(dialect.reader(line.strip() + "\n" for line in lines))
        if len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
            continue
        if all(map(is_value, lines)) and delimiter == ":":  # times, or web addresses
            continue
        cells = [cell for row in rows[1:10] for cell in row]
        quoted = f'"{delimiter}"' in lines[-1]
        if quoted or (len(rows[0]) > 2 and 2 * sum(map(is_value, cells)) >= len(cells)):
            return dialect
    return None

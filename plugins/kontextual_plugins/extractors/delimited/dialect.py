"""Find out how a file separates and quotes its cells."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from typing import NamedTuple

from kontextual_plugins.extractors.delimited.rare import judge_mark, may_be_log
from kontextual_plugins.reading.grid.cells import Row, is_value

ONE_COLUMN = "\x1e"  # The delimiter of a file that needs none: no cleaned text holds it.

# Of two delimiters that fit equally well, the one that is rarer in ordinary text is meant.
_USUAL = {"\t": 1.0, ";": 0.98, "|": 0.97, ",": 0.96}
MARKS = "".join(_USUAL)
# What a reading loses if every row has a leftover. Lists such as `red;green` are common in the
# cells of a comma file, and a tab is rarely anything but a delimiter.
_UNCLEAN = {"\t": 0.4, ";": 0.5, "|": 0.5, ",": 0.475}
_SAMPLE_SIZE = 65_536  # characters
_SAMPLE_LINES = 150
_CLOSE_CALL = 0.88  # of the best fit: a second reading that comes this near is named in a warning

# A whole cell in quotes, between any of some delimiters. The sample may end inside one.
_QUOTED = r'"(?<![^\n{0}]")(?:[^"]++|"")*+(?:"(?![^\n{0}])|(?<!\n)\Z)'
# What a wrong delimiter leaves in cells: the right one, unless it reads as punctuation or as part
# of a number, and the quotes that stood beside it.
_LEFTOVER = re.compile(
    r'[\t|]|;(?! )|,(?![ \d])|(?<!\d),\d|\.\d+,\d|,\d+[.,]\d|^"|"$|"[,;]|[,;] ?"'
)
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+,\d+)(?![\d.,])")
_DECIMAL_COMMA = re.compile(r"[-+]?(?:\d+(?:\.\d{3})*|\d\d:\d\d:\d\d),\d+ ?[%€]?")
# Python's logging and log4j put a comma before the milliseconds: `2024-03-01 10:00:01,123 INFO`.
_LOG_LINE = re.compile(r"[^,]*\d\d:\d\d:\d\d,\d{3}\]?(?: +|:)[^\s,]")
_TIME_AND_COMMA = re.compile(r"[^,]*\d\d:\d\d:\d\d,")
# A line of a traceback, as Python, Java or .NET, and JavaScript write it.
_FRAME = re.compile(r'\s+(?:File "[^"]*", line \d|at (?:[^\s(]+\.[^\s(.]+\(|.*\.\w+:\d+:\d))')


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

    def split(self, lines: list[str]) -> list[Row]:
        """The rows of lines that have no line feeds, read strictly."""
        if self.padded or self.escape or self.quote in "".join(lines):
            return list(self.reader(lines, strict=True))
        return [line.split(self.delimiter) for line in lines]  # In a third of the time.


# Spaces either align columns, or each part two cells, of which some are empty.
_RARE = Dialect(" ", padded=True), *map(Dialect, " :^~")


class Guess(NamedTuple):
    """`rival` is another delimiter that fits the file about as well."""

    dialect: Dialect
    rival: str | None = None


def find_dialect(text: str, delimiter: str | None, prefer_tab: bool) -> Guess:
    """The dialect that makes the most regular table of the file's first records."""
    end = text.find("\n", _SAMPLE_SIZE)
    sample = text[:end] if end > 0 else f"{text}\n"
    lines = _lines(sample)
    if delimiter:
        return Guess(_quoting(lines, delimiter))
    # No mark inside a quoted cell is a delimiter, and no line break there ends a record.
    records = _records(sample, f"{MARKS} ") if '"' in sample else lines
    guess = _by_fit(sample, lines, records, prefer_tab)
    if _is_log(records, guess.dialect):
        return Guess(Dialect(ONE_COLUMN), guess.dialect.delimiter)
    return guess


def _is_log(records: list[str], dialect: Dialect) -> bool:
    """Whether the delimiter only cuts the times of a log, or the tracebacks among its lines."""
    mark = dialect.delimiter
    if mark == "," and _LOG_LINE.match(next((r for r in records if "," in r), "")):
        return all(map(_LOG_LINE.match, filter(_TIME_AND_COMMA.match, records)))
    # With other quoting than the standard's, `records` still hold what stands in quoted cells.
    if mark == ONE_COLUMN or dialect.escape or dialect.quote != '"':
        return False
    # A program may log in columns, and still write its tracebacks as they come.
    in_columns = mark in MARKS and records[0].count(mark) - records[0].count(f"{mark} ") > 1
    return not in_columns and any(map(_FRAME.match, records))


def _by_fit(sample: str, lines: list[str], records: list[str], prefer_tab: bool) -> Guess:
    present = set(MARKS).intersection("".join(records))
    dialects = [_quoting(lines, mark) for mark in _USUAL if mark in present]
    scores = {dialect: _fit(records, dialect) for dialect in dialects}
    ranked = sorted(filter(scores.get, dialects), key=scores.__getitem__, reverse=True)
    if not ranked:
        return _by_rare_mark(sample)
    if prefer_tab and (tabbed := [d for d in ranked if d.delimiter == "\t"]):
        return Guess(tabbed[0])
    best, *others = ranked
    # Cells such as `3,75` need no quotes between colons. Then the header has no comma.
    rare = Guess(best) if best.delimiter in records[0] else _by_rare_mark(sample, to_the_top=True)
    if rare.dialect.delimiter not in (ONE_COLUMN, best.delimiter):
        return rare
    if _is_content(records, best.delimiter):
        ending = (d for d in others if all(r.endswith(f"{d.delimiter}\n") for r in records))
        return Guess(next(ending, Dialect(ONE_COLUMN)), best.delimiter)
    close = others and scores[others[0]] >= _CLOSE_CALL * scores[best]
    return Guess(best, others[0].delimiter if close else rare.rival)


def _lines(sample: str) -> list[str]:
    """The first lines, without comments unless there is little else."""
    lines = list(filter(str.strip, sample.split("\n")))
    content = list(islice((line for line in lines if line[0] != "#"), _SAMPLE_LINES))
    return [f"{line}\n" for line in (content if len(content) > 1 else lines[:_SAMPLE_LINES])]


def _records(sample: str, marks: str) -> list[str]:
    return _lines(re.sub(_QUOTED.format(re.escape(marks)), '"x"', sample))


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
    # Another mark that ends each line is some program's habit, and says nothing against this one.
    ending = next((m for m in MARKS if all(line.endswith(f"{m}\n") for line in lines)), None)
    if ending and ending != dialect.delimiter:
        lines = [line.rstrip(f"{ending}\n") + "\n" for line in lines]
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
    # By rows and not by cells, or the reading that cuts a list into most pieces would be cleanest.
    judged = rows[:10] + body[10:30]
    unclean = sum(_has_leftover(row, dialect.delimiter) for row in judged)
    cleanness = 1 - _UNCLEAN[dialect.delimiter] * unclean / len(judged)
    headed = 1.0 if len(rows[0]) == width else 0.85
    # A mark with nothing behind it ends lines, and parts no cells.
    parted = [any(row[1:]) for row in body]
    parting = 1.0 if parted[0] or 2 * sum(parted) > len(parted) else 0.3
    # Between unclean readings, the one that sets a column of numbers or dates free is likelier.
    columns = zip(*body[-8:], strict=False) if unclean else ()
    typed = 0.94 if unclean and not any(all(map(is_value, column)) for column in columns) else 1.0
    return regularity * cleanness * headed * parting * typed * _USUAL[dialect.delimiter]


def _has_leftover(row: Row, delimiter: str) -> bool:
    cells = (cell for cell in filter(_LEFTOVER.search, row[:30]) if delimiter not in cell)
    return any(_LEFTOVER.search(_GROUPED.sub("0", cell)) for cell in cells)


def _is_content(lines: list[str], mark: str) -> bool:
    """Whether one name heads a column of values such as `3,75`, `Smith, Ann` or `red;green`."""
    head, *rest = (line.strip().rstrip(MARKS.replace(mark, "")) for line in lines)
    if mark == "\t" or mark in head or not rest or is_value(head) or '"' in "".join(rest):
        return False
    divided = [line for line in rest if mark in line]
    if all(map(_DECIMAL_COMMA.fullmatch, divided)):
        return True
    counts = [line.count(mark) for line in rest]
    if any(is_value(cell) for line in divided for cell in line.split(mark)):
        return False
    if all(line.count(mark) == line.count(f"{mark} ") for line in divided):
        return min(counts) == 0 or max(counts) == 1 or len(set(counts)) > 2
    # Under a title the rows would be about equally long, and none longer than their header.
    return len(set(counts)) > 2 and max(counts) > next(filter(None, counts))


def _by_rare_mark(sample: str, to_the_top: bool = False) -> Guess:
    """A rare delimiter, or one column.

    `to_the_top` it must part every line alike, and leave no usual delimiter in most of them.
    """
    found = Guess(Dialect(ONE_COLUMN))
    for dialect in _RARE:
        if (mark := dialect.delimiter) not in sample:
            continue
        lines = _records(sample, mark)
        lines = lines if dialect == Dialect(" ") else [line.strip() + "\n" for line in lines]
        rows = list(dialect.reader(lines))
        if not rows or (to_the_top and len(set(map(len, rows))) > 1):
            continue
        if to_the_top and 2 * sum(_has_leftover(row, mark) for row in rows) > len(rows):
            continue
        verdict = judge_mark(mark, lines, rows)
        if verdict == "yes" and mark == " ":
            return Guess(dialect, ONE_COLUMN if may_be_log(lines, rows) else None)
        if verdict == "yes":
            return Guess(_quoting(_lines(sample), mark))
        if verdict == "probably" and found.rival != ONE_COLUMN:
            found = Guess(dialect, ONE_COLUMN)
        elif verdict == "perhaps" and not found.rival:
            found = Guess(Dialect(ONE_COLUMN), mark)
    return found

"""Divide rows of cells into tables, and the titles and notes around them.

Rows come without the empty ones; `gaps` lists the rows that follow an empty one, twice if they
follow several.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from kontextual import Rows
from kontextual_plugins.reading.grid.cells import Row, are_labels, filled, is_lone, is_value
from kontextual_plugins.reading.grid.header import SAMPLE, contrast, header_lines, is_header

_LONGEST_TITLE = 150
_LONGEST_PREAMBLE = 40


class Part(NamedTuple):
    """The rows `start` to `stop`. A title or a note is one row with one cell."""

    kind: Literal["title", "note", "table"]
    start: int
    stop: int
    header_lines: int = 0


def find_sections(rows: list[Row] | Rows, gaps: list[int]) -> Iterator[range]:
    """Stretches of rows: a table with the lines above it, or the lines below the last table.

    An empty row alone does not end a table; what follows it must look like a new one.
    """
    start = stop = 0
    widths = Counter(gaps)
    table: list[Row] = []  # the first rows of the open table
    for top, bottom in pairwise(sorted({0, *gaps, len(rows)})):
        first = next((i for i in range(top, bottom) if not is_lone(rows[i])), None)
        if first is None:
            continue
        band = rows[first : min(bottom, first + SAMPLE)]
        if table and _begins_table(band, table, set_off=first > stop or widths[top] > 1):
            yield range(start, stop)
            start, table = stop, []
        table += band[: SAMPLE - len(table)]
        stop = bottom
    yield from filter(None, (range(start, stop), range(stop, len(rows))))


def find_parts(rows: list[Row] | Rows, section: range) -> Iterator[Part]:
    """The title, notes and one main table of a section, from the top."""
    first = next((i for i in section if not is_lone(rows[i])), None)
    if first is None:
        yield from (Part("note", i, i + 1) for i in section)
        return
    top = _table_top(rows, section, first)
    yield from _preamble(rows, range(section.start, top))
    bottom = _table_bottom(rows, range(top, section.stop))
    yield whole_table(rows, range(top, bottom))
    yield from (Part("note", i, i + 1) for i in range(bottom, section.stop))


def whole_table(rows: list[Row] | Rows, section: range) -> Part:
    """A section as one table."""
    sample = rows[section.start : min(section.stop, section.start + SAMPLE)]
    return Part("table", section.start, section.stop, header_lines(sample))


def _begins_table(band: list[Row], table: list[Row], set_off: bool) -> bool:
    """Whether rows that follow an empty row have a shape or a header of their own.

    Words above words count as a header only if `set_off` by a title or by several empty rows.
    """
    (left, right), (table_left, table_right) = _extent(band), _extent(table)
    if left > table_right or right < table_left:
        return True
    if len(band) == 1 or not is_header(band[0], band[1:]):
        return False
    if len(table) == 1:
        return (left, right) != (table_left, table_right) and not are_labels(table[0])
    if set_off or contrast(band[0], band[1:]) > 0 or contrast(band[0], table[1:]) > 0:
        return True
    return (left, right) != (table_left, table_right) and (left, right) == _extent(band[:1])


def _extent(rows: list[Row]) -> tuple[int, int]:
    places = [found for row in rows if (found := filled(row))]
    return min(found[0] for found in places), max(found[-1] for found in places)


def _table_top(rows: list[Row] | Rows, section: range, first: int) -> int:
    """Where the table starts, given the first row with several cells."""
    window = rows[first : min(section.stop, first + _LONGEST_PREAMBLE)]
    left, right = _extent(window)
    # Lines such as "Account: | 4711" are much narrower than the header that follows them.
    narrow = left + max(1, (right - left) // 2)
    wide = next((i for i, row in enumerate(window) if filled(row)[-1] > narrow), 0)
    if wide and _is_full_header(window[wide:], narrow) and not _is_own_header(window[:wide]):
        return first + wide - _names_groups(window[wide - 1])
    if first > section.start and not is_header(window[0], window[1:SAMPLE]):
        above = rows[first - 1]
        if filled(above)[0] > left:  # the name of the only named column
            return first - 1
    return first


def _table_bottom(rows: list[Row] | Rows, table: range) -> int:
    """Where the table ends: above a remark such as `(2 rows)`, under a column of values."""
    last = next(index for index in reversed(table) if not is_lone(rows[index]))
    keys = [rows[index][0] for index in range(table.start + 1, last + 1)[-SAMPLE:]]
    remarks = [rows[index][0] for index in range(last + 1, table.stop)]
    if keys and all(remarks) and all(map(is_value, keys)) and not any(map(is_value, remarks)):
        return last + 1
    return table.stop


def _is_full_header(rows: list[Row], narrow: int) -> bool:
    places = filled(rows[0])
    solid = len(places) > 2 and len(places) >= 0.7 * (places[-1] - places[0] + 1)
    return solid and len(rows) > 1 and is_header(rows[0], rows[1:SAMPLE]) and places[0] <= narrow


def _names_groups(row: Row) -> bool:
    """Whether a row's words stand apart, each above a group of columns."""
    places = filled(row)
    spread = len(places) > 1 and places[-1] - places[0] >= len(places)
    return spread and are_labels(row) and not row[places[0]].rstrip().endswith(":")


def _is_own_header(rows: list[Row]) -> bool:
    """Whether narrow rows are the start of a table whose later rows merely run longer."""
    return len(rows) > 2 and contrast(rows[0], rows[1:]) > 1


def _preamble(rows: list[Row] | Rows, lines: range) -> Iterator[Part]:
    """The lines above a table. Runs of labels with values become small tables of their own."""
    start = lines.start
    for index in lines:
        if is_lone(rows[index]):
            if start < index:
                yield Part("table", start, index)
            text = "".join(rows[index]).strip()
            heads = index == lines.start and _is_title(text)
            yield Part("title" if heads else "note", index, index + 1)
            start = index + 1
    if start < lines.stop:
        yield Part("table", start, lines.stop)


def _is_title(text: str) -> bool:
    short_words = len(text) <= _LONGEST_TITLE and any(map(str.isalpha, text))
    return short_words and not text.startswith("#") and not is_value(text)

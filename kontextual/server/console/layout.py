"""Lay a document out for a page: one part of it, with its links and a passage marked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from kontextual.model.document import Block, Link, NormalizedDocument, Table
from kontextual.output.blocks import all_blocks
from kontextual.output.shown import shown_grid
from kontextual.server.console import wording
from kontextual.server.excerpts import Range

PART = 40_000  # Characters of the text on one page of the console.
MOST_CELLS = 60_000  # On one page. A sheet may be very wide and nearly empty, and so have no text.
MOST_LINKS = 200  # In one block. Each costs a search of its text.
_OPENS = re.compile(r"(https?://|mailto:)[^\x00-\x20]+", re.IGNORECASE)
_NUMERIC = ("integer", "number")


class Run(NamedTuple):
    text: str
    is_marked: bool
    target: str | None


class Cell(NamedTuple):
    text: str
    is_number: bool
    rows: int
    columns: int


class Row(NamedTuple):
    cells: list[Cell]
    is_header: bool
    is_total: bool
    is_marked: bool


@dataclass
class Shown:
    """`label` names the page, slide or sheet that begins with this block."""

    block: Block
    label: str
    runs: list[Run] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    rows_left_out: int = 0


def parts_of(document: NormalizedDocument) -> int:
    return max(len(document.text) - 1, 0) // PART + 1


def lay_out(document: NormalizedDocument, part: int, marks: Sequence[Range]) -> Iterator[Shown]:
    """A line belongs to the part in which it begins, unless it is longer than a part."""
    text, tables = document.text, {table.block: table for table in document.tables}
    low, high = _border(text, part - 1), _border(text, part)
    links: dict[int | None, list[Link]] = defaultdict(list)
    for link in document.links:
        if link.kind == "link" and link.block is not None and _OPENS.fullmatch(link.target):
            links[link.block].append(link)
    before = ""
    for index, block in all_blocks(document):
        if block.start >= high:
            break
        if block.end <= low:
            continue
        at = block.locator
        label = at and (wording.place(at) if at.page or at.slide else at.sheet)
        is_said = label == before or (block.kind == "heading" and label == document.text_of(block))
        shown, before = Shown(block, "" if is_said else label or ""), label or before
        if index in tables:
            _fill(shown, tables[index], document.text_of(block), (low, high), marks)
        else:
            span = max(block.start, low), min(block.end, high)
            shown.runs = _runs(text, span, marks, links.get(index, [])[:MOST_LINKS])
        yield shown


def part_with(document: NormalizedDocument, position: int) -> int:
    part = position // PART + 1
    return part - 1 if position < _border(document.text, part - 1) else part


def _border(text: str, part: int) -> int:
    """Where a part ends."""
    end = part * PART
    return (text.find("\n", end - 1, end + PART // 2) + 1 or end) if part else 0


def _runs(text: str, span: Range, marks: Sequence[Range], links: list[Link]) -> list[Run]:
    start, end = span
    targets: dict[Range, str] = {}
    position = start
    for link in links:
        if link.text and (found := text.find(link.text, position, end)) >= 0:
            targets[found, position := found + len(link.text)] = link.target
    edges = {edge for each in (*marks, *targets) for edge in each if start < edge < end}
    return [
        Run(
            text[first:last],
            any(a <= first < b for a, b in marks),
            next((target for (a, b), target in targets.items() if a <= first < b), None),
        )
        for first, last in pairwise(sorted({start, end, *edges}))
    ]


def _fill(shown: Shown, table: Table, text: str, window: Range, marks: Sequence[Range]) -> None:
    """The rows that begin in the window, under the header."""
    grid, offset = shown_grid(table, text), int(table.header is not None)
    head = offset + table.header_rows
    lengths = (len("\t".join(row).rstrip("\t")) + 1 for row in grid)
    starts = list(accumulate(lengths, initial=shown.block.start))
    # An outside extractor's text may be shorter than its rows, which must all be shown somewhere.
    last = shown.block.end - 1
    wanted = [
        n for n in range(len(grid)) if n < head or window[0] <= min(starts[n], last) < window[1]
    ]
    room = max(MOST_CELLS // max(len(table.columns), 1), 1)
    wanted, shown.rows_left_out = wanted[:room], max(len(wanted) - room, 0)
    present, totals = set(wanted), set(table.total_rows)
    sizes: dict[tuple[int, int], tuple[int, int]] = {}
    covered: set[tuple[int, int]] = set()
    for span in table.spans:
        rows = range(span.row, span.row + span.rows)
        if present.issuperset(rows):
            sizes[span.row, span.column] = span.rows, span.columns
            covered |= {(r, span.column + c) for r in rows for c in range(span.columns)}
    covered -= sizes.keys()
    numeric = {n for n, column in enumerate(table.columns) if column.type in _NUMERIC}
    for n in wanted:
        cells = [
            Cell(cell, column in numeric, *sizes.get((n, column), (1, 1)))
            for column, cell in enumerate(grid[n])
            if (n, column) not in covered
        ]
        is_marked = n >= head and any(a < starts[n + 1] - 1 and b > starts[n] for a, b in marks)
        shown.rows.append(Row(cells, n < head, n - offset in totals, is_marked))

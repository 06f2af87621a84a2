"""Lay the cells of a table on a grid, and find its title and its header."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby, takewhile
from operator import attrgetter

from msgspec import Struct

from kontextual import ExtractionError, Span
from kontextual_plugins.reading.content import Item, Link, Paragraph, Table, merged

TOP_ROWS = 4  # Only these can be a header by being bold, so readers need not look at others.

_PLACES_PER_CELL = 100
_SMALL_GRID = 10_000
_LONGEST_LABEL = 100
_LABEL = re.compile(r"[^\W\d]|[#%]|^(19|20)\d\d(\W\d+)?$")


class Cell(Struct):
    """A cell at its place in the grid. Those that a merged cell covers are left out.

    `is_header` is what the file declares. `lay_out` sets `text` and `links` from the items.
    """

    row: int
    column: int
    items: list[Item]
    rows: int = 1
    columns: int = 1
    is_header: bool = False
    is_bold: bool = False
    text: str = ""
    links: Sequence[Link] = ()


Row = list[Cell]


def check_grid(places: int, cells: int) -> None:
    """Refuse a few cells that would be padded to a huge grid."""
    if places > max(_SMALL_GRID, _PLACES_PER_CELL * cells):
        message = f"A table spreads {cells:,} cells over more than {_PLACES_PER_CELL} places each."
        raise ExtractionError("source.too_large", message, "Simplify the table or split it.")


def lay_out(cells: list[Cell], name: str | None = None, guess_header: bool = True) -> list[Item]:
    """A table's title, the table, and the notes and objects in it. Cells come row by row.

    With `guess_header`, a first row that reads like labels is the header though nothing says so.
    """
    if len(cells) < 2:  # A frame around text, which keeps its headings and lists.
        return [item for cell in cells for item in cell.items]
    rest: list[Item] = []
    for cell in cells:
        content, others = merged("paragraph", cell.items)
        cell.text, cell.links = content.text.replace("\t", " "), content.links
        rest += others
    # Rows and columns in which no text starts only make space.
    rows = [list(row) for _, row in groupby(cells, attrgetter("row"))]
    rows = [row for row in rows if any(cell.text for cell in row)]
    titles: list[Item] = []
    if len(rows) > 2 and (title := _title(rows[0], rows[1], guess_header)):
        titles = [Paragraph("caption", title.text, list(title.links))]
        name, title.links = name or title.text, ()
        del rows[0]
    texts, spans = _grid(rows, len(cells))
    links = [link for cell in cells for link in cell.links]
    table = Table(texts, _header_lines(rows, spans, guess_header), spans, name, links)
    return [*titles, table, *rest]


def _grid(rows: list[Row], count: int) -> tuple[list[list[str]], list[Span]]:
    tops = [row[0].row for row in rows]
    lefts = sorted({cell.column for row in rows for cell in row if cell.text})
    check_grid(len(tops) * len(lefts), count)
    texts, spans = [[""] * len(lefts) for _ in tops], []
    for top, row in enumerate(rows):
        for cell in row:
            if cell.text:
                left = bisect_left(lefts, cell.column)
                texts[top][left] = cell.text
                height = bisect_left(tops, cell.row + cell.rows) - top
                width = bisect_left(lefts, cell.column + cell.columns) - left
                if height > 1 or width > 1:
                    spans.append(Span(top, left, height, width))
    return texts, spans


def _title(row: Row, below: Row, guess: bool) -> Cell | None:
    """A lone cell above the header that is no part of it."""
    cell, *others = (cell for cell in row if cell.text)
    if others or cell.rows > 1 or len(below) < 2 or cell.column > below[0].column:
        return None
    across = cell.column + cell.columns > below[-1].column
    if _stands_out(below):
        return cell if across or not cell.is_header else None
    may_be = across and (guess or not cell.is_header)
    return cell if may_be and _are_labels(row) and _are_labels(below) else None


def _header_lines(rows: list[Row], spans: list[Span], guess: bool) -> int:
    """A header goes on while its cells reach down, or stand over several labels."""
    declared = takewhile(lambda row: all(cell.is_header for cell in row if cell.text), rows)
    marked = len(list(declared))
    if not marked and len(rows) > 1:
        is_bold = _stands_out(rows[0]) and not _stands_out(rows[1])
        marked = is_bold or (guess and _are_labels(rows[0]))
    if not marked:
        return 0
    top = [span for span in spans if span.row == 0]
    grouped = len(rows) > 2 and any(span.columns > 1 for span in top) and _are_labels(rows[1])
    divided = guess and grouped and len(rows[1]) > len(rows[0]) > 1
    lines = max(int(marked), 1 + divided, *(span.rows for span in top))
    # Every row may be set to repeat, and a merge may run down the whole side.
    return lines if lines < len(rows) else 1


def _stands_out(row: Row) -> bool:
    filled = [cell for cell in row if cell.text]
    return len(filled) > 1 and all(cell.is_header or cell.is_bold for cell in filled)


def _are_labels(row: Row) -> bool:
    texts = [cell.text for cell in row]
    while len(texts) > 2 and not texts[-1]:  # columns left spare
        del texts[-1]
    if len(texts) > 1 and not texts[0]:  # the corner above the row labels
        del texts[0]
    # `Name:` begins a form, whose value stands beside it.
    return bool(texts) and all(
        len(text) <= _LONGEST_LABEL and _LABEL.search(text) and not text.endswith(":")
        for text in texts
    )

"""Lay the cells of a table in a text or on a slide on a grid, and find its title and header."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from kontextual import ExtractionError, Span
from kontextual_plugins.reading.passages import Grid, Passage

_PLACES_PER_CELL = 100
_SMALL_GRID = 10_000
_LONGEST_LABEL = 100
_LABEL = re.compile(r"[^\W\d]|[#%]|^(19|20)\d\d(\W\d+)?$")


@dataclass(slots=True)
class Cell:
    content: Passage
    column: int
    columns: int = 1
    rows: int = 1


def check_grid(places: int, cells: int) -> None:
    """Refuse a few cells that would be padded to a huge grid."""
    if places > max(_SMALL_GRID, _PLACES_PER_CELL * cells):
        message = f"A table spreads {cells:,} cells over more than {_PLACES_PER_CELL} places each."
        raise ExtractionError("source.too_large", message, "Simplify the table or split it.")


def table_passages(rows: list[list[Cell]], marked: int, may_have_header: bool) -> list[Passage]:
    """The table, after its title row if it has one.

    `marked` rows are declared to be the header. Otherwise a first row that reads like labels is
    the header, if the table's format allows for one.
    """
    rows, marked = _without_empty_rows(rows), len(_without_empty_rows(rows[:marked]))
    # Editing leaves grid columns in which no cell starts; nobody sees those.
    starts = sorted({cell.column for row in rows for cell in row})
    check_grid(len(rows) * len(starts), sum(map(len, rows)))
    title = []
    if _has_title_row(rows, starts):
        content = rows[0][0].content
        title = [Passage("caption", content.text, content.links)]
        rows, marked = rows[1:], max(marked - 1, 0)
    texts, spans = _lay_out(rows, starts)
    if not marked and may_have_header and len(rows) > 1 and _are_labels(rows[0]):
        marked = 1
    lines = _header_lines(rows, marked, spans) if marked else 0
    grid = Grid(texts, lines, tuple(spans), title[0].text if title else None)
    links = [link for row in rows for cell in row for link in cell.content.links]
    return [*title, Passage("table", links=links, grid=grid)]


def _without_empty_rows(rows: list[list[Cell]]) -> list[list[Cell]]:
    """Rows that only make space go, unless a merged cell reaches into them."""
    kept, reach = [], 0
    for index, row in enumerate(rows):
        if index < reach or any(cell.content.text or cell.content.links for cell in row):
            kept.append(row)
            reach = max([reach, *(index + cell.rows for cell in row)])
    return kept


def _header_lines(rows: list[list[Cell]], marked: int, spans: list[Span]) -> int:
    """A header goes on while its cells reach down, or stand over several labels."""
    top = [span for span in spans if span.row == 0]
    grouped = len(rows) > 2 and any(span.columns > 1 for span in top) and _are_labels(rows[1])
    divided = grouped and len(rows[1]) > len(rows[0]) and len(rows[0]) > 1
    lines = max(marked, 1 + divided, *(span.rows for span in top))
    # Every row may be set to repeat, and a merge may run down the whole side.
    return lines if lines < len(rows) else 1


def _lay_out(rows: list[list[Cell]], starts: list[int]) -> tuple[list[list[str]], list[Span]]:
    texts, spans = [[""] * len(starts) for _ in rows], []
    for top, row in enumerate(rows):
        for cell in row:
            left = bisect_left(starts, cell.column)
            width = bisect_left(starts, cell.column + cell.columns) - left
            height = min(cell.rows, len(rows) - top)
            texts[top][left] = cell.content.text.replace("\t", " ")
            if width > 1 or height > 1:
                spans.append(Span(top, left, height, width))
    return texts, spans


def _has_title_row(rows: list[list[Cell]], starts: list[int]) -> bool:
    if len(rows) < 3 or len(rows[0]) != 1 or len(rows[1]) < 2:
        return False
    cell = rows[0][0]
    across = cell.column == starts[0] and cell.column + cell.columns > starts[-1]
    return across and cell.rows == 1 and _are_labels(rows[0]) and _are_labels(rows[1])


def _are_labels(row: list[Cell]) -> bool:
    texts = [cell.content.text for cell in row]
    while len(texts) > 2 and not texts[-1]:  # columns left spare
        del texts[-1]
    if len(texts) > 1 and not texts[0]:  # the corner above the row labels
        del texts[0]
    # `Name:` begins a form, whose value stands beside it.
    return bool(texts) and all(
        len(text) <= _LONGEST_LABEL and _LABEL.search(text) and not text.endswith(":")
        for text in texts
    )

"""Lay a table's cells out on a grid, or find that the table only arranges the page."""

from bisect import bisect_left
from itertools import takewhile

from msgspec import Struct

from kontextual import ExtractionError, Span
from kontextual_plugins.reading.passages import Grid, Passage, plain_text

# Spans and short rows make grid positions that the file spends no bytes on.
FREE_POSITIONS = 2_000_000
POSITIONS_PER_CELL = 20
LONG_TEXT = 600


class Cell(Struct):
    parts: list[Passage]
    rows: int
    columns: int
    is_header: bool
    is_bold: bool
    row: int = 0
    column: int = 0
    text: str = ""


class Tables:
    """Makes the tables of one document, within one allowance of grid positions."""

    def __init__(self) -> None:
        self._allowance = FREE_POSITIONS

    def data(self, rows: list[list[Cell]], caption: str, ruled: bool) -> list[Passage] | None:
        """The table as a block, behind its title if it has one. None if it is layout."""
        cells = [cell for row in rows for cell in row]
        for cell in cells:
            cell.text = plain_text(cell.parts).replace("\t", " ")
        filled = [kept for row in rows if (kept := [cell for cell in row if cell.text])]
        if not _is_data(filled, bool(caption), ruled):
            return None
        self._allowance += POSITIONS_PER_CELL * len(cells)
        self._place(rows)
        titles = []
        if len(filled) > 2 and _is_title(filled[0], filled[1]):
            title = filled.pop(0)[0]
            titles = [Passage("caption", title.text, [k for p in title.parts for k in p.links])]
            caption, title.parts = caption or title.text, []
        grid = self._grid(filled, " ".join(caption.split()) or None)
        text = "\n".join("\t".join(row).rstrip() for row in grid.rows)
        links = [link for cell in cells for part in cell.parts for link in part.links]
        return [*titles, Passage("table", text, links, grid=grid)]

    def _place(self, rows: list[list[Cell]]) -> None:
        free_from: dict[int, int] = {}  # for each column, the row at which its last span ends
        for number, row in enumerate(rows):
            column = 0
            for cell in row:
                while free_from.get(column, 0) > number:
                    column += 1
                cell.row, cell.column = number, column
                column += cell.columns
                if cell.rows > 1:
                    self._spend(cell.columns)
                    free_from.update(dict.fromkeys(range(cell.column, column), number + cell.rows))
            self._spend(column - sum(cell.columns for cell in row))

    def _grid(self, filled: list[list[Cell]], name: str | None) -> Grid:
        """Rows and columns in which no text starts are spacers, and are left out."""
        tops = [row[0].row for row in filled]
        lefts = sorted({cell.column for row in filled for cell in row})
        self._spend(len(tops) * len(lefts))
        rows, spans = [[""] * len(lefts) for _ in tops], []
        for y, row in enumerate(filled):
            for cell in row:
                x = bisect_left(lefts, cell.column)
                rows[y][x] = cell.text
                height = bisect_left(tops, cell.row + cell.rows) - y
                width = bisect_left(lefts, cell.column + cell.columns) - x
                if height > 1 or width > 1:
                    spans.append(Span(y, x, height, width))
        return Grid(rows, _header_height(filled), spans, name)

    def _spend(self, positions: int) -> None:
        self._allowance -= positions
        if self._allowance < 0:
            message = f"Its tables spread over more than {FREE_POSITIONS:,} empty cells."
            raise ExtractionError("source.too_large", message, "Correct the tables' spans.")


def _is_data(rows: list[list[Cell]], captioned: bool, ruled: bool) -> bool:
    """Judge by the cells that hold text."""
    cells = [cell for row in rows for cell in row]
    wide_rows = sum(len(row) > 1 for row in rows)
    if len(cells) > 1 and (captioned or any(c.is_header and not _is_page(c) for c in cells)):
        return True
    if not wide_rows:
        return False
    pages = sum(len(cell.text) for cell in cells if _is_page(cell))
    if wide_rows > 1 and (ruled or (wide_rows == len(rows) and pages < LONG_TEXT)):
        return True
    return pages <= sum(len(cell.text) for cell in cells) / 2


def _is_page(cell: Cell) -> bool:
    """Whether a cell holds a document's worth of structure instead of a value."""
    kinds = [part.kind for part in cell.parts if part.text]
    if "table" in kinds or ("heading" in kinds and len(kinds) > 1):
        return True
    return len(kinds) > 2 and len(cell.text) > LONG_TEXT


def _is_title(row: list[Cell], below: list[Cell]) -> bool:
    """Whether a row is a lone cell above the header, and no part of it."""
    first = row[0]
    over = first.column + first.columns > below[-1].column or not first.is_header
    leads = len(row) == 1 < len(below) and first.column <= below[0].column and first.rows == 1
    return leads and over and all(cell.is_header or cell.is_bold for cell in below)


def _header_height(rows: list[list[Cell]]) -> int:
    marked = len(list(takewhile(lambda row: all(cell.is_header for cell in row), rows)))
    if marked:
        return marked if marked < len(rows) else 1
    # Word processors and mail programs write no `th`.
    bold = [all(cell.is_bold or cell.is_header for cell in row) for row in rows[:2]]
    return int(bold == [True, False] and len(rows[0]) > 1)

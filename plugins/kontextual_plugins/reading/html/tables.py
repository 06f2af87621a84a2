"""Give a table's cells their places, or find that the table only arranges the page."""

from kontextual import ExtractionError
from kontextual_plugins.reading.content import Item, Paragraph, blocks, plain_text
from kontextual_plugins.reading.tables import Cell, lay_out

# Spans and short rows make grid positions that the file spends no bytes on.
FREE_POSITIONS = 2_000_000
POSITIONS_PER_CELL = 20
LONG_TEXT = 600


class Tables:
    """Makes the tables of one document, within one allowance of grid positions."""

    def __init__(self) -> None:
        self._allowance = FREE_POSITIONS

    def data(self, rows: list[list[Cell]], caption: str, ruled: bool) -> list[Item] | None:
        """The table, behind its title if it has one. None if it is layout."""
        cells = [cell for row in rows for cell in row]
        for cell in cells:
            cell.text = plain_text(cell.items)
        filled = [kept for row in rows if (kept := [cell for cell in row if cell.text])]
        if not _is_data(filled, bool(caption), ruled):
            return None
        self._allowance += POSITIONS_PER_CELL * len(cells)
        self._place(rows)
        # HTML has `th`, so a row of plain cells is data, whatever it says.
        return lay_out(cells, " ".join(caption.split()) or None, guess_header=False)

    def _place(self, rows: list[list[Cell]]) -> None:
        free_from: dict[int, int] = {}  # for each column, the row at which its last span ends
        for number, row in enumerate(rows):
            column = 0
            for cell in row:
                while free_from.get(column, 0) > number:
                    column += 1
                cell.column = column
                column += cell.columns
                if cell.rows > 1:
                    self._spend(cell.columns)
                    free_from.update(dict.fromkeys(range(cell.column, column), number + cell.rows))
            self._spend(column - sum(cell.columns for cell in row))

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
    kinds = [
        b.kind if isinstance(b, Paragraph) else "table" for b in blocks(cell.items) if b.plain()
    ]
    if "table" in kinds or ("heading" in kinds and len(kinds) > 1):
        return True
    return len(kinds) > 2 and len(cell.text) > LONG_TEXT

"""Tables, in which one element may stand for many equal rows or cells."""

from collections.abc import Callable, Iterator

import msgspec

from kontextual import ExtractionError
from kontextual_plugins.extractors.opendocument.names import TABLE
from kontextual_plugins.reading.content import Item, blocks
from kontextual_plugins.reading.ooxml.names import Element, integer
from kontextual_plugins.reading.tables import Cell, lay_out

MAX_REPEATED = 20_000_000  # Bytes that repeated rows and cells may add to a document.

_MOST_EMPTY_ROWS = 100
_ROW, _HEADER = TABLE + "table-row", TABLE + "table-header-rows"
_CELL, _COVERED = TABLE + "table-cell", TABLE + "covered-table-cell"
_ROW_GROUPS = (_HEADER, TABLE + "table-rows", TABLE + "table-row-group")


class Tables:
    """Reads one document's tables. `read` gives the content of a cell."""

    def __init__(self, read: Callable[[Element], list[Item]]) -> None:
        self._read = read
        self._repeated = 0

    def table(self, table: Element) -> list[Item]:
        cells: list[Cell] = []
        number = 0
        for row, is_header in _rows(table, is_header=False):
            found, count = list(self._cells(row)), _count(row, "number-rows-repeated")
            shown = [blocks(items) for _, items, _, _ in found]
            copies = self._copies(count, shown) if any(shown) else 1
            for copy in range(copies):  # Notes and objects stand once.
                cells += [
                    Cell(number + copy, column, [*text] if copy else items, down, across, is_header)
                    for (column, items, down, across), text in zip(found, shown, strict=True)
                ]
            number += max(copies, min(count, _MOST_EMPTY_ROWS))
        return lay_out(cells)

    def _cells(self, row: Element) -> Iterator[tuple[int, list[Item], int, int]]:
        column = 0
        for cell in row.iterchildren(_CELL, _COVERED):
            items, count = self._read(cell), _count(cell, "number-columns-repeated")
            if cell.tag == _CELL or items:
                size = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
                # Empty cells only pad, so one of them is enough.
                text = blocks(items)
                for copy in range(self._copies(count, text) if text else 1):
                    yield column + copy, [*text] if copy else items, *size
            column += count

    def _copies(self, count: int, content: object) -> int:
        """Allow that many copies, or refuse the file."""
        if count > 1:
            self._repeated += (count - 1) * len(msgspec.json.encode(content))
        if self._repeated > MAX_REPEATED:
            message = f"Its tables repeat their cells to over {MAX_REPEATED:,} bytes."
            raise ExtractionError("source.too_large", message, "Shorten the tables.")
        return count


def _rows(parent: Element, is_header: bool) -> Iterator[tuple[Element, bool]]:
    for child in parent.iterchildren(_ROW, *_ROW_GROUPS):
        if child.tag == _ROW:
            yield child, is_header
        else:
            yield from _rows(child, is_header or child.tag == _HEADER)


def _count(element: Element, name: str) -> int:
    return max(integer(element.get(TABLE + name), 1), 1)

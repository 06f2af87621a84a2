"""Tables, in which one element may stand for many equal rows or cells."""

from collections.abc import Callable, Iterator

from kontextual import ExtractionError
from kontextual_plugins.extractors.legacy.content import Cell, Item, Table
from kontextual_plugins.extractors.ooxml.names import Element, integer
from kontextual_plugins.extractors.opendocument.names import TABLE

MAX_REPEATED = 500_000

_ROW, _HEADER = TABLE + "table-row", TABLE + "table-header-rows"
_CELL, _COVERED = TABLE + "table-cell", TABLE + "covered-table-cell"
_ROW_GROUPS = (_HEADER, TABLE + "table-rows", TABLE + "table-row-group")


class Tables:
    """Reads one document's tables. `read` gives the content of a cell."""

    def __init__(self, read: Callable[[Element], list[Item]]) -> None:
        self._read = read
        self._repeated = 0

    def table(self, table: Element) -> Table:
        cells: list[Cell] = []
        number = header_rows = 0
        for row, is_header in _rows(table, is_header=False):
            found = list(self._cells(row))
            for _ in range(self._copies(row, "number-rows-repeated", len(found))):
                cells += [Cell(number, *rest) for rest in found]
                number += 1
            header_rows = number if is_header else header_rows
        return Table(cells, header_rows)

    def _cells(self, row: Element) -> Iterator[tuple[int, list[Item], int, int]]:
        column = 0
        for cell in row.iterchildren(_CELL, _COVERED):
            items = self._read(cell)
            if cell.tag == _CELL or items:
                size = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
                for copy in range(self._copies(cell, "number-columns-repeated", 1)):
                    yield column + copy, items, *size
            column += _count(cell, "number-columns-repeated")

    def _copies(self, element: Element, name: str, cells: int) -> int:
        """How often to give a row or cell. Empty ones only pad, so once is enough for them."""
        if (count := _count(element, name)) == 1:
            return 1
        length = sum(len(text.strip()) for text in element.itertext())
        inner = sum(_count(part, "number-columns-repeated") for part in element.iterdescendants())
        self._repeated += (count - 1) * length * max(cells, inner) if length else 0
        if self._repeated > MAX_REPEATED:
            message = f"Its tables repeat their cells to over {MAX_REPEATED:,} characters."
            raise ExtractionError("source.too_large", message, "Shorten the tables.")
        return count if length else 1


def _rows(parent: Element, is_header: bool) -> Iterator[tuple[Element, bool]]:
    for child in parent.iterchildren(_ROW, *_ROW_GROUPS):
        if child.tag == _ROW:
            yield child, is_header
        else:
            yield from _rows(child, is_header or child.tag == _HEADER)


def _count(element: Element, name: str) -> int:
    return max(integer(element.get(TABLE + name), 1), 1)

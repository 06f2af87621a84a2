"""Assemble paragraphs and tables from Word's stream of characters and marks.

Binary Word files and RTF share this model: a mark ends a paragraph, cell or row, and only then
says what it was. A story is one such stream: the body, a note, a header or a text box.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from kontextual_plugins.reading.content import Item
from kontextual_plugins.reading.line import Line
from kontextual_plugins.reading.roles import BODY, Role, with_listings
from kontextual_plugins.reading.tables import Cell, lay_out

_MAX_NESTING = 20  # A table that lies deeper is read as part of the one around it.
_MAX_COLUMNS = 63  # Word's own limit.
_SAME_EDGE = 30  # In twentieths of a point.


class CellShape(Struct, frozen=True):
    """A cell's right edge, and the neighbour that it is merged into."""

    right: int
    joins: Literal["left", "above"] | None = None


class _Row(Struct):
    cells: list[list[Item]] = []
    shapes: Sequence[CellShape] = ()
    is_header: bool = False


class _OpenTable(Struct):
    rows: list[_Row] = []
    cells: list[list[Item]] = []
    items: list[Item] = []


class Story(Line):
    """`depth` is the number of tables that a mark stands in."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[Item] = []
        self._tables: list[_OpenTable] = []

    def end_paragraph(self, role: Role, depth: int = 0) -> None:
        self._enter(depth).extend(self.end(role))

    def end_cell(self, role: Role, depth: int) -> None:
        self.end_paragraph(role, max(depth, 1))
        table = self._tables[-1]
        table.cells.append(table.items)
        table.items = []

    def end_row(self, depth: int, shapes: Sequence[CellShape], is_header: bool) -> None:
        self._enter(max(depth, 1))
        table = self._tables[-1]
        table.rows.append(_Row(table.cells, shapes[: len(table.cells)], is_header))
        table.cells = []

    def finish(self, role: Role = BODY) -> list[Item]:
        """All items. `role` is that of a last paragraph which has no mark."""
        fields, self._fields = self._fields, []
        for field in fields:
            if field.result is None:  # Never closed, so it swallowed the text after it.
                self.add("".join(field.instruction))
        self.end_paragraph(role)
        return with_listings(self._items)

    def _enter(self, depth: int) -> list[Item]:
        """Open or close tables to reach that depth, and give the list that content goes to."""
        depth = max(0, min(depth, _MAX_NESTING))
        while len(self._tables) > depth:
            table = self._tables.pop()
            around = self._tables[-1].items if self._tables else self._items
            around += [*_table([*table.rows, _Row(table.cells)]), *table.items]
        while len(self._tables) < depth:
            self._tables.append(_OpenTable())
        return self._tables[-1].items if self._tables else self._items


def _table(rows: list[_Row]) -> list[Item]:
    """Word stores no grid: each row has its own cell edges, and a wide cell spans others'."""
    rows = [row for row in rows if row.cells]
    columns = _columns(rows)
    cells: list[Cell] = []
    above: dict[int, Cell] = {}
    for number, row in enumerate(rows):
        start, placed = 0, {}
        for index, items in enumerate(row.cells):
            shape = row.shapes[index] if index < len(row.shapes) else CellShape(0)
            end = max(start + 1, columns.get(shape.right, 0))
            if shape.joins == "above" and start in above:
                placed[start] = above[start]
                placed[start].rows += 1
                placed[start].items += items
            elif shape.joins == "left" and cells and cells[-1].row == number:
                cells[-1].columns = end - cells[-1].column
                cells[-1].items += items
            else:
                placed[start] = Cell(number, start, items, 1, end - start, row.is_header)
                cells.append(placed[start])
            start = end
        above = placed
    return lay_out(cells)


def _columns(rows: list[_Row]) -> dict[int, int]:
    """The number of columns left of each edge; nothing where counting cells does as well."""
    if len({len(row.cells) for row in rows}) == 1:
        return {}
    inner = {shape.right for row in rows for shape in row.shapes[: len(row.cells) - 1]}
    columns: dict[int, int] = {}
    count, last = 0, None
    for edge in sorted({shape.right for row in rows for shape in row.shapes}):
        if edge in inner and (last is None or edge - last > _SAME_EDGE):
            count, last = count + 1, edge
        columns[edge] = count if last is not None and edge - last <= _SAME_EDGE else count + 1
    return columns if count < _MAX_COLUMNS else {}

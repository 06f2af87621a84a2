"""Word's tables, in which a cell says how many columns it spans and whether it continues one."""

from collections.abc import Callable
from itertools import takewhile

from kontextual_plugins.extractors.word.markup import VAL, child, setting, switch, unwrapped
from kontextual_plugins.reading.ooxml.names import Element, W, integer, is_on
from kontextual_plugins.reading.passages import Passage, merged
from kontextual_plugins.reading.tables import Cell, table_passages

CellReader = Callable[[Element], list[Passage]]

_FIRST_ROW = 0x0020  # the bit of `w:tblLook` in files from Word 2007


def read_table(table: Element, read: CellReader) -> list[Passage]:
    rows = [row for row in _children(table, "tr") if child(child(row, "trPr"), "del") is None]
    if len(rows) == 1 and len(cells := _children(rows[0], "tc")) == 1:
        return read(cells[0])  # a frame around ordinary content
    grid = []
    above: dict[int, Cell] = {}
    for row in rows:
        placed, above = _row(row, above, read)
        grid.append(placed)
    properties = child(table, "tblPr")
    marked = len(list(takewhile(lambda row: switch(child(row, "trPr"), "tblHeader"), rows)))
    if not marked and len(rows) > 1 and _is_bold(rows[0]) and not _is_bold(rows[1]):
        marked = 1
    described = [setting(properties, name) for name in ("tblCaption", "tblDescription")]
    captions = [Passage("caption", text) for text in described if text]
    return captions + table_passages(grid, marked, _formats_first_row(properties))


def _row(
    row: Element, above: dict[int, Cell], read: CellReader
) -> tuple[list[Cell], dict[int, Cell]]:
    """The cells that begin in this row, and by column those that the next row may continue."""
    cells: list[Cell] = []
    present = {}
    column = max(integer(setting(child(row, "trPr"), "gridBefore")), 0)
    for element in _children(row, "tc"):
        properties = child(element, "tcPr")
        if child(properties, "cellDel") is not None:
            continue
        width = max(integer(setting(properties, "gridSpan")), 1)
        cell = Cell(merged("paragraph", read(element)), column, width)
        # Word hides the text of a continuing cell. One that has any stays a cell of its own.
        empty = not cell.content.text
        if empty and column in above and _continues(properties, "vMerge"):
            cell = above[column]
            cell.rows += 1
        elif empty and column and _continues(properties, "hMerge") and cells:
            cells[-1].columns += width
        else:
            cells.append(cell)
        present[column] = cell
        column += width
    return cells, present


def _children(element: Element, name: str) -> list[Element]:
    return [found for found in unwrapped(element) if found.tag == W + name]


def _continues(properties: Element | None, direction: str) -> bool:
    merge = child(properties, direction)
    return merge is not None and merge.get(VAL) != "restart"


def _is_bold(row: Element) -> bool:
    runs = [text.getparent() for text in row.iter(W + "t") if (text.text or "").strip()]
    return bool(runs) and all(switch(child(run, "rPr"), "b") for run in runs)


def _formats_first_row(properties: Element | None) -> bool:
    """Word switches this on for every new table, so it allows a header but does not prove one."""
    look = child(properties, "tblLook")
    if look is None:
        return True
    if (first_row := look.get(W + "firstRow")) is not None:
        return is_on(first_row)
    try:
        return bool(int(look.get(VAL, ""), 16) & _FIRST_ROW)
    except ValueError:
        return True

"""Word's tables, in which a cell says how many columns it spans and whether it continues one."""

from collections.abc import Callable

from kontextual_plugins.extractors.word.markup import (
    VAL,
    child,
    children,
    setting,
    switch,
    unwrapped,
)
from kontextual_plugins.reading.content import Item, Paragraph, plain_text
from kontextual_plugins.reading.ooxml.names import Element, W, integer, is_on
from kontextual_plugins.reading.tables import TOP_ROWS, Cell, lay_out

CellReader = Callable[[Element], list[Item]]

_FIRST_ROW = 0x0020  # the bit of `w:tblLook` in files from Word 2007


def read_table(table: Element, read: CellReader) -> list[Item]:
    rows = [row for row in _named(table, "tr") if child(child(row, "trPr"), "del") is None]
    cells: list[Cell] = []
    above: dict[int, Cell] = {}
    for number, row in enumerate(rows):
        placed, above = _row(row, number, above, read)
        cells += placed
    properties = child(table, "tblPr")
    described = [setting(properties, name) for name in ("tblCaption", "tblDescription")]
    captions = [Paragraph("caption", text) for text in described if text]
    return [*captions, *lay_out(cells, guess_header=_formats_first_row(properties))]


def _row(
    row: Element, number: int, above: dict[int, Cell], read: CellReader
) -> tuple[list[Cell], dict[int, Cell]]:
    """The cells that begin in this row, and by column those that the next row may continue."""
    cells: list[Cell] = []
    present = {}
    column = max(integer(setting(child(row, "trPr"), "gridBefore")), 0)
    is_header = bool(switch(child(row, "trPr"), "tblHeader"))
    is_bold = number < TOP_ROWS and _is_bold(row)
    for element in _named(row, "tc"):
        properties = children(child(element, "tcPr"))
        if W + "cellDel" in properties:
            continue
        span, items = properties.get(W + "gridSpan"), read(element)
        width = 1 if span is None else max(integer(span.get(VAL)), 1)
        # Word hides the text of a continuing cell. One that has any stays a cell of its own.
        if column in above and _continues(properties, "vMerge") and not plain_text(items):
            cell = above[column]
            cell.rows += 1
        elif cells and _continues(properties, "hMerge") and not plain_text(items):
            cell = cells[-1]
            cell.columns += width
        else:
            cell = Cell(number, column, items, 1, width, is_header, is_bold)
            cells.append(cell)
        present[column] = cell
        column += width
    return cells, present


def _named(element: Element, name: str) -> list[Element]:
    return [found for found in unwrapped(element) if found.tag == W + name]


def _continues(properties: dict[str, Element], direction: str) -> bool:
    merge = properties.get(W + direction)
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

"""Excel binary workbooks: the package of an xlsx file, with records in place of its XML."""

import struct
from collections.abc import Iterator

from kontextual import Source
from kontextual_plugins.extractors.sheets import binary
from kontextual_plugins.extractors.sheets.attached import Attached, link_target
from kontextual_plugins.extractors.sheets.sheet import Area, DeclaredTable, Sheet
from kontextual_plugins.extractors.sheets.styles import UNSTYLED, Runs, SharedTexts, Style, styles
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.reading.marks import Marks
from kontextual_plugins.reading.ole import u16, u32, wide
from kontextual_plugins.reading.ooxml.parts import Package, Part

ROW, BLANK, PACKED, ERROR, BOOLEAN, NUMBER, TEXT, SHARED = range(8)
FORMULA_TEXT, FORMULA_NUMBER, FORMULA_BOOLEAN, FORMULA_ERROR = range(8, 12)
SHORT_CELLS = range(12, 19)  # BLANK to SHARED, in the column after the last cell
STRING_ITEM, FONT, FORMAT, STYLE, COLUMNS, RICH_TEXT = 19, 43, 44, 47, 60, 62
PROPERTIES, SHEET, MERGE, TABLE, PAGE_TEXTS, LINK, CELL_STYLES = 153, 156, 176, 343, 479, 494, 617
AUTHOR, COMMENT, COMMENT_TEXT = 632, 635, 637
_NO_STRING = 0xFFFFFFFF
_HIDDEN_ROW, _HIDDEN_COLUMNS = 0x1000, 1
# In bytes. A shorter record is damaged.
_LEAST_SIZES = dict.fromkeys((ERROR, BOOLEAN, FORMULA_BOOLEAN, FORMULA_ERROR), 9)
_LEAST_SIZES |= dict.fromkeys((PACKED, TEXT, SHARED, FORMULA_TEXT, RICH_TEXT), 12)
_LEAST_SIZES |= dict.fromkeys((NUMBER, FORMULA_NUMBER, MERGE, LINK, TABLE), 16) | {COMMENT: 20}
_LEAST_SIZES |= {short: _LEAST_SIZES.get(kind, 8) - 4 for kind, short in enumerate(SHORT_CELLS, 1)}


class _Shared:
    """What all sheets refer to."""

    def __init__(self, main: Part, from_1904: bool, losses: list[str]) -> None:
        self.fonts: list[Marks] = []
        codes: dict[int, str] = {}
        numbers: list[tuple[int, int]] = []
        for kind, data in _records(main.related("styles"), losses):
            if kind == FONT:
                self.fonts.append(binary.font_marks(u16(data, 2), u16(data, 6), _string(data, 21)))
            elif kind == FORMAT:
                codes[u16(data)] = _string(data, 2)
            elif kind == CELL_STYLES:  # The styles before it are the named ones.
                numbers = []
            elif kind == STYLE:
                numbers.append((u16(data, 2), u16(data, 4)))
        self.styles: dict[int, Style] = styles(numbers, codes, self.fonts, from_1904)
        items = _records(main.related("sharedStrings"), losses)
        self.texts = SharedTexts(
            self.runs(data) if u16(data) & 1 else _string(data, 1)
            for kind, data in items
            if kind == STRING_ITEM
        )

    def runs(self, data: bytes) -> Runs:
        """A text behind a flag that says whether changes of font follow it."""
        end = 5 + 2 * u32(data, 1)
        changes = data[end + 4 :][: 4 * u32(data, end)] if u16(data) & 1 else b""
        pairs = struct.iter_unpack("<HH", changes[: len(changes) // 4 * 4])
        return binary.in_runs(_string(data, 1), pairs, self.fonts)


def read_workbook(source: Source, workbook: Workbook) -> None:
    package = Package(source, workbook.damage)
    main, attached, seen = package.main, Attached(package, workbook), set()
    losses = workbook.damage
    records = list(_records([main], losses))
    from_1904 = any(kind == PROPERTIES and u16(data) & 1 for kind, data in records)
    shared = _Shared(main, from_1904, losses)
    for entry in (data for kind, data in records if kind == SHEET):
        relationship, name = _strings(entry, 8, 2)
        sheet, part = workbook.open(name, u32(entry) != 0), main.follow(relationship)
        if part is None or part.name in seen:
            workbook.note_missing(sheet)
        else:
            seen.add(part.name)
            _read_sheet(part, sheet, shared, losses)
            _read_comments_and_tables(part, sheet, losses)
            attached.read(part, sheet)
        workbook.close(sheet)


def _records(parts: list[Part], losses: list[str]) -> Iterator[tuple[int, bytes]]:
    for data in (part.read() for part in parts):
        position = 0
        while position < len(data):
            kind, position = _variable(data, position)
            size, position = _variable(data, position)
            if position + size > len(data):
                losses.append(binary.LOST_CELLS)
                break
            if size < _LEAST_SIZES.get(kind, 0):
                losses.append(binary.LOST_CELLS)
            else:
                yield kind, data[position : position + size]
            position += size


def _variable(data: bytes, position: int) -> tuple[int, int]:
    """A number of seven bits a byte, and the position after it, which may be beyond the end."""
    value = shift = 0
    while (byte := data[position] if position < len(data) else 0) & 0x80 and shift < 21:
        value, shift, position = value | (byte & 0x7F) << shift, shift + 7, position + 1
    return value | byte << shift, position + 1


def _string(data: bytes, offset: int) -> str:
    return _strings(data, offset, 1)[0]


def _strings(data: bytes, offset: int, count: int) -> list[str]:
    found = []
    for _ in range(count):
        length = u32(data, offset)
        end = offset + 4 + (0 if length == _NO_STRING else 2 * length)
        found.append(wide(data[offset + 4 : end]))
        offset = end
    return found


def _area(data: bytes, offset: int = 0) -> Area:
    top, bottom, left, right = struct.unpack_from("<4I", data, offset)
    return Area(top, left, bottom, right)


def _read_sheet(part: Part, sheet: Sheet, shared: _Shared, losses: list[str]) -> None:
    row = column = 0
    for kind, data in _records([part], losses):
        if kind in SHORT_CELLS:
            kind, data = kind - SHORT_CELLS.start + BLANK, struct.pack("<i", column + 1) + data
        if kind == ROW:
            row, column = u32(data), -1
            if u16(data, 10) & _HIDDEN_ROW:
                sheet.hidden_rows.append(range(row, row + 1))
        elif kind <= FORMULA_ERROR or kind == RICH_TEXT:
            column = u32(data)
            if cell := _cell(kind, data, shared):
                sheet.put(row, column, *cell)
            else:
                losses.append(binary.LOST_CELLS)
        elif kind == COLUMNS and u16(data, 16) & _HIDDEN_COLUMNS:
            sheet.hidden_columns.append(range(u32(data), u32(data, 4) + 1))
        elif kind == MERGE:
            sheet.merges.append(_area(data))
        elif kind == LINK:
            sheet.links.append((_area(data), link_target(part, *_strings(data, 16, 2))))
        elif kind == PAGE_TEXTS:
            for index, text in enumerate(_strings(data, 2, 6)):
                sheet.add_page_text("footer" if index % 2 else "header", text)


def _cell(kind: int, data: bytes, shared: _Shared) -> tuple[str, str] | None:
    """A cell's text, and what it shows if it is a number. None if its text is lost."""
    style = shared.styles.get(u32(data, 4) & 0xFFFFFF, UNSTYLED)
    if kind == SHARED:
        text = shared.texts.get(u32(data, 8), style)
        return None if text is None else (text, "")
    if kind in (PACKED, NUMBER, FORMULA_NUMBER):
        return style.number(binary.packed(data, 8) if kind == PACKED else binary.double(data, 8))
    if kind in (TEXT, FORMULA_TEXT):
        return style.text([(_string(data, 8), None)]), ""
    if kind == RICH_TEXT:
        return style.text(shared.runs(data[8:])), ""
    if kind in (BOOLEAN, FORMULA_BOOLEAN):
        return style.value(binary.boolean_text(data[8])), ""
    return "" if kind == BLANK else binary.error_text(data[8]), ""


def _read_comments_and_tables(part: Part, sheet: Sheet, losses: list[str]) -> None:
    authors: dict[int, str] = {}
    author, area = "", Area.cell(0, 0)
    for kind, data in _records(part.related("comments", "table"), losses):
        if kind == AUTHOR:
            authors[len(authors)] = _string(data, 0)
        elif kind == COMMENT:
            author, area = authors.get(u32(data), ""), _area(data, 4)
        elif kind == COMMENT_TEXT:
            sheet.add_comment(area, author, _string(data, 1))
        elif kind == TABLE:
            name = _strings(data, 64, 2)[1]
            sheet.tables.append(DeclaredTable(_area(data), name or None, u32(data, 24) > 0))

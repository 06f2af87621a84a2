"""Read one sheet's records: cells, merges, links, comments, text boxes and page texts."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

from kontextual_plugins.extractors.sheets import binary
from kontextual_plugins.extractors.sheets.numbers import Formatter
from kontextual_plugins.extractors.sheets.sheet import Area, Sheet, clean
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.extractors.sheets.xls.records import BEGIN, END, Record, Strings
from kontextual_plugins.reading.content import Paragraph
from kontextual_plugins.reading.ole import u16, u32, wide

SHARED, NUMBER, PACKED, PACKED_RUN, BOOLEAN_OR_ERROR = 0xFD, 0x203, 0x27E, 0xBD, 0x205
TEXTS, FORMULAS, FORMULA_TEXT = (0x204, 0xD6), (0x06, 0x206, 0x406), 0x207
HEADER, FOOTER, NOTE, OBJECT, MERGES, OBJECT_TEXT, LINK = 0x14, 0x15, 0x1C, 0x5D, 0xE5, 0x1B6, 0x1B8
CHART_TEXT = 0x100D

_CELLS = {SHARED, NUMBER, PACKED, PACKED_RUN, BOOLEAN_OR_ERROR, *TEXTS, *FORMULAS}
_CELL_HEAD = struct.Struct("<3H")
_TEXT_BOX, _PICTURE, _COMMENT = 6, 8, 25
_URL_MONIKER, _FILE_MONIKER = bytes.fromhex("e0c9ea79"), bytes.fromhex("03030000")


class Shared(NamedTuple):
    """What all sheets refer to. `codec` is None where strings are Unicode."""

    strings: list[str]
    formats: list[Formatter]
    codec: str | None


class SheetReader:
    def __init__(self, shared: Shared, sheet: Sheet, workbook: Workbook) -> None:
        self._shared, self._sheet, self._workbook = shared, sheet, workbook
        self._last_cell = (0, 0)
        self._object = (0, 0)  # the type and id of the last drawn object
        self._comment_texts: dict[int, str] = {}
        self._captions: dict[str, None] = {}

    def read(self, records: Iterable[Record]) -> None:
        depth, is_chart = 0, False
        for kind, data, more in records:
            if kind in _CELLS:
                if not is_chart:  # A chart keeps a copy of the cells that it shows.
                    self._read_cell(kind, data, more)
            elif kind in BEGIN:
                depth, is_chart = depth + 1, depth > 0 or u16(data, 2) == 0x20
            elif kind == END:
                depth, is_chart = depth - 1, depth > 2
            else:
                self._read_other(kind, data, more)
        self._sheet.items += [Paragraph("caption", text) for text in self._captions]

    def _read_cell(self, kind: int, data: bytes, more: list[bytes]) -> None:
        row, column, style = _CELL_HEAD.unpack_from(data)
        self._last_cell, formats = (row, column), self._shared.formats
        if kind == SHARED:
            self._put(self._shared.strings[u32(data, 6)])
        elif kind in (PACKED, PACKED_RUN):
            for index, offset in enumerate(range(4, len(data) - 5, 6)):
                text = binary.number_text(
                    formats, u16(data, offset), binary.packed(data, offset + 2)
                )
                self._sheet.cells[row][column + index] = text
        elif kind in TEXTS:
            self._put(self._text([data, *more], 6))
        elif kind == BOOLEAN_OR_ERROR:
            self._put(binary.error_text(data[6]) if data[7] else binary.boolean_text(data[6]))
        elif kind == NUMBER or data[12:14] != b"\xff\xff":
            self._put(binary.number_text(formats, style, binary.double(data, 6)))
        elif data[6] in (1, 2):  # A result that is text follows in a record of its own.
            self._put(binary.boolean_text(data[8]) if data[6] == 1 else binary.error_text(data[8]))

    def _read_other(self, kind: int, data: bytes, more: list[bytes]) -> None:
        sheet, codec = self._sheet, self._shared.codec
        if kind == FORMULA_TEXT:
            self._put(self._text([data, *more], 0))
        elif kind == MERGES:
            sheet.merges += [_area(data, offset) for offset in range(2, len(data) - 7, 8)]
        elif kind == LINK:
            sheet.links.append((_area(data, 0), _link_target(data)))
        elif kind in (HEADER, FOOTER) and data:
            text = self._text([data], 0, 1 if codec else 2)
            sheet.add_page_text("header" if kind == HEADER else "footer", text)
        elif kind == CHART_TEXT:
            self._captions[self._text([data], 2, 1)] = None
        elif kind == OBJECT:
            self._read_object(data)
        elif kind == OBJECT_TEXT and u16(data, 10) and more:
            text = clean(Strings(more, 0, None).characters(u16(data, 10)))
            if self._object[0] == _COMMENT:
                self._comment_texts[self._object[1]] = text
            else:
                sheet.items.append(Paragraph("paragraph", text))
        elif kind == NOTE:
            self._read_note(data)

    def _read_object(self, data: bytes) -> None:
        self._object = (u16(data, 4), u16(data, 6))
        if self._object[0] == _PICTURE:
            self._workbook.unread("image", "A picture or embedded object was not read.")
        elif self._object[0] == _TEXT_BOX and self._shared.codec:
            self._workbook.unread("text_box", "A text box from before Excel 97 was not read.")

    def _read_note(self, data: bytes) -> None:
        sheet, area = self._sheet, Area.cell(u16(data), u16(data, 2))
        if not (codec := self._shared.codec):
            sheet.add_comment(
                area, self._text([data], 8), self._comment_texts.get(u16(data, 6), "")
            )
            return
        if area.top == 0xFFFF and sheet.comments:  # more of the comment before
            area = sheet.comments[-1][0]
        sheet.add_comment(area, "", data[6:].decode(codec, "replace"))

    def _text(self, pieces: list[bytes], position: int, length_size: int = 2) -> str:
        return clean(Strings(pieces, position, self._shared.codec).read(length_size))

    def _put(self, text: str) -> None:
        if text:
            row, column = self._last_cell
            self._sheet.cells[row][column] = text


def _area(data: bytes, offset: int) -> Area:
    top, bottom, left, right = struct.unpack_from("<4H", data, offset)
    return Area(top, left, bottom, right)


def _link_target(data: bytes) -> str:
    """A hyperlink's address, with the place inside it after `#`. Flags say which parts follow."""
    flags, position, target = u32(data, 28), 32, ""
    for flag in (0x10, 0x80):  # its label and its frame
        if flags & flag:
            _, position = _counted(data, position, 2)
    if flags & 0x100:
        target, position = _counted(data, position, 2)
    elif flags & 1 and data.startswith(_URL_MONIKER, position):
        target, position = _counted(data, position + 16, 1)
    elif flags & 1 and data.startswith(_FILE_MONIKER, position):
        parents, end = (
            "../" * min(u16(data, position + 16), 99),
            position + 22 + u32(data, position + 18),
        )
        target = data[position + 22 : end].decode("cp1252", "replace").rstrip("\0")
        position = end + 28 + u32(data, end + 24)
        target = parents + (wide(data[end + 34 : position]) or target)
    return target + (f"#{_counted(data, position, 2)[0]}" if flags & 8 else "")


def _counted(data: bytes, position: int, unit: int) -> tuple[str, int]:
    end = position + 4 + unit * u32(data, position)
    return wide(data[position + 4 : end]).partition("\0")[0], end

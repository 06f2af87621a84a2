"""Read one sheet's records: cells, merges, links, comments, text boxes and page texts."""

import struct
from collections.abc import Iterable

from kontextual_plugins.extractors.sheets import binary
from kontextual_plugins.extractors.sheets.sheet import Area, Sheet, clean
from kontextual_plugins.extractors.sheets.styles import UNSTYLED
from kontextual_plugins.extractors.sheets.xls.records import BEGIN, END, GAP, Record, Strings
from kontextual_plugins.extractors.sheets.xls.shared import Shared
from kontextual_plugins.reading import office_art
from kontextual_plugins.reading.content import Item, Paragraph, Picture, Unread, unread_object
from kontextual_plugins.reading.embedded import embedded_object
from kontextual_plugins.reading.ole import Container, surviving_damage, u16, u32, wide

SHARED, NUMBER, PACKED, PACKED_RUN, BOOLEAN_OR_ERROR = 0xFD, 0x203, 0x27E, 0xBD, 0x205
TEXT, RICH_TEXT, FORMULAS, FORMULA_TEXT = 0x204, 0xD6, (0x06, 0x206, 0x406), 0x207
HEADER, FOOTER, NOTE, OBJECT, MERGES, OBJECT_TEXT, LINK = 0x14, 0x15, 0x1C, 0x5D, 0xE5, 0x1B6, 0x1B8
COLUMNS, DRAWING, ROW, CHART_TEXT = 0x7D, 0xEC, 0x208, 0x100D

_CELLS = {SHARED, NUMBER, PACKED, PACKED_RUN, BOOLEAN_OR_ERROR, TEXT, RICH_TEXT, *FORMULAS}
# In bytes. A shorter record is damaged.
_LEAST_SIZES = dict.fromkeys((BOOLEAN_OR_ERROR, TEXT, RICH_TEXT, LINK), 8)
_LEAST_SIZES |= dict.fromkeys((SHARED, PACKED, PACKED_RUN), 10)
_LEAST_SIZES |= dict.fromkeys((NUMBER, *FORMULAS), 14)
_OTHERS = {FORMULA_TEXT, COLUMNS, MERGES, LINK, HEADER, FOOTER, CHART_TEXT, NOTE}
_OTHERS |= {DRAWING, OBJECT, OBJECT_TEXT}
_CELL_HEAD = struct.Struct("<3H")
_TEXT_BOX, _PICTURE, _COMMENT = 6, 8, 25
_FORM_CONTROLS = {7, *range(11, 15), *range(16, 21)}  # buttons, boxes, bars and lists
_MADE_BY_EXCEL = 0x100  # as the arrows of a filter are
_HIDDEN_ROW, _HIDDEN_COLUMNS = 0x20, 1
_OBJECT_SOURCE = 9  # the part of a picture's record that says which object it shows
_SHAPE = struct.pack("<HH", 0xF, office_art.SHAPE)
_URL_MONIKER, _FILE_MONIKER = bytes.fromhex("e0c9ea79"), bytes.fromhex("03030000")
_OLD_TEXT_BOX = Unread("text_box", "A text box from before Excel 97 was not read.")


class SheetReader:
    def __init__(
        self, shared: Shared, sheet: Sheet, container: Container | None, losses: list[str]
    ) -> None:
        self._shared, self._sheet, self._losses = shared, sheet, losses
        self._container = container
        self._formula = (0, 0, UNSTYLED)  # the row, column and style of the last one
        self._object = (0, 0)  # the type and id of the last drawn object
        self._drawing = b""  # the piece of the sheet's drawing that was met last
        self._comment_texts: dict[int, str] = {}
        self._captions: dict[str, None] = {}

    def read(self, records: Iterable[Record]) -> None:
        is_chart, depth = False, 0
        for kind, data, more in records:
            if len(data) < _LEAST_SIZES.get(kind, 0):
                self._losses.append(binary.LOST_CELLS)
            elif kind in _CELLS:
                if not is_chart:  # A chart keeps a copy of the cells that it shows.
                    self._read_cell(kind, data, more)
            elif kind == ROW:
                if u16(data, 12) & _HIDDEN_ROW:
                    self._sheet.hidden_rows.append(range(u16(data), u16(data) + 1))
            elif kind in BEGIN:
                depth, is_chart = depth + 1, depth > 0 or u16(data, 2) == 0x20
            elif kind == END:
                depth, is_chart = depth - 1, depth > 2
            elif kind == GAP:
                self._losses.append(binary.LOST_CELLS)
                depth = depth or 1
            elif kind in _OTHERS:
                self._read_other(kind, data, more)
        self._sheet.items += [Paragraph("caption", text) for text in self._captions]

    def _read_cell(self, kind: int, data: bytes, more: list[bytes]) -> None:
        row, column, number = _CELL_HEAD.unpack_from(data)
        put, styles = self._sheet.put, self._shared.styles
        style = styles.get(number, UNSTYLED)
        if kind == SHARED:
            if (text := self._shared.texts.get(u32(data, 6), style)) is None:
                self._losses.append(binary.LOST_CELLS)
            else:
                put(row, column, text)
        elif kind in (PACKED, PACKED_RUN):
            for index, offset in enumerate(range(4, len(data) - 5, 6)):
                style = styles.get(u16(data, offset), UNSTYLED)
                put(row, column + index, *style.number(binary.packed(data, offset + 2)))
        elif kind in (TEXT, RICH_TEXT):
            strings = Strings([data, *more], 6, self._shared.decode)
            text, size = strings.read(), 1 if self._shared.decode else 2
            changes = data[strings.position + size :] if kind == RICH_TEXT else b""
            changes = changes[: len(changes) - len(changes) % (2 * size)]
            pairs = struct.iter_unpack("<BB" if size == 1 else "<HH", changes)
            runs = binary.in_runs(text, pairs, self._shared.fonts) if changes else [(text, None)]
            put(row, column, style.text(runs))
        elif kind == BOOLEAN_OR_ERROR:
            text = binary.error_text(data[6]) if data[7] else binary.boolean_text(data[6])
            put(row, column, style.value(text))
        elif kind == NUMBER or data[12:14] != b"\xff\xff":
            put(row, column, *style.number(binary.double(data, 6)))
        elif data[6] in (1, 2):
            text = binary.boolean_text(data[8]) if data[6] == 1 else binary.error_text(data[8])
            put(row, column, style.value(text))
        else:  # A result that is text follows in a record of its own.
            self._formula = row, column, style

    def _read_other(self, kind: int, data: bytes, more: list[bytes]) -> None:
        sheet, decode = self._sheet, self._shared.decode
        if kind == FORMULA_TEXT:
            row, column, style = self._formula
            sheet.put(row, column, style.text([(self._text([data, *more], 0), None)]))
        elif kind == COLUMNS and u16(data, 8) & _HIDDEN_COLUMNS:
            sheet.hidden_columns.append(range(u16(data), u16(data, 2) + 1))
        elif kind == MERGES:
            sheet.merges += [_area(data, offset) for offset in range(2, len(data) - 7, 8)]
        elif kind == LINK:
            sheet.links.append((_area(data, 0), _link_target(data)))
        elif kind in (HEADER, FOOTER) and data:
            text = self._text([data], 0, 1 if decode else 2)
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
        if kind in (DRAWING, OBJECT, OBJECT_TEXT):  # A long drawing goes on behind any of these.
            self._drawing = b"".join([data, *more] if kind == DRAWING else more)

    def _read_object(self, data: bytes) -> None:
        self._object = (u16(data, 4), u16(data, 6))
        is_excels_own = u16(data, 8) & _MADE_BY_EXCEL
        if self._object[0] == _PICTURE:
            with surviving_damage(self._losses):
                self._sheet.items += self._picture_or_object(data)
        elif self._object[0] == _TEXT_BOX and self._shared.decode:
            self._sheet.items.append(_OLD_TEXT_BOX)
        elif self._object[0] in _FORM_CONTROLS and not is_excels_own:
            self._sheet.items.append(Unread("object", "A form control was not read."))

    def _picture_or_object(self, data: bytes) -> list[Item]:
        if self._shared.decode:
            return [Picture()]
        position = 0
        while position < len(data) and u16(data, position) != _OBJECT_SOURCE:
            position += 4 + u16(data, position + 2)
        if position < len(data):
            name = f"MBD{u32(data, position + 6 + u16(data, position + 4)):08X}"
            if self._container and self._container.has(name):
                return [embedded_object(self._container, f"{name}/", name)]
            return [unread_object()]
        record = office_art.Record(self._drawing, max(self._drawing.rfind(_SHAPE), 0))
        return office_art.Shape(record).artwork(self._shared.pictures) or [Picture()]

    def _read_note(self, data: bytes) -> None:
        sheet, area = self._sheet, Area.cell(u16(data), u16(data, 2))
        if not (decode := self._shared.decode):
            sheet.add_comment(
                area, self._text([data], 8), self._comment_texts.get(u16(data, 6), "")
            )
            return
        if area.top == 0xFFFF and sheet.comments:  # more of the comment before
            area = sheet.comments[-1][0]
        sheet.add_comment(area, "", decode(data[6:]))

    def _text(self, pieces: list[bytes], position: int, length_size: int = 2) -> str:
        return clean(Strings(pieces, position, self._shared.decode).read(length_size))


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

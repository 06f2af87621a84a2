"""Find the properties of a character or paragraph, and the styles that they build on."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum
from typing import Literal, NamedTuple

from kontextual_plugins.extractors.legacy.doc.file import Part, Piece, WordFile
from kontextual_plugins.reading.content import Role, role_of_style
from kontextual_plugins.reading.ole import i16, u16, u32, wide
from kontextual_plugins.reading.story import CellShape

Properties = dict[int, bytes]

_PAGE = 512
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)
_BUILT_IN = {number: f"heading {number}" for number in range(1, 10)} | {34: "caption", 62: "title"}
_MAX_INHERITANCE = 20


class Sprm(IntEnum):
    """The properties that bear on content."""

    DELETED = 0x0800
    HIDDEN = 0x083C
    IN_TABLE = 0x2416
    ENDS_ROW = 0x2417
    ENDS_INNER_CELL = 0x244B
    ENDS_INNER_ROW = 0x244C
    LIST_LEVEL = 0x260A
    OUTLINE_LEVEL = 0x2640
    RAISED = 0x2A48
    HEADER_ROW = 0x3404
    STYLE = 0x4600
    LIST = 0x460B
    STORED_APART = 0x6646
    TABLE_DEPTH = 0x6649
    DATA_OFFSET = 0x6A03
    SYMBOL = 0x6A09
    CELLS = 0xD608


class Style(NamedTuple):
    role: Role | None
    properties: Properties


def parse_properties(data: bytes) -> Properties:
    found, offset, end = {}, 0, len(data) - 2
    while offset < end:
        code = data[offset] | data[offset + 1] << 8
        offset += 2
        size = _OPERAND_SIZES[code >> 13]
        if size is None and code == Sprm.CELLS:
            size, offset = max(u16(data, offset) - 1, 0), offset + 2
        elif size is None:
            size, offset = data[offset], offset + 1
        found[code] = data[offset : offset + size]
        offset += size
    return found


def is_set(properties: Properties, code: Sprm) -> bool:
    return properties.get(code) in (b"\x01", b"\x81")


def cell_shapes(properties: Properties) -> list[CellShape]:
    data = properties.get(Sprm.CELLS) or b"\0"
    shapes = []
    for index in range(data[0]):
        flags = u16(data, 3 + 2 * data[0] + 20 * index)
        joins: Literal["left", "above"] | None = None
        if flags & 0x60 == 0x20:
            joins = "above"
        elif flags & 0x3 == 0x2:
            joins = "left"
        shapes.append(CellShape(i16(data, 3 + 2 * index), joins))
    return shapes


class Formatting:
    """Properties are stored by the byte offset of the text, in pages of runs."""

    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._piece_ends = [piece.end for piece in file.pieces]
        self._characters = _Runs(file, Part.CHARACTER_PAGES)
        self._paragraphs = _Runs(file, Part.PARAGRAPH_PAGES)
        self._definitions = list(_style_definitions(file.part(Part.STYLES)))
        self._styles: dict[int, Style] = {}

    def character(self, position: int) -> Properties:
        piece = self._piece(position)
        return parse_properties(self._characters.at(piece.offset_of(position)) + piece.properties)

    def paragraph(self, position: int) -> Style:
        """The role and all properties of the paragraph whose mark is at that position."""
        piece = self._piece(position)
        stored = self._paragraphs.at(piece.offset_of(position))
        own = parse_properties(stored[2:])
        if Sprm.STORED_APART in own:
            data, offset = self._file.data, u32(own[Sprm.STORED_APART])
            own |= parse_properties(data[offset + 2 : offset + 2 + u16(data, offset)])
        own |= parse_properties(piece.properties)
        style = self._style(u16(own.get(Sprm.STYLE, stored)))
        return Style(style.role, style.properties | own)

    def runs_with(self, *codes: Sprm) -> Iterator[tuple[int, int, Properties]]:
        """The ranges of characters that may have one of these properties, in order."""
        needles = [struct.pack("<H", code) for code in codes]
        for piece in self._file.pieces:
            for start, end, stored in self._characters.within(piece):
                if any(needle in stored or needle in piece.properties for needle in needles):
                    yield start, end, parse_properties(stored) | parse_properties(piece.properties)

    def fonts(self) -> list[str]:
        data, offset, names = self._file.part(Part.FONTS), 4, []
        while offset < len(data):
            end = offset + 1 + data[offset]
            names.append(wide(data[offset + 40 : end]).partition("\0")[0])
            offset = end
        return names

    def _piece(self, position: int) -> Piece:
        return self._file.pieces[bisect_right(self._piece_ends, position)]

    def _style(self, index: int, depth: int = 0) -> Style:
        if index >= len(self._definitions) or depth > _MAX_INHERITANCE:
            return Style(None, {})
        if index not in self._styles:
            name, parent, stored = self._definitions[index]
            base, role = self._style(parent, depth + 1), role_of_style(name)
            # A heading's level is inherited as a property, which a style can take back.
            if role is None and base.role and base.role.kind != "heading":
                role = base.role
            self._styles[index] = Style(role, base.properties | parse_properties(stored))
        return self._styles[index]


class _Runs:
    def __init__(self, file: WordFile, part: Part) -> None:
        runs = []
        for number in {u32(entry) & 0x3FFFFF for _, _, entry in file.entries(part, 4)}:
            page = file.main[number * _PAGE : (number + 1) * _PAGE]
            count = page[_PAGE - 1]
            ends = struct.unpack_from(f"<{count}I", page, 4)
            places = page[4 * count + 4 :: 13 if part is Part.PARAGRAPH_PAGES else 1]
            runs += [(end, page, 2 * place) for end, place in zip(ends, places, strict=False)]
        self._runs = sorted(runs)
        self._ends = [end for end, _, _ in self._runs]
        self._of_paragraphs = part is Part.PARAGRAPH_PAGES

    def at(self, offset: int) -> bytes:
        index = bisect_right(self._ends, offset)
        return self._stored(index) if index < len(self._runs) else b""

    def within(self, piece: Piece) -> Iterator[tuple[int, int, bytes]]:
        start = piece.start
        for index in range(bisect_right(self._ends, piece.offset), len(self._runs)):
            end = min(piece.start + (self._ends[index] - piece.offset) // piece.width, piece.end)
            yield start, end, self._stored(index)
            if (start := end) == piece.end:
                return

    def _stored(self, index: int) -> bytes:
        _, page, place = self._runs[index]
        if not place:
            return b""
        size = page[place]
        if self._of_paragraphs and size:
            size = 2 * size - 1
        elif self._of_paragraphs:
            size, place = 2 * page[place + 1], place + 1
        return page[place + 1 : place + 1 + size]


def _style_definitions(data: bytes) -> Iterator[tuple[str, int, bytes]]:
    """Each style's name, the index of its parent, and its paragraph properties."""
    offset, name_at = 2 + u16(data), u16(data, 4)
    for _ in range(u16(data, 2)):
        style = data[offset + 2 : offset + 2 + u16(data, offset)]
        offset += 2 + len(style)
        name_end = name_at + 2 + 2 * u16(style, name_at)
        name = _BUILT_IN.get(u16(style) & 0xFFF) or wide(style[name_at + 2 : name_end])
        stored = style[name_end + 6 : name_end + 4 + u16(style, name_end + 2)]
        yield name, u16(style, 2) >> 4, stored

"""Find the properties of a character or paragraph, and the styles that they build on."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Literal, NamedTuple

from kontextual_plugins.extractors.legacy.doc.file import Part, Piece, WordFile
from kontextual_plugins.reading.marks import LOWERED, PLAIN, RAISED, Marks
from kontextual_plugins.reading.ole import WIPED, i16, overrun, u16, u32, wide
from kontextual_plugins.reading.roles import BODY, Role
from kontextual_plugins.reading.story import CellShape
from kontextual_plugins.reading.symbols import symbol_font

Properties = dict[int, bytes]

_PAGE = 512
_MOST_RUNS = 101  # on a page
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)
_TOO_LONG = 255  # in place of a size, which then follows from the counts in the value
_BUILT_IN = {number: f"heading {number}" for number in range(1, 10)} | {34: "caption", 62: "title"}
_MAX_INHERITANCE = 20
_PARAGRAPH_STYLE, _CHARACTER_STYLE = 1, 2


class Sprm(IntEnum):
    """The properties that bear on content, or whose size is stored in a way of its own."""

    DELETED = 0x0800
    STRUCK = 0x0837
    HIDDEN = 0x083C
    IN_TABLE = 0x2416
    ENDS_ROW = 0x2417
    ENDS_INNER_CELL = 0x244B
    ENDS_INNER_ROW = 0x244C
    LIST_LEVEL = 0x260A
    OUTLINE_LEVEL = 0x2640
    SCRIPT = 0x2A48
    STRUCK_TWICE = 0x2A53
    HEADER_ROW = 0x3404
    STYLE = 0x4600
    LIST = 0x460B
    OFFSET = 0x4845
    CHARACTER_STYLE = 0x4A30
    FONT = 0x4A4F
    STORED_APART = 0x6646
    TABLE_DEPTH = 0x6649
    DATA_OFFSET = 0x6A03
    SYMBOL = 0x6A09
    TAB_STOPS = 0xC615
    CELLS = 0xD608


_MARKS = (Sprm.STRUCK, Sprm.STRUCK_TWICE, Sprm.HIDDEN, Sprm.SCRIPT, Sprm.OFFSET)


class Style(NamedTuple):
    """`properties` are those of a paragraph, and `characters` those of its runs."""

    role: Role
    properties: Properties
    characters: Properties


def parse_properties(data: bytes) -> Properties:
    found, offset, end = {}, 0, len(data) - 2
    while offset < end:
        code = data[offset] | data[offset + 1] << 8
        offset += 2
        size = _OPERAND_SIZES[code >> 13]
        if size is None and code == Sprm.CELLS:
            size, offset = max(u16(data, offset) - 1, 0), offset + 2
        elif size is None and code == Sprm.TAB_STOPS and data[offset] == _TOO_LONG:
            removed = 1 + 4 * (u16(data, offset + 1) & 0xFF)
            size, offset = removed + 1 + 3 * (u16(data, offset + 1 + removed) & 0xFF), offset + 1
        elif size is None:
            size, offset = data[offset], offset + 1
        found[code] = data[offset : offset + size]
        offset += size
    return found


def is_set(properties: Properties, code: int) -> bool:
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
        self._characters = Runs(file, _pages(file, Part.CHARACTER_PAGES))
        self._paragraphs = Runs(file, _pages(file, Part.PARAGRAPH_PAGES), of_paragraphs=True)
        self._definitions = list(_style_definitions(file.part(Part.STYLES)))
        if not (self._definitions and self._definitions[0].name):
            file.losses.append(WIPED)
        self._styles: dict[int, Style] = {}
        self._paragraph_styles: dict[tuple[bytes, bytes], Style] = {}
        self.fonts = dict(enumerate(_font_names(file.part(Part.FONTS))))
        self._telltales = [struct.pack("<H", code) for code in (*_MARKS, Sprm.DELETED, Sprm.SYMBOL)]
        symbols = [index for index, name in self.fonts.items() if symbol_font(name)]
        self._telltales += [struct.pack("<HH", Sprm.FONT, index) for index in symbols]
        marked = self._marked_styles()
        self._telltales += [struct.pack("<HH", Sprm.CHARACTER_STYLE, index) for index in marked]
        self.has_marked_paragraphs = any(self._definitions[i].is_paragraph for i in marked)
        if self.has_marked_paragraphs:  # Any font may undo the style's.
            self._telltales.append(struct.pack("<H", Sprm.FONT))

    def character(self, position: int) -> Properties:
        piece = self._piece(position)
        return parse_properties(self._characters.at(piece.offset_of(position)) + piece.properties)

    def paragraph(self, position: int) -> Style:
        """The role and all properties of the paragraph whose mark is at that position."""
        piece = self._piece(position)
        key = self._paragraphs.at(piece.offset_of(position)), piece.properties
        if key not in self._paragraph_styles:  # Most paragraphs are like others.
            self._paragraph_styles[key] = self._paragraph(*key)
        return self._paragraph_styles[key]

    def _paragraph(self, stored: bytes, of_piece: bytes) -> Style:
        own = parse_properties(stored[2:])
        if Sprm.STORED_APART in own:
            data, offset = self._file.data, u32(own[Sprm.STORED_APART])
            own |= parse_properties(data[offset + 2 : offset + 2 + u16(data, offset)])
        own |= parse_properties(of_piece)
        style = self._style(u16(own.get(Sprm.STYLE, stored)))
        return style._replace(properties=style.properties | own)

    def special_runs(self) -> Iterator[tuple[int, int, Properties]]:
        """The ranges of characters that may be deleted, symbols or marked, in order."""
        telltale = re.compile(b"|".join(map(re.escape, self._telltales)))
        for piece in self._file.pieces:
            for start, end, stored in self._characters.within(piece):
                if telltale.search(stored + piece.properties):
                    yield start, end, parse_properties(stored) | parse_properties(piece.properties)

    def marks(self, own: Properties, paragraph: Properties) -> Marks:
        """The marks of a run, from its `own` properties and those that its paragraph gives it."""
        index = own.get(Sprm.CHARACTER_STYLE)
        styled = paragraph | self._style(u16(index)).characters if index else paragraph
        # A switch may say "as the style has it", or "unlike the style".
        switched = {
            code: bytes([is_set(styled, code) ^ (value == b"\x81")])
            for code, value in own.items()
            if value in (b"\x80", b"\x81")
        }
        return self._marks(styled | own | switched)

    def _marks(self, properties: Properties) -> Marks:
        font = properties.get(Sprm.FONT)
        return Marks(
            struck=is_set(properties, Sprm.STRUCK) or is_set(properties, Sprm.STRUCK_TWICE),
            hidden=is_set(properties, Sprm.HIDDEN),
            script={1: RAISED, 2: LOWERED}.get(u16(properties.get(Sprm.SCRIPT, b"")), 0),
            offset=i16(properties.get(Sprm.OFFSET, b"")) / 2,
            font=symbol_font(self.fonts.get(u16(font))) if font else None,
        )

    def _marked_styles(self) -> list[int]:
        """Those that mark their text, or build on one that does."""
        telltale = re.compile(b"|".join(map(re.escape, self._telltales)))
        definitions = dict(enumerate(self._definitions))
        suspects = found = {i for i, d in definitions.items() if telltale.search(d.characters)}
        while found := {i for i, d in definitions.items() if d.parent in found} - suspects:
            suspects = suspects | found
        return [i for i in suspects if self._marks(self._style(i).characters) != PLAIN]

    def _piece(self, position: int) -> Piece:
        if position >= self._piece_ends[-1]:
            raise overrun()
        return self._file.pieces[bisect_right(self._piece_ends, position)]

    def _style(self, index: int, depth: int = 0) -> Style:
        if index >= len(self._definitions) or depth > _MAX_INHERITANCE:
            return Style(BODY, {}, {})
        if index not in self._styles:
            name, parent, _, properties, characters = self._definitions[index]
            base = self._style(parent, depth + 1)
            # A heading's level is inherited as a property, which a style can take back.
            role = (BODY if base.role.kind == "heading" else base.role).named(name)
            self._styles[index] = Style(
                role,
                base.properties | parse_properties(properties),
                base.characters | parse_properties(characters),
            )
        return self._styles[index]


class Runs:
    """The stored properties of characters or of paragraphs, from the pages of these numbers."""

    def __init__(self, file: WordFile, pages: Iterable[int], of_paragraphs: bool = False) -> None:
        runs = []
        for number in set(pages):
            page = file.main[number * _PAGE : (number + 1) * _PAGE].ljust(_PAGE, b"\0")
            count = min(page[_PAGE - 1], _MOST_RUNS)
            ends = struct.unpack_from(f"<{count}I", page, 4)
            if not (count and all(ends)) or sorted(ends) != list(ends):
                file.losses.append(WIPED)
            places = page[4 * count + 4 :: 13 if of_paragraphs else 1]
            runs += [(end, page, 2 * place) for end, place in zip(ends, places, strict=False)]
        self._runs = sorted(runs)
        self._ends = [end for end, _, _ in self._runs]
        self._of_paragraphs = of_paragraphs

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
        yield start, piece.end, b""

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


def _pages(file: WordFile, part: Part) -> list[int]:
    return [u32(entry) & 0x3FFFFF for _, _, entry in file.entries(part, 4)]


def _font_names(data: bytes) -> Iterator[str]:
    offset = 4
    while offset < len(data):
        end = offset + 1 + data[offset]
        yield wide(data[offset + 40 : end]).partition("\0")[0]
        offset = end


class _Definition(NamedTuple):
    name: str
    parent: int
    is_paragraph: bool
    properties: bytes
    characters: bytes


def _style_definitions(data: bytes) -> Iterator[_Definition]:
    offset, name_at = 2 + u16(data), u16(data, 4)
    for _ in range(u16(data, 2)):
        style = data[offset + 2 : offset + 2 + u16(data, offset)]
        offset += 2 + len(style)
        name_end = name_at + 2 + 2 * u16(style, name_at)
        name = _BUILT_IN.get(u16(style) & 0xFFF) or wide(style[name_at + 2 : name_end])
        parent, kind = divmod(u16(style, 2), 16)
        at, properties = name_end + 2, b""
        if kind == _PARAGRAPH_STYLE:
            size = u16(style, at)
            properties, at = style[at + 4 : at + 2 + size], at + 2 + size + size % 2
        has_characters = kind in (_PARAGRAPH_STYLE, _CHARACTER_STYLE)
        characters = style[at + 2 : at + 2 + u16(style, at)] if has_characters else b""
        yield _Definition(name, parent, kind == _PARAGRAPH_STYLE, properties, characters)

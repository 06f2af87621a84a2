"""The streams of a Word file, the tables that its header points to, and its characters."""

import struct
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import NamedTuple

from kontextual import ExtractionError
from kontextual_plugins.reading.ole import (
    Container,
    damaged,
    encrypted,
    u16,
    u32,
    utf16_units,
)

MAX_EXPANSION = 10  # Pieces of text may share bytes, but no real file lives on that.

_FIRST_WORD_97 = 106
_IS_FAST_SAVED, _IS_ENCRYPTED, _USES_SECOND_TABLE = 0x4, 0x100, 0x200
_IS_NARROW = 0x40000000
# The few one-byte properties that a piece can carry by itself, and their full codes.
_SHORT_PROPERTIES = {0x0C: 0x260A, 0x18: 0x2416, 0x19: 0x2417, 0x41: 0x0800, 0x78: 0x2640}


class Part(IntEnum):
    """Places in the header's list of offsets, FibRgFcLcb97."""

    STYLES = 1
    FOOTNOTE_MARKS = 2
    FOOTNOTES = 3
    COMMENT_MARKS = 4
    COMMENTS = 5
    HEADERS = 11
    CHARACTER_PAGES = 12
    PARAGRAPH_PAGES = 13
    FONTS = 15
    PIECES = 33
    COMMENT_AUTHORS = 36
    ANCHORS = 40
    HEADER_ANCHORS = 41
    ENDNOTE_MARKS = 46
    ENDNOTES = 47
    DRAWINGS = 50
    TEXT_BOXES = 56
    HEADER_TEXT_BOXES = 58
    LISTS = 73
    LIST_OVERRIDES = 74


class Stories(NamedTuple):
    """The characters of each kind of story, which follow each other in this order."""

    body: range
    footnotes: range
    headers: range
    macros: range
    comments: range
    endnotes: range
    text_boxes: range
    header_text_boxes: range


class Piece(NamedTuple):
    """The characters `start` to `end`, stored from `offset` with `width` bytes each."""

    start: int
    end: int
    offset: int
    width: int
    properties: bytes = b""

    def offset_of(self, position: int) -> int:
        return self.offset + (position - self.start) * self.width


class WordFile:
    """`is_old` marks Word 6 and 95, which keep the text alike and all else differently."""

    def __init__(self, container: Container) -> None:
        self.main = container.stream("WordDocument")
        if len(self.main) < 0x200:
            raise damaged("it holds no Word document")
        flags = u16(self.main, 0x0A)
        if flags & _IS_ENCRYPTED:
            raise encrypted()
        self.is_old = u16(self.main, 2) < _FIRST_WORD_97
        table = "1Table" if flags & _USES_SECOND_TABLE else "0Table"
        self.table = self.main if self.is_old else container.stream(table)
        self.data = container.stream("Data")
        lengths = struct.unpack_from("<8I", self.main, 0x34 if self.is_old else 0x4C)
        self.stories = Stories(*(range(*ends) for ends in pairwise([0, *accumulate(lengths)])))
        if self.is_old and not flags & _IS_FAST_SAVED:
            self.pieces = [Piece(0, sum(lengths), u32(self.main, 0x18), 1)]
        else:
            self.pieces = self._pieces()
        self._check_pieces()

    def locate(self, part: Part) -> tuple[int, int]:
        """The offset and size of a part in the table stream."""
        entry = (0x58 if self.is_old else 0x9A) + 8 * part
        return u32(self.main, entry), u32(self.main, entry + 4)

    def part(self, part: Part) -> bytes:
        offset, size = self.locate(part)
        return self.table[offset : offset + size]

    def entries(self, part: Part, size: int = 0) -> list[tuple[int, int, bytes]]:
        """A list of character ranges, each with `size` bytes of data: a PLC."""
        return _entries(self.part(part), size)

    def stored(self, piece: Piece) -> bytes:
        return self.main[piece.offset : piece.offset_of(piece.end)]

    def text(self) -> str:
        """The characters of all stories."""
        return "".join(
            self.stored(piece).decode("cp1252", "replace")
            if piece.width == 1
            else utf16_units(self.stored(piece))
            for piece in self.pieces
        )

    def _pieces(self) -> list[Piece]:
        data, offset, shared = self.part(Part.PIECES), 0, []
        while data[offset : offset + 1] == b"\x01":
            end = offset + 3 + u16(data, offset + 1)
            shared.append(data[offset + 3 : end])
            offset = end
        pieces = []
        for start, end, entry in _entries(data[offset + 5 :][: u32(data, offset + 1)], 8):
            place, modifier = u32(entry, 2), u16(entry, 6)
            properties = b""
            if modifier & 1:
                properties = shared[modifier >> 1]
            elif code := _SHORT_PROPERTIES.get(modifier >> 1 & 0x7F):
                properties = struct.pack("<HB", code, modifier >> 8)
            if place & _IS_NARROW:
                pieces.append(Piece(start, end, (place ^ _IS_NARROW) // 2, 1, properties))
            else:
                pieces.append(Piece(start, end, place, 1 if self.is_old else 2, properties))
        return pieces

    def _check_pieces(self) -> None:
        if not self.pieces or self.pieces[-1].end < self.stories.body.stop:
            raise damaged("the list of its text's pieces is incomplete")
        if any(p.end < p.start or p.offset_of(p.end) > len(self.main) for p in self.pieces):
            raise damaged("a part of its text is missing")
        if self.pieces[-1].end > MAX_EXPANSION * len(self.main):
            message = f"Its text is more than {MAX_EXPANSION} times as long as the file."
            raise ExtractionError("source.too_large", message, "Save it again in Word.")


def _entries(data: bytes, size: int) -> list[tuple[int, int, bytes]]:
    count = (len(data) - 4) // (4 + size)
    if count < 1:
        return []
    positions, base = struct.unpack_from(f"<{count + 1}I", data), 4 * (count + 1)
    return [
        (start, end, data[base + index * size : base + (index + 1) * size])
        for index, (start, end) in enumerate(pairwise(positions))
    ]

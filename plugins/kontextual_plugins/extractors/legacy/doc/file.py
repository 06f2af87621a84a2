"""The streams of a Word file, the tables that its header points to, and its characters."""

import re
import struct
from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import accumulate, pairwise, product
from typing import NamedTuple

from kontextual import ExtractionError
from kontextual_plugins.reading.noise import without_noise, without_wide_noise
from kontextual_plugins.reading.ole import (
    WIPED,
    damaged,
    encrypted,
    u16,
    u32,
    utf16_units,
)

MAX_EXPANSION = 10  # Pieces of text may share bytes, but no real file lives on that.
MARKS = b"\x01\x02\x03\x04\x05\x06\x13\x14\x15\x1e\x1f"  # of pictures, notes, fields and hyphens

_FIRST_WORD_97 = 106
_IS_FAST_SAVED, _IS_ENCRYPTED, _USES_SECOND_TABLE, _IS_WIDE = 0x4, 0x100, 0x200, 0x1000
_SIGNATURE_ENDS = b"\xa5\xa6"
_UNUSED = 0xFFFFFFFF  # the position of a header that a section lacks
_HOLE = bytes(256)  # No other table that Word writes has so many zeros in a row.
_HOLE_IN_TEXT = "\0" * 8
_PADDING = 512  # Some versions leave this many bytes before the text.
_IS_NARROW = 0x40000000
# The few one-byte properties that a piece can carry by itself, and their full codes.
_SHORT_PROPERTIES = {0x0C: 0x260A, 0x18: 0x2416, 0x19: 0x2417, 0x78: 0x2640}  # of paragraphs
_SHORT_PROPERTIES |= {0x41: 0x0800, 0x57: 0x0837, 0x5C: 0x083C, 0x68: 0x2A48, 0x73: 0x2A53}


class Part(IntEnum):
    """Places in the header's list of offsets, FibRgFcLcb97."""

    STYLES = 1
    FOOTNOTE_MARKS = 2
    FOOTNOTES = 3
    COMMENT_MARKS = 4
    COMMENTS = 5
    SECTIONS = 6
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


# Pictures, unused styles and sections without headers are stored as zeros.
_MAY_BE_BLANK = (Part.DRAWINGS, Part.STYLES, Part.HEADERS)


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
    """`stream` gives a stream by its name. Damage that leaves some text adds to `losses`.

    `is_old` marks Word 6 and 95, which keep the text alike and all else differently. Unless
    it `has_tables`, those that say what the text is are lost.
    """

    def __init__(self, stream: Callable[[str], bytes], losses: list[str]) -> None:
        self.main, self.losses = stream("WordDocument"), losses
        if len(self.main) < 0x200 or not u16(self.main):
            raise damaged("it holds no Word document")
        flags = u16(self.main, 0x0A)
        if flags & _IS_ENCRYPTED:
            is_header = self.main[1] in _SIGNATURE_ENDS  # Half of all noise has that flag set.
            raise encrypted() if is_header else damaged("it holds no Word document")
        self.is_old = u16(self.main, 2) < _FIRST_WORD_97
        table = "1Table" if flags & _USES_SECOND_TABLE else "0Table"
        self.table = self.main if self.is_old else stream(table)
        self.data = stream("Data")
        lengths = struct.unpack_from("<8I", self.main, 0x34 if self.is_old else 0x4C)
        self.stories = Stories(*(range(*ends) for ends in pairwise([0, *accumulate(lengths)])))
        # The editions of Word 95 for East Asia have two bytes for every character.
        self._width = 1 if self.is_old and not flags & _IS_WIDE else 2
        if self.is_old and not flags & _IS_FAST_SAVED:
            pieces = [Piece(0, sum(lengths), u32(self.main, 0x18), self._width)]
        else:
            pieces = self._pieces()
        self.has_tables = _cover(pieces, self.stories.body.stop)
        if not self.has_tables:
            losses.append(str(damaged("the list of its text's pieces is incomplete")))
            pieces = [self._only_piece(sum(lengths))]
        if min(pieces[-1].end, sum(lengths)) > MAX_EXPANSION * len(self.main) and not losses:
            message = f"Its text is more than {MAX_EXPANSION} times as long as the file."
            raise ExtractionError("source.too_large", message, "Save it again in Word.")
        self.pieces = list(self._stored_pieces(pieces))

    def locate(self, part: Part) -> tuple[int, int]:
        """The offset and size of a part in the table stream."""
        entry = (0x58 if self.is_old else 0x9A) + 8 * part
        return u32(self.main, entry), u32(self.main, entry + 4)

    def part(self, part: Part) -> bytes:
        offset, size = self.locate(part)
        data = self.table[offset : offset + size]
        if len(data) < size or (part not in _MAY_BE_BLANK and _HOLE in data):
            self.losses.append(WIPED)
        return data

    def entries(self, part: Part, size: int = 0) -> list[tuple[int, int, bytes]]:
        """A list of character ranges, each with `size` bytes of data: a PLC."""
        entries = _entries(self.part(part), size)
        if any(end < start < _UNUSED for start, end, _ in entries[:-1]):  # The last is a dummy.
            self.losses.append(WIPED)
        return entries

    def stored(self, piece: Piece) -> bytes:
        data = self.main[piece.offset : piece.offset_of(piece.end)]
        return without_noise(data, MARKS) if piece.width == 1 else without_wide_noise(data)

    def text(self) -> str:
        """The characters of all stories."""
        text = "".join(
            self.stored(piece).decode("cp1252", "replace")
            if piece.width == 1
            else utf16_units(self.stored(piece))
            for piece in self.pieces
        )
        if _HOLE_IN_TEXT in text:
            self.losses.append(WIPED)
            # A paragraph's end keeps the words before the hole from those after it.
            return re.sub("\0(?=[^\0])", "\r", text)
        return text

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
                properties = b"".join(shared[modifier >> 1 :][:1])
            elif code := _SHORT_PROPERTIES.get(modifier >> 1 & 0x7F):
                properties = struct.pack("<HB", code, modifier >> 8)
            if place & _IS_NARROW:
                pieces.append(Piece(start, end, (place ^ _IS_NARROW) // 2, 1, properties))
            else:
                pieces.append(Piece(start, end, place, self._width, properties))
        return pieces

    def _only_piece(self, length: int) -> Piece:
        """The header says where the text lies, which is enough if it is all of one width."""
        first, end = struct.unpack_from("<2I", self.main, 0x18)
        for start, width in product((first, first + _PADDING), (1, 2)):
            if 0 <= end - start - width * length <= 2 * width:  # A last mark is not counted.
                return Piece(0, length, start, width)
        raise damaged("the list of its text's pieces is incomplete")

    def _stored_pieces(self, pieces: list[Piece]) -> Iterator[Piece]:
        """The pieces up to the first that the stream has lost."""
        for piece in pieces:
            room = max(len(self.main) - piece.offset, 0) // piece.width
            end = min(piece.end, piece.start + room, MAX_EXPANSION * len(self.main))
            yield piece._replace(end=end)
            if end < piece.end:
                self.losses.append(str(damaged("a part of its text is missing")))
                return


def _cover(pieces: list[Piece], length: int) -> bool:
    in_order = all(piece.start <= piece.end and piece.offset for piece in pieces)
    return bool(pieces) and in_order and not pieces[0].start and pieces[-1].end >= length


def _entries(data: bytes, size: int) -> list[tuple[int, int, bytes]]:
    count = (len(data) - 4) // (4 + size)
    if count < 1:
        return []
    positions, base = struct.unpack_from(f"<{count + 1}I", data), 4 * (count + 1)
    return [
        (start, end, data[base + index * size : base + (index + 1) * size])
        for index, (start, end) in enumerate(pairwise(positions))
    ]

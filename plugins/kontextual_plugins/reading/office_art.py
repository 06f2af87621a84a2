"""The nested records of PowerPoint files, and of the drawings in Word, PowerPoint and Excel."""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from kontextual import ExtractionError
from kontextual_plugins.reading.content import Item, Paragraph, Picture, alt_text
from kontextual_plugins.reading.ole import overrun, u16, u32, wide
from kontextual_plugins.reading.picture_bytes import bitmap_file

DRAWING_GROUP, DRAWING, GROUP, SHAPE = 0xF000, 0xF002, 0xF003, 0xF004
MAX_DEPTH = 100

_HEADER = struct.Struct("<HHI")
_STORE, _STORED_PICTURE, _BITMAP = 0xF001, 0xF007, 0xF01F
_IDENTITY, _OPTIONS, _FURTHER_OPTIONS = 0xF00A, 0xF00B, 0xF122
_WORD_ART, _PICTURE, _PICTURE_NAME, _DESCRIPTION = 0xC0, 0x104, 0x105, 0x381
# The options that are arrays: outlines, guides, handles, gradients, dashes and table rows.
_ARRAYS = {0x145, 0x146, 0x151, 0x152, 0x155, 0x156, 0x157, 0x197, 0x1CF, 0x383, 0x3A0}
_ARRAY_HEADER, _HALVED_POINTS = 6, 0xFFF0
_IS_COMPLEX, _IS_DELETED, _IS_BACKGROUND = 0x8000, 0x8, 0x400


class Record:
    """The record at an offset. Outside the data it has type 0 and holds nothing."""

    def __init__(self, stream: bytes = b"", offset: int = 0, depth: int = 0) -> None:
        inside = offset + _HEADER.size <= len(stream)
        options, kind, size = _HEADER.unpack_from(stream, offset) if inside else (0, 0, 0)
        self.type: int = kind
        self.instance: int = options >> 4
        self.is_container: bool = options & 0xF == 0xF
        self.end: int = offset + _HEADER.size + size
        self._stream, self._start, self._depth = stream, offset + _HEADER.size, depth
        self._children: list[Record] | None = None
        self._is_overrun = False

    def __bool__(self) -> bool:
        return bool(self.type)

    @property
    def data(self) -> bytes:
        return self._stream[self._start : self.end]

    @property
    def children(self) -> "list[Record]":
        if self._children is None:
            self._children = self._parse()
        return self._children

    @property
    def is_torn(self) -> bool:
        """Whether a record in it, of those that were looked at, reaches past the one around it."""
        return self._is_overrun or any(r._children and r.is_torn for r in self._children or ())

    def _parse(self) -> "list[Record]":
        if self._depth > MAX_DEPTH:
            message = f"Its shapes are nested more than {MAX_DEPTH} deep."
            raise ExtractionError("source.too_large", message, "Ungroup some of them.")
        found, offset, end = [], self._start, min(self.end, len(self._stream))
        while offset + _HEADER.size <= end:
            child = Record(self._stream, offset, self._depth + 1)
            if child.end > end:
                child.end, self._is_overrun = end, True
            offset = child.end
            found.append(child)
        return found

    def each(self, kind: int, *below: int) -> "Iterator[Record]":
        """The records at the end of a path of types."""
        for child in self.children:
            if child.type == kind:
                yield from child.each(*below) if below else [child]

    def find(self, kind: int, *below: int, instance: int | None = None) -> "Record":
        """The first such record, or an empty one."""
        for child in self.children:
            if child.type == kind:
                found = child.find(*below, instance=instance) if below else child
                if found.type and instance in (None, found.instance):
                    return found
        return _NOTHING


_NOTHING = Record()


class Shape:
    """A shape, or a group with its `members`."""

    def __init__(self, record: Record) -> None:
        self.members = shapes(record) if record.type == GROUP else []
        self.record = record.find(SHAPE) if record.type == GROUP else record
        identity = self.record.find(_IDENTITY).data
        self.id = u32(identity)
        self.is_drawn = not u32(identity, 4) & (_IS_DELETED | _IS_BACKGROUND)

    @cached_property
    def options(self) -> dict[int, bytes]:
        found = {}
        for table in self.record.find(_OPTIONS), self.record.find(_FURTHER_OPTIONS):
            data, offset = table.data, 6 * table.instance
            if offset > len(data):
                raise overrun()
            for index, (key, size) in enumerate(struct.iter_unpack("<HI", data[:offset])):
                option = key & 0x3FFF
                if not key & _IS_COMPLEX:
                    found[option] = data[6 * index + 2 : 6 * index + 6]
                    continue
                # Office sometimes leaves an array's header out of its size.
                if option in _ARRAYS and size and size == _size_of_elements(data, offset):
                    size += _ARRAY_HEADER
                found[option] = data[offset : offset + size]
                offset += size
        return found

    @property
    def description(self) -> str:
        return wide(self.options.get(_DESCRIPTION, b""))

    def artwork(self, pictures: Sequence[Picture] = ()) -> list[Item]:
        """The shape's picture or WordArt, if it has one. `pictures` are those of its file."""
        if _PICTURE in self.options or _PICTURE_NAME in self.options:
            number = u32(self.options.get(_PICTURE, b""))
            load = pictures[number - 1].load if 0 < number <= len(pictures) else None
            return [*alt_text(self.description), Picture(load=load)]
        text = wide(self.options.get(_WORD_ART, b""))
        return [Paragraph("paragraph", text)] if text else []


def _size_of_elements(data: bytes, array: int) -> int:
    count, size = u16(data, array), u16(data, array + 4)
    return count * (4 if size == _HALVED_POINTS else size)


def stored_pictures(drawings: Record, stream: Callable[[], bytes] = bytes) -> list[Picture]:
    """The pictures that a file's drawing group lists. It may keep their bytes in a `stream`."""
    return [stored_picture(entry, stream) for entry in drawings.find(_STORE).children]


def stored_picture(entry: Record, stream: Callable[[], bytes] = bytes) -> Picture:
    def load() -> bytes:
        data = entry.data
        inside = Record(data, 36 + (u16(data, 33) & 0xFF))
        picture = inside or Record(stream(), u32(data, 28))
        # One or two checksums and a tag stand before the image.
        image = picture.data[33 if picture.instance & 1 else 17 :]
        return bitmap_file(image) if picture.type == _BITMAP else image

    return Picture(load=load if entry.type == _STORED_PICTURE else None)


def shapes(group: Record) -> list[Shape]:
    """The members of a group. Its first shape record describes the group itself."""
    members = [Shape(child) for child in group.children[1:] if child.type in (GROUP, SHAPE)]
    return [shape for shape in members if shape.is_drawn]

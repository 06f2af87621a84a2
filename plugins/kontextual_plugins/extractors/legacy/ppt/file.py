"""Find the live records of a PowerPoint file, which keeps each saved state behind the last."""

import zlib
from enum import IntEnum
from functools import cache

from msgspec import Struct

from kontextual import ExtractionError, Limits
from kontextual_plugins.reading.content import RECORDING, Item, unread_object
from kontextual_plugins.reading.embedded import embedded_file
from kontextual_plugins.reading.noise import without_noise, without_wide_noise
from kontextual_plugins.reading.office_art import DRAWING_GROUP, Record, stored_pictures
from kontextual_plugins.reading.ole import (
    OLE_SIGNATURE,
    Container,
    damaged,
    encrypted,
    u32,
    unpack,
    utf16_units,
    wide,
)

_ENCRYPTED_TOKEN, _PLAIN_EDIT_SIZE = 0xF3D1C4DF, 28
_HOLE = bytes(64)
_SLIDES, _MASTERS, _NOTES = 0, 1, 2


class Type(IntEnum):
    DOCUMENT = 1000
    SLIDE = 1006
    SLIDE_ATOM = 1007
    NOTES = 1008
    ENVIRONMENT = 1010
    SLIDE_ENTRY = 1011
    MASTER = 1016
    SHOW_SETTINGS = 1017
    MACROS = 1023
    MACROS_ATOM = 1024
    OBJECTS = 1033
    DRAWING_GROUP = 1035
    DRAWING = 1036
    DOCUMENT_INFO = 2000
    FONTS = 2005
    OBJECT_REFERENCE = 3009
    PLACEHOLDER = 3011
    TEXT_REFERENCE = 3998
    TEXT_HEADER = 3999
    WIDE_TEXT = 4000
    TEXT_STYLE = 4001
    NARROW_TEXT = 4008
    NUMBERING = 4012
    OUTLINE_NUMBERING = 4014
    FONT = 4023
    STRING = 4026
    OBJECT_ATOM = 4035
    EMBEDDED = 4044
    LINKED = 4046
    HYPERLINK_ATOM = 4051
    HYPERLINK = 4055
    SLIDE_NUMBER = 4056
    MARGINS = 4057
    MARGINS_ATOM = 4058
    ACTION_RANGE = 4063
    CONTROL = 4078
    SLIDE_LIST = 4080
    ACTION = 4082
    ACTION_ATOM = 4083
    EDIT = 4085
    TODAY = 4087
    DATE = 4088
    HEADER = 4089
    FOOTER = 4090
    FORMATTED_TODAY = 4117
    TAGS = 5000
    BINARY_TAG = 5002
    TAG_DATA = 5003
    DIRECTORY = 6002
    COMMENT = 12000
    TEXT_BOX = 0xF00D
    CHILD_ANCHOR = 0xF00F
    ANCHOR = 0xF010
    CLIENT_DATA = 0xF011


# Where later versions of PowerPoint keep what they added to the format.
EXTENSIONS = (Type.TAGS, Type.BINARY_TAG, Type.TAG_DATA)
_PAGES = (Type.SLIDE, Type.NOTES, Type.MASTER)


class Page(Struct):
    """A slide, master or notes page. Its placeholders' `texts` may be stored apart from it."""

    id: int
    record: Record
    texts: list[list[Record]] = []


class Presentation:
    def __init__(self, container: Container, limits: Limits, folder: str = "") -> None:
        self._stream = container.stream(f"{folder}PowerPoint Document")
        if not self._stream:
            raise damaged("it holds no presentation")
        user = container.stream(f"{folder}Current User")
        if u32(user, 12) == _ENCRYPTED_TOKEN:
            raise encrypted()
        self._pointer = u32(user, 16)
        edit = self._last_edit(self._pointer)
        if len(edit.data) > _PLAIN_EDIT_SIZE and u32(edit.data, _PLAIN_EDIT_SIZE):
            raise encrypted()
        self._offsets = self._directory(edit)
        self.document = self._take(u32(edit.data, 16))
        if self.document.type != Type.DOCUMENT:
            raise damaged("its list of slides is missing")
        self.slides = self._pages(_SLIDES)
        self.masters = {page.id: page for page in self._pages(_MASTERS)}
        self.notes = {page.id: page for page in self._pages(_NOTES)}
        self._every_page = [*self.slides, *self.notes.values(), *self.masters.values()]
        self.links = dict(map(_hyperlink, self.document.each(Type.OBJECTS, Type.HYPERLINK)))
        fonts = self.document.each(Type.ENVIRONMENT, Type.FONTS, Type.FONT)
        self.fonts = {font.instance: wide(font.data[:64]).partition("\0")[0] for font in fonts}
        drawings = self.document.find(Type.DRAWING_GROUP, DRAWING_GROUP)
        self.pictures = stored_pictures(drawings, cache(lambda: container.stream("Pictures")))
        self._objects = {
            u32(entry.find(Type.OBJECT_ATOM).data, 8): entry
            for entry in self.document.find(Type.OBJECTS).children
            if entry.type in (Type.EMBEDDED, Type.LINKED, Type.CONTROL)
        }
        self._has_noise = False
        self._room = limits.max_expanded_size

    @property
    def has_macros(self) -> bool:
        found = self.document.find(Type.DOCUMENT_INFO, Type.MACROS, Type.MACROS_ATOM)
        return bool(u32(found.data, 4))

    @property
    def is_damaged(self) -> bool:
        """Whether what has been read of it holds zeros or noise."""
        pages = [page.record for page in self._every_page]
        records = [*pages, *self.document.each(Type.SLIDE_LIST)]
        return (
            self._has_noise
            or not all(self.document.children)
            or self._stream.startswith(bytes(8), self._pointer)
            or any(page and page.type not in _PAGES for page in pages)
            or any(record.is_torn for record in (self.document, *pages))
            or any(map(_has_hole, records))
        )

    def characters(self, record: Record) -> str:
        """The text in a record of wide or narrow text, with zeros in place of any noise."""
        stored, is_wide = record.data, record.type == Type.WIDE_TEXT
        data = without_wide_noise(stored) if is_wide else without_noise(stored)
        self._has_noise |= data != stored
        return utf16_units(data) if is_wide else data.decode("latin-1")

    def object(self, id_: int) -> Item:
        """What a shape refers to: an object, which is a packed OLE file, or else a recording."""
        if (entry := self._objects.get(id_)) is None:
            return RECORDING
        stored = self._take(u32(entry.find(Type.OBJECT_ATOM).data, 16))
        data, program = stored.data, string(entry, 2)
        if stored.instance:
            try:
                data = zlib.decompressobj().decompress(data[4:], self._room + 1)
            except zlib.error:
                data = b""
            if (room := self._room - len(data)) < 0:
                message = "Its objects unpack to more than a file may (max_expanded_size)."
                raise ExtractionError("source.too_large", message)
            self._room = room
        if not data.startswith(OLE_SIGNATURE):
            return unread_object(program)
        return embedded_file(f"object{id_}", data, program)

    def _last_edit(self, offset: int) -> Record:
        if (edit := Record(self._stream, offset)).type == Type.EDIT:
            return edit
        # Some writers leave no pointer to it, or a wrong one.
        found, record = None, Record(self._stream)
        while record.end <= len(self._stream):
            found = record if record.type == Type.EDIT else found
            record = Record(self._stream, record.end)
        if found is None:
            raise damaged("the record of its last save is missing")
        return found

    def _directory(self, edit: Record) -> dict[int, int]:
        """The offset of each stored object, from the newest save that wrote it."""
        offsets: dict[int, int] = {}
        seen = set()
        while edit.type == Type.EDIT and (place := u32(edit.data, 12)) not in seen:
            seen.add(place)
            directory, at = Record(self._stream, place), 0
            data = directory.data if directory.type == Type.DIRECTORY else b""
            while at < len(data):
                count, first = divmod(u32(data, at), 1 << 20)
                for key, offset in enumerate(unpack(f"<{count}I", data, at + 4), first):
                    offsets.setdefault(key, offset)
                at += 4 + 4 * count
            edit = Record(self._stream, u32(edit.data, 8))
        return offsets

    def _take(self, key: int) -> Record:
        """An object is given out once, so that no list can multiply it."""
        return Record(self._stream, self._offsets.pop(key, len(self._stream)))

    def _pages(self, kind: int) -> list[Page]:
        pages: list[Page] = []
        for record in self.document.find(Type.SLIDE_LIST, instance=kind).children:
            if record.type == Type.SLIDE_ENTRY:
                pages.append(Page(u32(record.data, 12), self._take(u32(record.data))))
            elif pages and record.type == Type.TEXT_HEADER:
                pages[-1].texts.append([record])
            elif pages and pages[-1].texts:
                pages[-1].texts[-1].append(record)
        return pages


def string(record: Record, instance: int) -> str:
    return wide(record.find(Type.STRING, instance=instance).data)


def _has_hole(record: Record) -> bool:
    """Zeros are common in a record's values, but no text or header consists of them."""
    if record.is_container:
        return _HOLE in record.data and any(not r or _has_hole(r) for r in record.children)
    return record.type in (Type.WIDE_TEXT, Type.NARROW_TEXT) and _HOLE in record.data


def _hyperlink(record: Record) -> tuple[int, str]:
    """A link's id and address. One that leads to another slide has no address."""
    address, anchor = string(record, 1), string(record, 3)
    target = f"{address}#{anchor}" if address and anchor else address
    return u32(record.find(Type.HYPERLINK_ATOM).data), "" if target.startswith("#") else target

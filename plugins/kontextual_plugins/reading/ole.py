"""Read the OLE container of old Office files and Outlook messages: streams and properties."""

import io
import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import olefile  # type: ignore[import-untyped]

from kontextual import DocumentBuilder, ExtractionError
from kontextual_plugins.reading.code_pages import UTF_16, Decode, Undeclared, decoder
from kontextual_plugins.reading.symbols import visible

Storage: TypeAlias = "dict[str, bytes | Storage]"

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

WIPED = "A part of the file has been wiped."

_OLEFILE_ERRORS = (OSError, ValueError, struct.error, IndexError, OverflowError, RecursionError)
_DEEPEST_FOLDER = 100
_LISTED_TABLE_SECTORS = 109  # The header names this many of the sectors that chain the others.
_MOST_MISSING = 20  # times the file's size. Less is left of a file that lacks more.
_SUMMARY = {2: "title", 3: "subject", 4: "author", 5: "keywords", 6: "description"} | {
    8: "modified_by",
    12: "created",
    13: "modified",
}
_DOCUMENT_SUMMARY = {2: "category", 14: "manager", 15: "company"}
_NAMES, _CODE_PAGE = 0, 1
_EPOCH = datetime(1601, 1, 1)
_INTEGER, _DOUBLE, _BOOLEAN, _TEXT, _WIDE_TEXT, _TIME = 3, 5, 11, 30, 31, 64


def unpack(layout: str, data: bytes, offset: int = 0) -> tuple[Any, ...]:
    """Fields that must be there. `u16` and its like give 0 beyond the end instead."""
    if offset + struct.calcsize(layout) > len(data):
        raise overrun()
    return struct.unpack_from(layout, data, offset)


def u16(data: bytes, offset: int = 0) -> int:
    return int.from_bytes(data[offset : offset + 2], "little")


def u32(data: bytes, offset: int = 0) -> int:
    return int.from_bytes(data[offset : offset + 4], "little")


def i16(data: bytes, offset: int = 0) -> int:
    return int.from_bytes(data[offset : offset + 2], "little", signed=True)


def wide(data: bytes) -> str:
    """UTF-16 text, without the null that may end it."""
    return data.decode("utf-16-le", "replace").rstrip("\0")


def utf16_units(data: bytes) -> str:
    """UTF-16 text with one character for each unit, since that is how positions in it count."""
    data = data[: len(data) // 2 * 2]
    return re.sub("[\U00010000-\U0010ffff]", _surrogates, data.decode("utf-16-le", "surrogatepass"))


def _surrogates(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def damaged(part: str) -> ExtractionError:
    return ExtractionError("extraction.corrupt", f"The file is cut short or damaged: {part}.")


def overrun() -> ExtractionError:
    return damaged("one of its records reaches past its end")


def encrypted() -> ExtractionError:
    return ExtractionError("extraction.encrypted", "The file is protected by a password.")


@contextmanager
def surviving_damage(losses: list[str]) -> Iterator[None]:
    """End the block at damage, and add what tells of it to the list."""
    try:
        yield
    except ExtractionError as error:
        if error.diagnostic.code != "extraction.corrupt":
            raise
        losses.append(str(error))


class Container:
    """Paths have `/` between their names, in any letter case.

    Without `losses`, any damage is an error. With it, streams give what is left of them, and the
    list gains a message for the user.
    """

    def __init__(self, data: bytes, losses: list[str] | None = None) -> None:
        if not data.startswith(OLE_SIGNATURE):
            message = "The OLE structure that this format needs is missing."
            raise ExtractionError("extraction.corrupt", message)
        self.data, self._losses = data, losses
        if mended := _with_chains_mended(data):
            self._lose("the map of its streams is incomplete")
        self._size = self._allowance = len(mended or data)
        self._entries: dict[str, Any] = {}
        try:
            self._file = olefile.OleFileIO(io.BytesIO(mended or data))
        except _OLEFILE_ERRORS as error:
            raise damaged("its list of streams cannot be read") from error
        self._list(self._file.root, "")
        if losses is not None and any("DirEntry index" in i for _, i in self._file.parsing_issues):
            self._lose("its list of streams is incomplete")
        if self.has("EncryptedPackage"):
            raise encrypted()

    def has(self, path: str) -> bool:
        return path.lower() in self._entries

    def stream(self, path: str) -> bytes:
        """A stream, or nothing if there is none of that name."""
        entry = self._entries.get(path.lower())
        if entry is None or entry.entry_type != olefile.STGTY_STREAM or not entry.size:
            return b""
        data = b""
        # olefile follows a chain of sectors, even in a circle, for as long as the size says.
        if max(entry.size, self._file.root.size) <= _MOST_MISSING * self._size:
            with suppress(*_OLEFILE_ERRORS):
                data = self._read(entry)
        if len(data) != entry.size or len(data) > self._size:
            self._lose(f"its stream {visible(path)} is incomplete")
        return data[: self._size]

    def _read(self, entry: Any) -> bytes:
        """olefile seeks a name among all in its folder, so it is shown only the one entry."""
        root = self._file.root
        kids, root.kids = root.kids, [entry]
        try:
            return bytes(self._file.openstream([entry.name]).read())
        finally:
            root.kids = kids

    def folders(self, folder: str) -> list[str]:
        """The folders in a folder, as paths that end in `/`."""
        entry = self._entries.get(folder.lower().rstrip("/"))
        kids = filter(self._is_sound, entry.kids if entry else ())
        return [f"{folder}{kid.name}/" for kid in kids if kid.entry_type == olefile.STGTY_STORAGE]

    def storage(self, folder: str = "") -> Storage:
        """All that a folder such as `ObjectPool/_12/` holds, or else the whole file."""
        found: Storage = {}
        for entry in filter(self._is_sound, self._entries[folder.lower().rstrip("/")].kids):
            if entry.entry_type == olefile.STGTY_STORAGE:
                found[entry.name] = self.storage(f"{folder}{entry.name}/")
            elif entry.entry_type == olefile.STGTY_STREAM:
                found[entry.name] = data = self.stream(folder + entry.name)
                self._allowance -= len(data)
                if self._allowance < 0:
                    raise damaged("its streams overlap")
        return found

    def _list(self, folder: Any, path: str) -> None:
        if path.count("/") > _DEEPEST_FOLDER:
            raise damaged("its folders lie in each other without end")
        self._entries[path.rstrip("/")] = folder
        for entry in folder.kids:
            if self._is_sound(entry):
                self._list(entry, f"{path}{entry.name.lower()}/")
            else:
                self._lose("its list of streams is incomplete")

    def _is_sound(self, entry: Any) -> bool:
        """A wiped entry has no name, and names entry 0, the root, as its neighbour."""
        return bool(entry.name) and "/" not in entry.name and entry is not self._file.root

    def _lose(self, part: str) -> None:
        if self._losses is None:
            raise damaged(part)
        self._losses.append(str(damaged(part)))

    def describe(self, document: DocumentBuilder) -> None:
        """Set the title and fields. Properties that a user added stand under `custom`."""
        undeclared = Undeclared()
        try:
            summary = self.stream("\x05SummaryInformation")
            further = self.stream("\x05DocumentSummaryInformation")
            fields = _fields(summary, further, undeclared)
            if undeclared.settle(document.source):
                fields = _fields(summary, further, undeclared)
            document.fields |= fields
        except ExtractionError as error:
            document.unsupported("properties", f"The document properties were not read. {error}")
        document.title = str(document.fields.get("title", ""))


def _with_chains_mended(data: bytes) -> bytes | None:
    """The file with the lost entries of its table of chains guessed; None if none is lost.

    Each entry names the sector that follows its own, and programs write most streams in one piece.
    """
    size = 4096 if u16(data, 30) == 12 else 512
    count, sectors = min(u32(data, 44), _LISTED_TABLE_SECTORS), len(data) // size - 1
    mended = None
    for number in range(count):
        start, first = (u32(data, 76 + 4 * number) + 1) * size, number * size // 4
        used = 4 * max(min(sectors - first, size // 4), 0)
        stored = data[start : start + used].ljust(used, b"\0")
        # Only one entry can name sector 0, so zeros in a row are a hole.
        if (bytes(12) in stored or start + size > len(data)) and start < _MOST_MISSING * len(data):
            entries = enumerate(struct.iter_unpack("<I", stored), first + 1)
            guessed = b"".join(struct.pack("<I", entry or after) for after, (entry,) in entries)
            mended = (mended or bytearray(data)).ljust(start + size, b"\0")
            mended[start : start + size] = guessed.ljust(size, b"\xff")
    return None if mended is None else bytes(mended)


def _fields(summary: bytes, further: bytes, undeclared: Decode) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for stream, keys in (summary, _SUMMARY), (further, _DOCUMENT_SUMMARY):
        values = _Properties(stream, 0, undeclared)
        found = {key: values.get(id_) for id_, key in keys.items()}
        fields |= {key: value for key, value in found.items() if value and isinstance(value, str)}
    if custom := _Properties(further, 1, undeclared).named():
        fields["custom"] = custom
    return fields


class _Properties:
    """One section of a property stream. olefile's own reader garbles Unicode values."""

    def __init__(self, stream: bytes, index: int, undeclared: Decode) -> None:
        self._data = data = (
            stream[u32(stream, 44 + 20 * index) :] if index < u32(stream, 24) else b""
        )
        entries = range(8, min(8 + 8 * u32(data, 4), len(data)), 8)
        self._offsets = {u32(data, entry): u32(data, entry + 4) for entry in entries}
        page = u16(data, self._offsets[_CODE_PAGE] + 4) if _CODE_PAGE in self._offsets else 0
        self._is_wide, self._decode = page == UTF_16, decoder(page) or undeclared

    def get(self, id_: int) -> str | float | None:
        if id_ not in self._offsets:
            return None
        data, start = self._data, self._offsets[id_] + 4
        kind, number = u16(data, start - 4), u32(data, start)
        if kind == _TEXT:
            return self._text(start + 4, number, self._is_wide)
        if kind == _WIDE_TEXT:
            return self._text(start + 4, 2 * number, is_wide=True)
        if kind == _TIME and (high := u32(data, start + 4)):
            since = timedelta(seconds=(high << 32 | number) // 10_000_000)
            return f"{(_EPOCH + since).isoformat()}Z" if since < datetime.max - _EPOCH else None
        if kind == _INTEGER:
            return int.from_bytes(data[start : start + 4], "little", signed=True)
        if kind == _DOUBLE and start + 8 <= len(data):
            value: float = struct.unpack_from("<d", data, start)[0]
            return value if math.isfinite(value) else None
        return bool(number & 0xFFFF) if kind == _BOOLEAN else None

    def named(self) -> dict[str, Any]:
        if _NAMES not in self._offsets:
            return {}
        found = {}
        data, offset, is_wide = self._data, self._offsets[_NAMES] + 4, self._is_wide
        for _ in range(min(u32(data, offset - 4), len(self._offsets))):
            size = u32(data, offset + 4) * (2 if is_wide else 1)
            name, value = self._text(offset + 8, size, is_wide), self.get(u32(data, offset))
            if value is not None and not name.startswith("_"):  # Office's own begin so.
                found[name] = value
            offset += 8 + size + (size % 4 if is_wide else 0)
        return found

    def _text(self, start: int, size: int, is_wide: bool) -> str:
        data = self._data[start : start + size]
        text = wide(data).partition("\0")[0] if is_wide else self._decode(data.partition(b"\0")[0])
        return visible(text).strip()

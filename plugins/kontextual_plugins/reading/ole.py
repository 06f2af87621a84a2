"""The OLE container of Word and PowerPoint files: its streams and document properties."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

import olefile  # type: ignore[import-untyped]

from kontextual import DocumentBuilder, ExtractionError
from kontextual_plugins.reading.code_pages import codec
from kontextual_plugins.reading.symbols import visible

_SUMMARY = {2: "title", 3: "subject", 4: "author", 5: "keywords", 6: "description"} | {
    8: "modified_by",
    12: "created",
    13: "modified",
}
_DOCUMENT_SUMMARY = {2: "category", 14: "manager", 15: "company"}
_NAMES, _CODE_PAGE = 0, 1
_INTEGER, _BOOLEAN, _TEXT, _WIDE_TEXT, _TIME = 3, 11, 30, 31, 64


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


def encrypted() -> ExtractionError:
    return ExtractionError("extraction.encrypted", "The file is protected by a password.")


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Say in a user's words that an offset in the file led outside it."""
    try:
        yield
    except (struct.error, IndexError) as error:
        raise damaged("one of its records reaches past its end") from error


class Container:
    def __init__(self, data: bytes) -> None:
        if not data.startswith(olefile.MAGIC):
            message = "The OLE structure that this format needs is missing."
            raise ExtractionError("extraction.corrupt", message)
        try:
            self._file = olefile.OleFileIO(io.BytesIO(data))
        except (OSError, ValueError, struct.error, IndexError) as error:
            raise damaged("its list of streams cannot be read") from error
        self._size = len(data)
        if self.has("EncryptedPackage"):
            raise encrypted()

    def has(self, name: str) -> bool:
        return bool(self._file.exists(name))

    def stream(self, name: str) -> bytes:
        """A whole stream, or nothing if there is none of that name."""
        if self._file.get_type(name) != olefile.STGTY_STREAM:
            return b""
        size = self._file.get_size(name)
        # olefile follows a chain of sectors, even in a circle, for as long as the size says.
        if max(size, self._file.root.size) <= self._size:
            with suppress(OSError, ValueError):
                data: bytes = self._file.openstream(name).read()
                if len(data) == size:
                    return data
        raise damaged(f"its stream {visible(name)} is incomplete")

    def describe(self, document: DocumentBuilder) -> None:
        """Set the title and fields. Properties that a user added stand under `custom`."""
        try:
            summary = self.stream("\x05SummaryInformation")
            further = self.stream("\x05DocumentSummaryInformation")
            for stream, keys in (summary, _SUMMARY), (further, _DOCUMENT_SUMMARY):
                values = _Properties(stream, 0)
                document.fields |= {key: v for id_, key in keys.items() if (v := values.get(id_))}
            if custom := _Properties(further, 1).named():
                document.fields["custom"] = custom
        except (ExtractionError, OverflowError):
            document.unsupported("properties", "The document properties are damaged.")
        document.title = str(document.fields.get("title", ""))


class _Properties:
    """One section of a property stream. olefile's own reader garbles Unicode values."""

    def __init__(self, stream: bytes, index: int) -> None:
        self._data = data = (
            stream[u32(stream, 44 + 20 * index) :] if index < u32(stream, 24) else b""
        )
        entries = range(8, min(8 + 8 * u32(data, 4), len(data)), 8)
        self._offsets = {u32(data, entry): u32(data, entry + 4) for entry in entries}
        page = u16(data, self._offsets[_CODE_PAGE] + 4) if _CODE_PAGE in self._offsets else 0
        self._codec = codec(page)

    def get(self, id_: int) -> str | int | None:
        if id_ not in self._offsets:
            return None
        data, start = self._data, self._offsets[id_] + 4
        kind, number = u16(data, start - 4), u32(data, start)
        if kind in (_TEXT, _WIDE_TEXT):
            size, name = (number, self._codec) if kind == _TEXT else (2 * number, "utf-16-le")
            return self._text(start + 4, size, name)
        if kind == _TIME and (high := u32(data, start + 4)):
            since = timedelta(seconds=(high << 32 | number) // 10_000_000)
            return f"{(datetime(1601, 1, 1) + since).isoformat()}Z"
        if kind == _INTEGER:
            return int.from_bytes(data[start : start + 4], "little", signed=True)
        return bool(number & 0xFFFF) if kind == _BOOLEAN else None

    def named(self) -> dict[str, Any]:
        if _NAMES not in self._offsets:
            return {}
        found = {}
        data, offset = self._data, self._offsets[_NAMES] + 4
        is_wide = self._codec == "utf-16-le"
        for _ in range(min(u32(data, offset - 4), len(self._offsets))):
            size = u32(data, offset + 4) * (2 if is_wide else 1)
            name, value = self._text(offset + 8, size, self._codec), self.get(u32(data, offset))
            if value is not None and not name.startswith("_"):  # Office's own begin so.
                found[name] = value
            offset += 8 + size + (size % 4 if is_wide else 0)
        return found

    def _text(self, start: int, size: int, encoding: str) -> str:
        text = self._data[start : start + size].decode(encoding, "replace")
        return visible(text.partition("\0")[0]).strip()

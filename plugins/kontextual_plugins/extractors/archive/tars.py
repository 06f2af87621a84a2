"""Unpack a tar, compressed or not, or a single gzip, bzip2 or xz file; or list a large tar."""

import bz2
import gzip
import hashlib
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, BinaryIO

from kontextual import ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.archive.listing import Entry, Listing, Unreadable, decode_names
from kontextual_plugins.reading.contents import Add

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "application/gzip": lambda stream: gzip.GzipFile(fileobj=stream),
    "application/x-bzip2": bz2.BZ2File,
    "application/x-xz": lzma.LZMAFile,
}
_STEP = 1 << 16
_DAMAGE = (EOFError, OSError, lzma.LZMAError, zlib.error, tarfile.TarError)


def read_tar(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    listing = Listing(source, info)
    data, whole = _decompress(source)
    if _is_tar(data):
        members = TarMembers(io.BytesIO(data), source)
        listing.unpack(listing.admit(members.entries()), members.read)
        whole = whole and members.is_whole
    elif (data or whole) and source.media_type in _DECOMPRESSORS:
        listing.add(_single_name(source), data)
    else:
        raise ExtractionError("extraction.corrupt", "The archive is cut short or damaged.")
    if not whole:
        listing.lose_the_rest()
    return listing.build()


def open_large(source: Source, stream: BinaryIO, info: ExtractorInfo) -> "LargeTar | None":
    """None for a single compressed file."""
    if decompress := _DECOMPRESSORS.get(source.media_type):
        stream = decompress(stream)
    with suppress(*_DAMAGE):
        tarfile.TarInfo.frombuf(stream.read(tarfile.BLOCKSIZE), "utf-8", "replace")
        return LargeTar(stream, source, info)
    return None


class LargeTar:
    """A member's handle is where its header starts. To go back in a compressed one is slow."""

    def __init__(self, stream: BinaryIO, source: Source, info: ExtractorInfo) -> None:
        self._stream = stream
        self._source = source
        self._info = info

    def list(self, add: Add) -> NormalizedDocument:
        self._stream.seek(0)
        listing, members = Listing(self._source, self._info), TarMembers(self._stream, self._source)
        listing.announce(members.entries(), members.mark, add)
        if not members.is_whole:
            listing.lose_the_rest()
        return listing.build()

    def read(self, handle: str, token: str) -> bytes | None:
        self._stream.seek(int(handle))
        archive = tarfile.TarFile(fileobj=self._stream, encoding="utf-8")
        member = archive.next()
        if not member or member.size > self._source.limits.max_size:
            return None
        data = stream.read() if (stream := archive.extractfile(member)) else b""
        return data if hashlib.sha256(data).hexdigest() == token else None


class TarMembers:
    """A plain tar in a seekable stream. `is_whole` holds once its entries are listed to the end."""

    def __init__(self, stream: IO[bytes], source: Source) -> None:
        self.is_whole = False
        self._stream = stream
        self._source = source

    def entries(self) -> Iterator[Entry[tarfile.TarInfo]]:
        """Reads the headers only."""
        with suppress(*_DAMAGE):
            self._archive = tarfile.TarFile(fileobj=self._stream, encoding="utf-8")
            yield from (self._entry(member) for member in self._archive if not member.isdir())
            # `tarfile` takes a damaged header for the end, where only zeros may follow.
            self._stream.seek(self._archive.offset)
            while (part := self._stream.read(_STEP)) and part.count(0) == len(part):
                self._source.limits.check_container(0, self._stream.tell())
            self.is_whole = not part

    def read(self, member: tarfile.TarInfo) -> bytes:
        with suppress(tarfile.ReadError):
            if stream := self._archive.extractfile(member):
                return stream.read()
        raise Unreadable("extraction.corrupt", "is cut short")

    def mark(self, member: tarfile.TarInfo) -> tuple[str, str]:
        """Its token and handle. Size and time would not do: build tools give all files one time."""
        with suppress(*_DAMAGE):
            if stream := self._archive.extractfile(member):
                digest = hashlib.sha256()
                while part := stream.read(_STEP):
                    digest.update(part)
                return digest.hexdigest(), str(member.offset)
        raise Unreadable("extraction.corrupt", "is cut short")

    def _entry(self, member: tarfile.TarInfo) -> Entry[tarfile.TarInfo]:
        name = member.name.removeprefix("./")
        if not name.isprintable():
            [name] = decode_names(self._source, [name.encode(errors="surrogateescape")], "cp1252")
        other = "a link" if member.issym() or member.islnk() else "not a regular file"
        return Entry(name, member.size, member, None if member.isfile() else other)


def _decompress(source: Source) -> tuple[bytes, bool]:
    """As much of the content as there is, and whether that is all of it."""
    if source.media_type not in _DECOMPRESSORS:
        return source.read(), True
    content = io.BytesIO()
    try:
        with _DECOMPRESSORS[source.media_type](io.BytesIO(source.read())) as stream:
            while content.write(stream.read1(_STEP)):
                source.limits.check_container(1, content.tell())
    except _DAMAGE:
        return content.getvalue(), False
    return content.getvalue(), True


def _is_tar(data: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(data[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return len(data) >= 2 * tarfile.BLOCKSIZE and data.count(0) == len(data)  # an empty one
    return True


def _single_name(source: Source) -> str:
    """The name that gzip recorded. The file's own would make equal bytes give unequal output."""
    data = source.read()
    flags = int.from_bytes(data[3:4])
    has_extra, has_name = flags & 0x4, flags & 0x8
    if source.media_type != "application/gzip" or not has_name:
        return "content"
    start = 12 + int.from_bytes(data[10:12], "little") if has_extra else 10
    return decode_names(source, [data[start : data.index(0, start)]], "latin-1")[0] or "content"

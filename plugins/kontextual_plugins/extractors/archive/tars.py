"""Unpack a tar, compressed or not, or a single gzip, bzip2 or xz file, in memory."""

import bz2
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO

from kontextual import ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.archive.listing import Entry, Listing, Unreadable, decode_names

_DECOMPRESSORS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    "application/gzip": lambda stream: gzip.GzipFile(fileobj=stream),
    "application/x-bzip2": bz2.BZ2File,
    "application/x-xz": lzma.LZMAFile,
}
_STEP = 1 << 16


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


class TarMembers:
    """A plain tar in a seekable stream. `is_whole` holds once its entries are listed to the end."""

    def __init__(self, stream: IO[bytes], source: Source) -> None:
        self.is_whole = False
        self._stream = stream
        self._source = source

    def entries(self) -> Iterator[Entry[tarfile.TarInfo]]:
        """Reads the headers only."""
        with suppress(tarfile.TarError):
            self._archive = tarfile.TarFile(fileobj=self._stream, encoding="utf-8")
            yield from (self._entry(member) for member in self._archive if not member.isdir())
            # `tarfile` takes a damaged header for the end, where only zeros may follow.
            self._stream.seek(self._archive.offset)
            rest = iter(lambda: self._stream.read(_STEP), b"")
            self.is_whole = all(part.count(0) == len(part) for part in rest)

    def read(self, member: tarfile.TarInfo) -> bytes:
        with suppress(tarfile.ReadError):
            if stream := self._archive.extractfile(member):
                return stream.read()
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
    except (EOFError, OSError, lzma.LZMAError, zlib.error):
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

"""Unpack a tar, compressed or not, or a single gzip, bzip2 or xz file, in memory."""

import bz2
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable

from kontextual import ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.extractors.archive.listing import Listing, decode_names, is_litter

_DECOMPRESSORS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    "application/gzip": lambda stream: gzip.GzipFile(fileobj=stream),
    "application/x-bzip2": bz2.BZ2File,
    "application/x-xz": lzma.LZMAFile,
}
_STEP = 1 << 16
_DAMAGED = "The archive is cut short or damaged"


def read_tar(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    listing = Listing(source, info)
    data, whole = _decompress(source)
    if _is_tar(data):
        whole = _add_members(source, listing, data) and whole
    elif whole and source.media_type in _DECOMPRESSORS:
        listing.add(_single_name(source), data)
    else:
        raise ExtractionError("extraction.corrupt", f"{_DAMAGED}.")
    if not whole:
        listing.lose("extraction.corrupt", f"{_DAMAGED}, so members may be missing or wrong.")
    return listing.build()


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


def _add_members(source: Source, listing: Listing, data: bytes) -> bool:
    """Add what the tar holds, and say whether it was read to its end."""
    count = size = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
            for member in archive:
                count, size = count + (not member.isdir()), size + member.size
                source.limits.check_container(count, size)
                if not member.isdir():
                    _add_member(source, listing, archive, member)
            # `tarfile` takes a damaged header for the end.
            return data.count(0, archive.offset) == len(data) - archive.offset
    except tarfile.TarError:
        return False


def _add_member(
    source: Source, listing: Listing, archive: tarfile.TarFile, member: tarfile.TarInfo
) -> None:
    name = member.name.removeprefix("./")
    if not name.isprintable():
        [name] = decode_names(source, [name.encode(errors="surrogateescape")], "cp1252")
    if is_litter(name):
        listing.refuse(name, member.size, "extraction.not_read", "is a file manager's own record")
    elif member.isfile() and (stream := archive.extractfile(member)):
        try:
            listing.add(name, stream.read())
        except tarfile.ReadError:
            listing.refuse(name, member.size, "extraction.corrupt", "is cut short")
    else:
        kind = "a link" if member.issym() or member.islnk() else "not a regular file"
        listing.refuse(name, member.size, "extraction.not_read", f"is {kind}")


def _single_name(source: Source) -> str:
    """The name that gzip recorded. The file's own would make equal bytes give unequal output."""
    data = source.read()
    flags = int.from_bytes(data[3:4])
    has_extra, has_name = flags & 0x4, flags & 0x8
    if source.media_type != "application/gzip" or not has_name:
        return "content"
    start = 12 + int.from_bytes(data[10:12], "little") if has_extra else 10
    return decode_names(source, [data[start : data.index(0, start)]], "latin-1")[0] or "content"

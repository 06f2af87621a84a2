"""What is left of a package's parts when its zip is cut short or has a hole."""

import io
import struct
import zipfile
import zlib
from contextlib import suppress
from typing import Any

from lxml import etree

from kontextual import Limits

_MEMBER = b"PK\x03\x04"
# Its flags, method, checksum, packed size, and the lengths of its name and extra field.
_HEADER = struct.Struct("<6x2H4x2I4x2H")
_SIZES_FOLLOW = 0x8
_STEP = 1024  # bytes to unpack at a time, which is the most that is lost before a fault
_HOLE = bytes(64)


def rebuilt(data: bytes, limits: Limits) -> zipfile.ZipFile:
    """A zip of the members that can be found without the directory, which comes last."""
    file, size = io.BytesIO(), 0
    names: set[str] = set()
    with zipfile.ZipFile(file, "w") as archive:
        at = 0
        while 0 <= (at := data.find(_MEMBER, at)) <= len(data) - _HEADER.size:
            name, content, at = member_at(data, at, limits, size)
            size += len(content)
            limits.check_container(len(names) + 1, size)
            if content and name.isprintable() and name and name not in names:
                archive.writestr(name, content)
            names.add(name)
    return zipfile.ZipFile(file)


def member_at(data: bytes, at: int, limits: Limits, spent: int = 0) -> tuple[str, bytes, int]:
    """A member's name, content and end. Of a damaged one, only the start of XML is of use."""
    header = data[at : at + _HEADER.size].ljust(_HEADER.size, b"\0")
    flags, method, checksum, packed, name_size, extra_size = _HEADER.unpack(header)
    name = data[at + _HEADER.size : at + _HEADER.size + name_size].decode(errors="replace")
    start = at + _HEADER.size + name_size + extra_size
    if method == zipfile.ZIP_STORED:
        content, end = data[start : start + packed], start + packed
    else:
        content, end = _inflated(data, start, limits, spent)
    if flags & _SIZES_FOLLOW:  # The checksum comes first, after a signature if there is one.
        checksum = int.from_bytes(data[end : end + 8].removeprefix(b"PK\x07\x08")[:4], "little")
    if zlib.crc32(content) == checksum:
        return name, content, end
    if method != zipfile.ZIP_STORED and (hole := data.find(_HOLE, start, end + _STEP)) > 0:
        content, end = _inflated(data[start:hole], 0, limits, spent)[0], hole  # Zeros unpack too.
    return name, _well_formed_start(content), end


def _inflated(data: bytes, at: int, limits: Limits, spent: int) -> tuple[bytes, int]:
    inflater, content = zlib.decompressobj(-zlib.MAX_WBITS), bytearray()
    with suppress(zlib.error):
        while not inflater.eof and (piece := data[at : at + _STEP]):
            content += inflater.decompress(piece)
            at += len(piece) - len(inflater.unused_data)
            limits.check_container(0, spent + len(content))
    return bytes(content), at


def _well_formed_start(xml: bytes) -> bytes:
    """The XML up to its first fault, with its open elements closed."""
    parser = etree.XMLPullParser(("start",), resolve_entities=False, no_network=True)
    with suppress(etree.XMLSyntaxError):
        parser.feed(xml[: xml.rfind(b">") + 1])  # A number that is cut would read as another.
    root: Any = next((element for _, element in parser.read_events()), None)
    return b"" if root is None else etree.tostring(root)

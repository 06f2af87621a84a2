"""Check the streams that draw a page. PDFium silently stops where one is damaged."""

import re
import sys
import zlib
from typing import Any

from pypdf.filters import ASCII85Decode
from pypdf.generic import ArrayObject, StreamObject

_DRAWN = re.compile(rb"(/[^\s/]+)\s+Do\b")
_INLINE_IMAGE = re.compile(rb"\bID\s")
_WIPED = bytes(32)  # What a disk or a download leaves in place of lost data.
_FLUSHED = b"\0\0\xff\xff"  # Some writers flush a compressed stream, and never finish it.


def is_intact(page: Any, has_forms: bool) -> bool:
    """Whether the content of a pypdf page, and of the forms that it draws, unpacks in full."""
    contents = page.get("/Contents")
    if contents is None:
        return True
    found = contents.get_object()
    if found is None:  # The page names an object that the file has lost.
        return False
    streams = found if isinstance(found, list) else [found] if hasattr(found, "get_data") else []
    pending = [(stream.get_object(), page) for stream in streams]
    seen: set[int] = set()
    while pending:
        stream, owner = pending.pop()
        content = unpacked(stream)
        if content is None:
            return False
        # Zeros that come out of a filter were put in by the writer, as white space.
        if "/Filter" not in stream and _WIPED in content and not _INLINE_IMAGE.search(content):
            return False
        for form in _forms(content, owner) if has_forms else ():
            if id(form) not in seen:
                seen.add(id(form))
                pending.append((form, form if "/Resources" in form else owner))
    return True


def _forms(content: bytes, owner: Any) -> list[Any]:
    if b"Do" not in content or "/Resources" not in owner or "/XObject" not in owner["/Resources"]:
        return []
    known = owner["/Resources"]["/XObject"]
    names = {name.decode("latin-1") for name in _DRAWN.findall(content)}
    return [known[n] for n in names if n in known and known[n].get("/Subtype") == "/Form"]


def unpacked(stream: Any, most: int = sys.maxsize) -> bytes | None:
    """None if it is damaged. pypdf's own `get_data` forgives that as PDFium does.

    Inflating stops after `most` bytes, and a predictor is not undone.
    """
    if not hasattr(stream, "get_data"):
        return None
    named = stream.get("/Filter", ArrayObject()).get_object()
    filters = named if isinstance(named, list) else [named]
    # The base class gives the bytes as they are stored.
    if filters == ["/FlateDecode"]:
        return _inflated(StreamObject.get_data(stream), most)
    if filters == ["/ASCII85Decode", "/FlateDecode"]:
        try:
            return _inflated(ASCII85Decode.decode(StreamObject.get_data(stream)), most)
        except ValueError:
            return None
    return bytes(stream.get_data())


def _inflated(data: bytes, most: int) -> bytes | None:
    """A checksum may be left out, but not be wrong."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        content = inflater.decompress(data[2:], most)
    except zlib.error:
        return None
    if len(content) == most:
        return content
    if not inflater.eof:
        return content if not data.strip() or data.rstrip().endswith(_FLUSHED) else None
    checksum = inflater.unused_data[:4]
    is_wrong = len(checksum) == 4 and int.from_bytes(checksum) != zlib.adler32(content)
    return None if is_wrong else content

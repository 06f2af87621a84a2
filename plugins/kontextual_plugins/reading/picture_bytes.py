"""Image files from the forms in which documents store their pictures."""

import binascii
import struct
from urllib.parse import unquote


def from_base64(text: str) -> bytes:
    """Nothing if the text is no Base64. In a URL it may be escaped, and lack its padding."""
    try:
        return binascii.a2b_base64(unquote(text) + "==")
    except ValueError:
        return b""


def bitmap_file(bitmap: bytes) -> bytes:
    """A BMP file, from the bitmap that Office stores without the file's header."""
    size, depth, colours = struct.unpack_from("<I10xH16xI", bitmap.ljust(36, b"\0"))
    palette = 4 * (colours or (1 << depth if depth <= 8 else 0))
    start = min(14 + size + palette, 14 + len(bitmap))
    return struct.pack("<2sI4xI", b"BM", 14 + len(bitmap), start) + bitmap

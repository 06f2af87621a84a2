"""RTF's pictures and embedded objects, whose bytes are written raw or in hexadecimal."""

import re

from kontextual_plugins.reading.content import Item, Picture, unread_object
from kontextual_plugins.reading.picture_bytes import bitmap_file
from kontextual_plugins.reading.rtf.syntax import Group

_RAW = re.compile(rb"\s*\\bin(\d{1,10}) ?")
_NO_DIGITS = bytes(set(range(256)) - set(b"0123456789abcdefABCDEF"))
_EMBEDDED = 2  # An object of another kind is a link.


def picture(group: Group, file: bytes) -> Picture:
    def load() -> bytes:
        digits = b"".join(item for item in group.items if isinstance(item, bytearray))
        image = file[group.binary] or _from_hexadecimal(digits)
        return bitmap_file(image) if "dibitmap" in group.words() else image

    return Picture(load=load)


def embedded(group: Group, file: bytes, stem: str, program: str) -> Item:
    """The object is in the form of OLE 1: three strings, then the bytes of its program."""
    # Imported here, because it needs olefile and few files have objects.
    from kontextual_plugins.reading.embedded import embedded_file, native_object
    from kontextual_plugins.reading.ole import OLE_SIGNATURE, u32

    data = file[next(group.groups("objdata"), Group()).binary]
    raw = _RAW.match(data)
    data = data[raw.end() :] if raw else _from_hexadecimal(data)
    program = program or data[12 : 12 + u32(data, 8)][:100].rstrip(b"\0").decode("latin-1")
    at = 8
    for _ in range(3):
        at += 4 + u32(data, at)
    native = data[at + 4 : at + 4 + u32(data, at)]
    if u32(data, 4) != _EMBEDDED or len(native) < u32(data, at):
        return unread_object(program)
    if native.startswith(OLE_SIGNATURE):
        return embedded_file(stem, native, program)
    return native_object(native, stem, program)


def _from_hexadecimal(text: bytes) -> bytes:
    digits = text.translate(None, _NO_DIGITS)
    return bytes.fromhex(digits[: len(digits) // 2 * 2].decode())

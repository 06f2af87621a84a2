"""Excel 5 and 95, whose records are scrambled with a key of 16 bytes.

msoffcrypto-tool knows the key and the check of the password, but opens only later workbooks.
"""

import io
import struct
from collections.abc import Iterator
from itertools import cycle, islice

import olefile  # type: ignore[import-untyped]
from msoffcrypto.exceptions import InvalidKeyError
from msoffcrypto.method.xor_obfuscation import DocumentXOR

STREAM = "Book"
_FILEPASS, _SHEET = 0x002F, 0x0085
_PLAIN = {0x0809, 0x00E1, _FILEPASS}  # With the start of a part, and of the interface's records.
_LONGEST_PASSWORD = 15
_ROTATED = bytes((byte << 3 | byte >> 5) & 0xFF for byte in range(256))


class Excel95File:
    """With the methods of msoffcrypto-tool's own files."""

    format = "xls97"

    def __init__(self, data: bytes) -> None:
        self._buffer = io.BytesIO(data)
        self._file = olefile.OleFileIO(self._buffer, write_mode=True)
        self._book = bytearray(self._file.openstream(STREAM).read())
        start = next(start for kind, start, _ in self._records() if kind == _FILEPASS)
        self._check = int.from_bytes(self._book[start + 2 : start + 4], "little")

    def load_key(self, password: str) -> None:
        password = password[:_LONGEST_PASSWORD].encode("cp1252", "replace").decode("latin-1")
        if not DocumentXOR.verifypw(password, self._check):
            raise InvalidKeyError
        self._key = bytes(DocumentXOR.create_xor_array_method1(password))

    def decrypt(self, plain: io.BytesIO) -> None:
        book = self._book
        for kind, start, end in self._records():
            if kind == _FILEPASS:
                book[start - 4 : start - 2] = b"\0\0"
            if kind in _PLAIN:
                continue
            kept = 4 if kind == _SHEET else 0  # Where the sheet begins is not scrambled.
            key = islice(cycle(self._key), (end + kept) % 16, None)
            unmasked = bytes(map(int.__xor__, book[start + kept : end], key))
            book[start + kept : end] = unmasked.translate(_ROTATED)
        self._file.write_stream(STREAM, bytes(book))
        plain.write(self._buffer.getvalue())

    def _records(self) -> Iterator[tuple[int, int, int]]:
        end = 0
        while end + 4 <= len(self._book):
            kind, size = struct.unpack_from("<2H", self._book, end)
            start, end = end + 4, end + 4 + size
            yield kind, start, end

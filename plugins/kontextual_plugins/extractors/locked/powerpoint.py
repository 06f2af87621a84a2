"""Decrypt the records of a PowerPoint 97-2003 file, given its key.

msoffcrypto-tool's own method fails where a stream is padded, as PowerPoint often leaves it, and
gives a directory of records that is too short for its header.
"""

import io
import struct
from typing import Any

import olefile  # type: ignore[import-untyped]
from msoffcrypto.format.ppt97 import construct_persistobjectdirectory
from msoffcrypto.method.rc4_cryptoapi import DocumentRC4CryptoAPI

_PLAIN_TOKEN = b"\x5f\xc0\x91\xe3"
_HEADER = 8  # Of a record, in bytes. Its second half is the length of the rest.
_SESSION = 36  # Where the record of the last save names the one record that is not encrypted.


def decrypt(file: Any, data: bytes) -> bytes:
    """`file` is the library's, with its key loaded."""
    ole = olefile.OleFileIO(buffer := io.BytesIO(data), write_mode=True)
    user = ole.openstream("Current User").read()
    records = bytearray(ole.openstream("PowerPoint Document").read())
    session = struct.unpack_from("<I", user, 16)[0] + _SESSION
    starts = construct_persistobjectdirectory(file.data)
    del starts[struct.unpack_from("<I", records, session)[0]]
    records[session : session + 4] = bytes(4)

    def plain(number: int, start: int, size: int) -> bytes:
        part = io.BytesIO(records[start : start + size])
        key = file.key, file.salt, file.keySize
        return bytes(DocumentRC4CryptoAPI.decrypt(*key, part, size, number).getvalue())

    end = 0
    for number, start in sorted(starts.items(), key=lambda item: item[1]):
        if start >= end:  # Records that overlap would cost many times the file's size.
            [size] = struct.unpack("<4xI", plain(number, start, _HEADER))
            end = min(start + _HEADER + size, len(records))
            records[start:end] = plain(number, start, end - start)
    ole.write_stream("Current User", user[:12] + _PLAIN_TOKEN + user[16:])
    ole.write_stream("PowerPoint Document", bytes(records))
    if ole.exists("Pictures") and ole.get_size("Pictures"):  # They are not decrypted.
        ole.write_stream("Pictures", bytes(ole.get_size("Pictures")))
    return buffer.getvalue()

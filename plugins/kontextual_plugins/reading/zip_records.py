"""The records of a zip that `zipfile` does not read: extra fields, and members' own headers."""

import struct

from kontextual import Limits

_MEMBER, _DESCRIPTOR = b"PK\x03\x04", b"PK\x07\x08"
# The signature; versions, flags, method and time; checksum, packed and plain size; two lengths.
_HEADER = struct.Struct("<4s10s3I2H")
_HAS_DESCRIPTOR = 0x8
_ZIP64, _SEE_ZIP64 = 0x0001, 0xFFFFFFFF


def extra_field(extra: bytes, wanted: int) -> bytes:
    """The content of a field, or nothing."""
    at = 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<2H", extra, at)
        at += 4 + size
        if kind == wanted:
            return extra[at - size : at]
    return b""


def with_new_directory(data: bytes, limits: Limits) -> bytes:
    """A zip of the members that stand whole before the damage.

    The directory comes last, so it is the first thing that a broken download lacks.
    """
    records: list[bytes] = []
    at = 0
    while data.startswith(_MEMBER, at) and (found := _directory_record(data, at)):
        record, at = found
        records.append(record)
        limits.check_container(len(records), 0)
    directory, count = b"".join(records), min(len(records), 0xFFFF)
    end = struct.pack("<4s4x2H2I2x", b"PK\x05\x06", count, count, len(directory), at)
    return data[:at] + directory + end


def _directory_record(data: bytes, at: int) -> tuple[bytes, int] | None:
    """The record for the member at this place, and where the member ends."""
    try:
        _, facts, checksum, packed, size, name_size, extra_size = _HEADER.unpack_from(data, at)
        start = at + _HEADER.size + name_size + extra_size
        zip64 = extra_field(data[start - extra_size : start], _ZIP64)
        if facts[2] & _HAS_DESCRIPTOR:  # Written to a pipe: the sizes follow the content.
            layout = struct.Struct("<4xI2Q" if zip64 else "<4x3I")
            end = _descriptor(data, start, layout)
            checksum, packed, size = layout.unpack_from(data, end)
            end += layout.size
        else:
            if packed == _SEE_ZIP64:
                size, packed = struct.unpack_from("<2Q", zip64)
            end = start + packed
        record = struct.pack(
            "<4s2x10s3I2H10xI",
            *(b"PK\x01\x02", facts, checksum, packed, size, name_size, extra_size, at),
        )
    except (struct.error, ValueError):
        return None
    return (record + data[at + _HEADER.size : start], end) if end <= len(data) else None


def _descriptor(data: bytes, start: int, layout: struct.Struct) -> int:
    """Content may hold the signature too, but hardly with its own length and a record after it."""
    at = start - 1
    while True:
        at = data.index(_DESCRIPTOR, at + 1)
        following = data[at + layout.size : at + layout.size + 2]
        if layout.unpack_from(data, at)[1] == at - start and b"PK".startswith(following):
            return at

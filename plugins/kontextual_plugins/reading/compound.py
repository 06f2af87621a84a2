"""Write an OLE compound file.

A forwarded message or an embedded object is a folder in such a file. It becomes a member by being
written as a file of its own.
"""

import struct

from kontextual_plugins.reading.ole import OLE_SIGNATURE, Container, Storage

__all__ = ["Storage", "read_storage", "write_storage"]

_SECTOR, _MINI_SECTOR = 4096, 64
_FAT_SECTOR, _END, _NONE = 0xFFFFFFFD, 0xFFFFFFFE, 0xFFFFFFFF
_FOLDER, _STREAM, _ROOT = 1, 2, 5
_HEADER_SLOTS = 109  # enough for 436 MiB


def read_storage(data: bytes, losses: list[str] | None = None) -> Storage:
    """All streams and folders, by their names in lower case."""
    return _in_lower_case(Container(data, losses).storage())


def _in_lower_case(storage: Storage) -> Storage:
    return {
        name.lower(): _in_lower_case(value) if isinstance(value, dict) else value
        for name, value in storage.items()
    }


class _Sectors:
    """Equal sectors, and the table that chains them."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.data = bytearray()
        self.table: list[int] = []

    def add(self, data: bytes) -> int:
        if not data:
            return _END
        start, count = len(self.table), -(-len(data) // self.size)
        self.table += [*range(start + 1, start + count), _END]
        self.data += data.ljust(count * self.size, b"\0")
        return start


def write_storage(root: Storage) -> bytes:
    """A compound file of version 4."""
    large, small, entries = _Sectors(_SECTOR), _Sectors(_MINI_SECTOR), [b""]

    def add(items: list[tuple[str, "bytes | Storage"]]) -> int:
        """Add siblings as a search tree, and give the number of its top."""
        if not items:
            return _NONE
        middle = len(items) // 2
        name, value = items[middle]
        left, right = add(items[:middle]), add(items[middle + 1 :])
        if isinstance(value, dict):
            entry = _entry(name, _FOLDER, (left, right, add(_ordered(value))), 0, 0)
        else:
            start = (small if len(value) < _SECTOR else large).add(value)
            entry = _entry(name, _STREAM, (left, right, _NONE), start, len(value))
        entries.append(entry)
        return len(entries) - 1

    top = add(_ordered(root))
    start = large.add(bytes(small.data))
    entries[0] = _entry("Root Entry", _ROOT, (_NONE, _NONE, top), start, len(small.data))
    directory, small_table = b"".join(entries), _numbers(small.table, _SECTOR)
    directory_start, small_table_start = large.add(directory), large.add(small_table)
    count = -(-len(large.table) // (_SECTOR // 4 - 1))  # the table also lists its own sectors
    places = list(range(len(large.table), len(large.table) + count))
    header = OLE_SIGNATURE + struct.pack(
        "<16x5H6x9I",
        *(0x3E, 4, 0xFFFE, 12, 6),  # versions, byte order, and the two sector sizes as powers of 2
        *(-(-len(directory) // _SECTOR), count, directory_start, 0, _SECTOR),
        *(small_table_start, len(small_table) // _SECTOR, _END, 0),
    )
    header = (header + _numbers(places, 4 * _HEADER_SLOTS)).ljust(_SECTOR, b"\0")
    return b"".join([header, large.data, _numbers(large.table + [_FAT_SECTOR] * count, _SECTOR)])


def _ordered(storage: Storage) -> list[tuple[str, "bytes | Storage"]]:
    return sorted(storage.items(), key=lambda item: (len(item[0]), item[0].upper()))


def _entry(name: str, kind: int, relatives: tuple[int, int, int], start: int, size: int) -> bytes:
    encoded = name.encode("utf-16-le") + b"\0\0"
    return struct.pack("<64sHBB3I36xIQ", encoded, len(encoded), kind, 1, *relatives, start, size)


def _numbers(numbers: list[int], multiple: int) -> bytes:
    packed = struct.pack(f"<{len(numbers)}I", *numbers)
    return packed + b"\xff" * (-len(packed) % multiple)

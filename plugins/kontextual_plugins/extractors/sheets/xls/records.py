"""The records of a workbook stream, and the strings in them."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from kontextual_plugins.reading.ole import damaged, u16, u32, wide

BEGIN = (0x809, 0x409, 0x209)  # Excel 5 and later, Excel 4, Excel 3
END, CONTINUE = 0x0A, 0x3C

_HEAD = struct.Struct("<HH")
_WIDE, _PHONETIC, _RICH = 1, 4, 8

# A record's type, its data, and the data of the records that continue it.
Record = tuple[int, bytes, list[bytes]]


def substream(stream: bytes, position: int) -> Iterator[Record]:
    """The records from one that begins a sheet to the one that ends it, charts included."""
    depth, pending = 0, None
    while position + 4 <= len(stream):
        kind, size = _HEAD.unpack_from(stream, position)
        data = stream[position + 4 : position + 4 + size]
        position += 4 + size
        if kind == CONTINUE and pending:
            pending[2].append(data)
            continue
        if pending:
            yield pending
        pending = (kind, data, list[bytes]())
        depth += (kind in BEGIN) - (kind == END)
        if depth <= 0:
            return
    raise damaged("a sheet has no end")


class Strings:
    """Reads strings one after another. Before Excel 97 they are bytes in the `codec`."""

    def __init__(self, pieces: list[bytes], position: int, codec: str | None) -> None:
        self._data = b"".join(pieces)
        self._ends = list(accumulate(map(len, pieces)))
        self._position = position
        self._codec = codec

    def __iter__(self) -> Iterator[str]:
        while self._position < len(self._data):
            yield self.read()

    def read(self, length_size: int = 2) -> str:
        start = self._position
        self._position += length_size
        return self.characters(int.from_bytes(self._data[start : self._position], "little"))

    def characters(self, count: int) -> str:
        data, position = self._data, self._position
        if self._codec:
            self._position += count
            return data[position : self._position].decode(self._codec, "replace")
        flags = data[position] if position < len(data) else 0
        position, trailer = position + 1, 0
        if flags & _RICH:
            position, trailer = position + 2, 4 * u16(data, position)
        if flags & _PHONETIC:
            position, trailer = position + 4, trailer + u32(data, position)
        units = []
        index = bisect_right(self._ends, position - 1)
        while count and index < len(self._ends):
            size = 2 if flags & _WIDE else 1
            taken = min(count, (self._ends[index] - position) // size)
            piece = data[position : position + taken * size]
            units.append(piece if size == 2 else piece.decode("latin-1").encode("utf-16-le"))
            position, count = position + taken * size, count - taken
            if count and self._ends[index] < len(data):
                # A string that runs into the next record says anew how wide its characters are.
                flags, position = data[self._ends[index]], self._ends[index] + 1
            index += 1
        self._position = position + trailer
        return wide(b"".join(units))

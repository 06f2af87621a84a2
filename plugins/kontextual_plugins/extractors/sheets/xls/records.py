"""The records of a workbook stream, and the strings in them."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from kontextual_plugins.reading.code_pages import Decode
from kontextual_plugins.reading.ole import u16, u32, wide

BEGIN = (0x809, 0x409, 0x209, 0x009)  # Excel 5 and later, Excel 4, Excel 3, Excel 2
END, CONTINUE = 0x0A, 0x3C
GAP = -1  # Stands for records that are lost.

_HEAD = struct.Struct("<HH")
_WIDE, _PHONETIC, _RICH = 1, 4, 8
_HIGHEST_TYPE = 0x2000
_WIPED = bytes(16)
# Records by whose type and size reading can find its way back: the commonest cells, a row, a
# sheet's name, and the shared strings.
_LANDMARK = re.compile(
    rb"\xfd\0\x0a\0|\x03\x02\x0e\0|\x7e\x02\x0a\0|\x01\x02\x06\0|\x08\x02\x10\0"
    rb"|\x85\0[\x08-\x50]\0.{4}[\0-\2][\0-\6]|\xfc\0..(?:.[^\0]\0\0|[^\0]\0\0\0){2}",
    re.DOTALL,
)

# A record's type, its data, and the data of the records that continue it.
Record = tuple[int, bytes, list[bytes]]


def substream(stream: bytes, position: int, end: int) -> Iterator[Record]:
    """The records from one that begins a sheet to the one that ends it, charts included."""
    depth = int(u16(stream, position) not in BEGIN)
    pending: Record | None = None
    while position + 4 <= end:
        kind, size = _HEAD.unpack_from(stream, position)
        is_zero = not kind and not size
        if kind > _HIGHEST_TYPE or (
            is_zero and _WIPED in stream[max(position - 12, 0) : position + 16]
        ):
            # The damage may have begun inside the record before, and changed its number.
            if pending and len(pending[1]) > len(_WIPED) * 2:
                yield pending
            yield GAP, b"", []
            found = _LANDMARK.search(stream, position + 1, end)
            position, pending = found.start() if found else end, None
            continue
        data = stream[position + 4 : position + 4 + size]
        position += 4 + size
        if kind == CONTINUE and pending:
            pending[2].append(data)
            continue
        if pending:
            yield pending
        pending = (kind, data, [])
        depth += (kind in BEGIN) - (kind == END)
        if depth <= 0:
            return
    if pending and (position <= end or len(pending[1]) > len(_WIPED) * 2):
        yield pending
    yield GAP, b"", []


class Strings:
    """Reads strings one after another. Before Excel 97 they are bytes to `decode`."""

    def __init__(self, pieces: list[bytes], position: int, decode: Decode | None) -> None:
        self.data = b"".join(pieces)
        self._ends = list(accumulate(map(len, pieces)))
        self.position = position
        self._decode = decode
        self.changes = b""  # of font, within the string that was read last

    def read(self, length_size: int = 2) -> str:
        start = self.position
        self.position += length_size
        return self.characters(int.from_bytes(self.data[start : self.position], "little"))

    def characters(self, count: int) -> str:
        data, position = self.data, self.position
        if self._decode:
            self.position += count
            return self._decode(data[position : self.position])
        flags = data[position] if position < len(data) else 0
        position, changes, trailer = position + 1, 0, 0
        if flags & _RICH:
            position, changes = position + 2, 4 * u16(data, position)
        if flags & _PHONETIC:
            position, trailer = position + 4, u32(data, position)
        units = []
        index = bisect_right(self._ends, position - 1)
        if not flags and index < len(self._ends) and position + count <= self._ends[index]:
            self.changes, self.position = b"", position + count  # as most strings are
            return data[position : self.position].decode("latin-1").rstrip("\0")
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
        self.changes = data[position : position + changes]
        self.position = position + changes + trailer + count  # past the end, if it was cut off
        return wide(b"".join(units))

"""The widths of an embedded font's glyphs, which tell whether a space lies between two runs."""

import struct
from bisect import bisect_left
from contextlib import suppress

_OBFUSCATED = ".odttf"


class Font:
    """A TrueType or OpenType font. One that cannot be read knows no widths."""

    def __init__(self, name: str, data: bytes) -> None:
        self._widths: list[float] = []
        self._ends: tuple[int, ...] = ()
        with suppress(struct.error, KeyError, ValueError, ZeroDivisionError):
            self._read(_plain(name, data) if name.endswith(_OBFUSCATED) else data)

    def width(self, glyph: int | None, character: str) -> float | None:
        """In ems, of the glyph of that number, or else of the character's."""
        with suppress(struct.error, IndexError):
            if glyph is not None or (glyph := self._glyph(ord(character))):
                # The last width stands for all the glyphs after it.
                return self._widths[min(glyph, len(self._widths) - 1)]
        return None

    def _read(self, data: bytes) -> None:
        [count] = struct.unpack_from(">H", data, 4)
        tables = dict(struct.iter_unpack(">4s4xI4x", data[12 : 12 + 16 * count]))
        [em] = struct.unpack_from(">H", data, tables[b"head"] + 18)
        [count] = struct.unpack_from(">H", data, tables[b"hhea"] + 34)
        metrics = struct.unpack_from(f">{2 * count}H", data, tables[b"hmtx"])
        self._widths = [width / em for width in metrics[::2]]
        maps = tables[b"cmap"]
        [count] = struct.unpack_from(">H", data, maps + 2)
        for platform, at in struct.iter_unpack(">H2xI", data[maps + 4 : maps + 4 + 8 * count]):
            if platform in (0, 3) and data[maps + at : maps + at + 2] == b"\0\4":
                self._map = data[maps + at :]  # Format 4, which has ranges of Unicode.
                [size] = struct.unpack_from(">H", self._map, 6)
                self._ends = struct.unpack_from(f">{size // 2}H", self._map, 14)
                break

    def _glyph(self, code: int) -> int:
        """Four lists describe the ranges: their ends, starts, shifts, and places of numbers."""
        size, at = 2 * len(self._ends), bisect_left(self._ends, code)
        if at == len(self._ends):
            return 0
        start, shift, place = (self._number(16 + n * size + 2 * at) for n in (1, 2, 3))
        if code < start:
            return 0
        if place:
            code = self._number(16 + 3 * size + 2 * at + place + 2 * (code - start))
        return code and (code + shift) & 0xFFFF

    def _number(self, at: int) -> int:
        return int(struct.unpack_from(">H", self._map, at)[0])


def _plain(name: str, data: bytes) -> bytes:
    """The first 32 bytes are masked with the identifier that is the part's name."""
    key = bytes.fromhex(name.rpartition("/")[2].removesuffix(_OBFUSCATED).replace("-", ""))[::-1]
    return bytes(map(int.__xor__, data[:32], key * 2)) + data[32:]

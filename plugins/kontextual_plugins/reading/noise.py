"""Find random bytes in the text of a format that has no checksum.

They come from a sector of another file, or from ransomware. Each function gives its data with
zeros in their place, so that readers have one kind of hole to deal with.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

# The control characters that neither typists nor terminals use. They are a twelfth of noise.
_CONTROLS = bytes([*range(0x01, 0x07), *range(0x10, 0x1B), 0x1C, 0x1D, 0x1E, 0x1F, 0x7F])
# Bytes are sorted into controls (c), those above ASCII (h) and the rest (.).
_AMONG_CONTROLS = re.compile(rb"c(?:[^c]{0,120}+c)++")
_EDGE = re.compile(rb"(?:\.{0,8}+h){0,40}")
_LEAST_HIGH = 0.3  # Half of noise is above ASCII, and little of a text with controls in it is.
_LEAST_VARIETY = 0.85
_SHORTEST = 32  # bytes

# Units of UTF-16 are sorted by their high byte. Two in five of noise are of these ranges: rare
# Chinese (a), Yi (y), Korean (k), halves of pairs (s), and private use apart from symbol fonts (p).
# Others are high (h) or Latin (.).
_RANGES = {"a": (0x34, 0x4D), "y": (0xA0, 0xA4), "k": (0xAC, 0xD7), "s": (0xD8, 0xDF)}
_RANGES |= {"p": (0xE0, 0xEF), "h": (0x01, 0xFF)}
_KINDS = "".join(
    next((kind for kind, (first, last) in _RANGES.items() if first <= byte <= last), ".")
    for byte in range(256)
).encode()
_AMONG_RARE = re.compile(rb"[aykps](?:h{0,24}+[aykps]){4,}+")
_FEWEST_RANGES = 3
# Cantonese and old Korean mix those ranges too. But they have no half of a pair alone, and nothing
# of the scripts from Armenian to Tibetan or from Ethiopic to Balinese, as a tenth of noise is.
_STRAY = re.compile("[\u0530-\u10ff\u1200-\u1cff\ud800-\udfff]")


def without_noise(data: bytes, marks: bytes = b"") -> bytes:
    """For text in a code page or UTF-8. `marks` are control characters that its format uses."""
    kinds = data.translate(_kinds(marks))
    return _blanked(data, _noise(data, kinds)) if b"c" in kinds else data


def without_wide_noise(data: bytes) -> bytes:
    """For text in UTF-16. Noise mixes several of the rare ranges without a space."""
    kinds = data[1::2].translate(_KINDS)
    if not kinds.translate(None, b".h"):
        return data
    spans = (
        (2 * found.start(), 2 * found.end())
        for found in _AMONG_RARE.finditer(kinds)
        if len(set(found[0]) - set(b"h")) >= _FEWEST_RANGES
    )
    return _blanked(data, (span for span in spans if _has_strays(data[slice(*span)])))


def _has_strays(data: bytes) -> bool:
    return bool(_STRAY.search(data.decode("utf-16-le", "surrogatepass")))


@cache
def _kinds(marks: bytes) -> bytes:
    controls = set(_CONTROLS) - set(marks)
    return "".join("c" if b in controls else "h" if b > 0x7F else "." for b in range(256)).encode()


def _noise(data: bytes, kinds: bytes) -> Iterator[tuple[int, int]]:
    for found in _AMONG_CONTROLS.finditer(kinds):
        start, end = found.span()
        before = _EDGE.match(kinds[max(start - 400, 0) : start][::-1])
        after = _EDGE.match(kinds, end)
        assert before and after
        start, end = start - before.end(), after.end()
        if kinds.count(b"h", start, end) > _LEAST_HIGH * (end - start) and _is_even(
            data[start:end]
        ):
            yield start, end


def _is_even(data: bytes) -> bool:
    """Whether it has nearly as many different bytes as chance gives, which no language has."""
    by_chance = 256 * (1 - (255 / 256) ** len(data))
    return len(data) >= _SHORTEST and len(set(data)) > _LEAST_VARIETY * by_chance


def _blanked(data: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    blanked = bytearray(data)
    for start, end in spans:
        blanked[start:end] = bytes(end - start)
    return bytes(blanked)

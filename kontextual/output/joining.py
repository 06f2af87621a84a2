"""Choose where passages end, so that an edit moves only the ends that are near it.

Filling each passage in turn would let one added sentence shift every later end. Here each seam
between two pieces has a strength of its own, and the weakest are closed first.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from zlib import crc32

# Sizes are in letters of English prose, of which about four make one token of a model.
SMALL = 150  # Less than this says too little to stand alone.
USUAL = 500  # Neighbours are joined up to this.
LARGEST = 750  # What a small piece may join up to. With its context it fits 256 tokens.

_DENSE = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_NOT_SIGNS = bytes(byte for byte in range(256) if not 32 < byte < 127 or chr(byte).isalpha())
_BREAK = re.compile(
    # A full stop after an initial or an ordinal, or before a small letter, ends no sentence.
    r"(?P<sentence>[.!?…؟।](?<!\b\w\.)(?<!\b\d\d\.)(?<!\b[A-Z][a-z]\.)[\"'”’»)\]]*\s++(?![a-z])"
    r"|[。！？][」』）”]*\s*)|\n\s*"
)
_WORD = re.compile(r"[^\s，、；]{0,40}[，、；]?\s*")


class Seam(IntEnum):
    """What lies between two pieces, from the worst place to end a passage to the best."""

    LEAD_IN = 0  # After a heading or a caption, which belongs to what follows.
    WORD = 1
    LINE = 2
    SENTENCE = 3
    BLOCK = 4
    SECTION = 5  # Closed only for the sake of a small piece.
    FIXED = 6


def size_of(text: str) -> int:
    """Models spend a token on each Chinese character, and nearly one on each digit or sign."""
    signs = len(text.encode("ascii", "ignore").translate(None, _NOT_SIGNS))
    dense = 0 if text.isascii() else sum(map(len, _DENSE.findall(text)))
    return len(text) + 2 * (signs + dense)


def join(texts: Sequence[str], seams: Sequence[Seam], room: int = USUAL) -> list[tuple[int, int]]:
    """The runs of `texts` to join, as slices. `seams[i]` lies before `texts[i]`."""
    ends = [0]
    for text in texts:
        ends.append(ends[-1] + size_of(text) + 1)
    before, after = list(range(-1, len(texts))), list(range(1, len(texts) + 2))
    # Of equal seams the text decides, since its position changes with every edit above.
    cuts = sorted(
        range(1, len(texts)), key=lambda i: (seams[i], crc32(texts[i].encode(errors="replace")))
    )
    for for_small in (False, True):
        kept = []
        for cut in cuts:
            left, right = ends[cut] - ends[before[cut]], ends[after[cut]] - ends[cut]
            if seams[cut] is Seam.LEAD_IN or (for_small and min(left, right) < SMALL):
                closes = left + right <= room + LARGEST - USUAL and seams[cut] < Seam.FIXED
            else:
                closes = left + right <= room and seams[cut] < Seam.SECTION
            if closes:
                after[before[cut]], before[after[cut]] = after[cut], before[cut]
            else:
                kept.append(cut)
        cuts = kept
    return list(pairwise([0, *sorted(cuts), len(texts)])) if texts else []


def cut_prose(text: str, start: int, end: int, room: int = USUAL) -> Iterator[tuple[int, int]]:
    """Ranges of about `room` that hold all but the white space at the cuts."""
    starts, seams = zip(*_smallest(text, start, end, room), strict=True)
    edges = [*starts, end]
    for first, last in join([text[a:b] for a, b in pairwise(edges)], seams, room):
        own = text[edges[first] : edges[last]]
        if own.strip():
            yield edges[last] - len(own.lstrip()), edges[first] + len(own.rstrip())


def _smallest(text: str, start: int, end: int, room: int) -> Iterator[tuple[int, Seam]]:
    """Where each sentence or line starts, and each word of one that is too long."""
    seam = Seam.FIXED
    while start < end:
        found = _BREAK.search(text, start, end)
        stop = found.end() if found else end
        yield start, seam
        if size_of(text[start:stop]) > room + SMALL:
            words = _WORD.finditer(text, start, stop)
            yield from ((word.start(), Seam.WORD) for word in words if start < word.start() < stop)
        if found and found["sentence"]:
            seam = Seam.BLOCK if "\n" in found[0] else Seam.SENTENCE
        else:
            seam = Seam.LINE
        start = stop

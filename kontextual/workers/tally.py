"""A bitmap of digests that one machine's workers share.

It lets a worker see that no other has met some content, without asking the coordinator. A bit that
is set by chance only makes it ask.
"""

import mmap

SIZE = 1 << 23


class Tally:
    def __init__(self, bits: mmap.mmap) -> None:
        self._bits = bits

    def add(self, sha256: str) -> bool:
        """Mark a digest. True if it was certainly not marked before."""
        place, bit = divmod(int(sha256[:8], 16) % (8 * SIZE), 8)
        before = self._bits[place]
        self._bits[place] = before | 1 << bit
        return not before >> bit & 1

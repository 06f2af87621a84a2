"""A bitmap of digests that one machine's workers share.

It lets a worker see that no other has met some content, without asking the coordinator. A bit that
is set by chance only makes it ask.
"""

import mmap
import os

SIZE = 1 << 23


def new_tally() -> int:
    """The descriptor of an empty one; -1 where the system has no such memory to give."""
    descriptor = -1
    try:
        descriptor = os.memfd_create("tally")
        os.ftruncate(descriptor, SIZE)
    except (AttributeError, OSError):
        close_tally(descriptor)
        return -1
    return descriptor


def close_tally(descriptor: int) -> None:
    if descriptor >= 0:
        os.close(descriptor)


class Tally:
    def __init__(self, descriptor: int) -> None:
        self._bits = mmap.mmap(descriptor, SIZE)

    def add(self, sha256: str) -> bool:
        """Mark a digest. True if it was certainly not marked before."""
        place, bit = divmod(int(sha256[:8], 16) % (8 * SIZE), 8)
        before = self._bits[place]
        self._bits[place] = before | 1 << bit
        return not before >> bit & 1

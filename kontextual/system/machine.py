"""What every system can say of itself."""

import os
import sys
from contextlib import suppress

_M_ARENA_MAX = -8  # From glibc's malloc.h.


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def resident_memory(pid: int) -> int:
    """In bytes; 0 for a process that has ended."""
    import psutil

    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


def share_heap() -> None:
    """Have all threads allocate from two heaps. Call it before they are started.

    glibc keeps up to eight heaps for each core, and each stays nearly as large as it ever was.
    Tantivy starts new threads for every commit, and so in time it fills all of them.
    """
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # Other C libraries have no such setting.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def load_cpp_runtime() -> None:
    """Have the libraries that load from now on share the system's, where it has one."""
    if sys.platform == "linux":
        import ctypes

        with suppress(OSError):
            ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)

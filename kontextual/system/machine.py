"""What every system can say of itself."""

import os
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def resident_memory(pid: int) -> int:
    """In bytes; 0 for a process that has ended."""
    import psutil

    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


def file_system_of(folder: str) -> str:
    """Its type, such as `ext4` or `nfs`; empty if the system does not tell."""
    import psutil

    try:
        types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    except OSError:
        return ""
    return next((types[p] for p in (Path(folder), *Path(folder).parents) if p in types), "")

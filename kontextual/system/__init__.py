"""The one interface to the operating system: child processes, limits, locks and accounts."""

from kontextual.system.machine import cores, file_system_of, resident_memory
from kontextual.system.posix import (
    UNLOCKED_SQLITE,
    Child,
    FileLock,
    SharedMemory,
    become_child,
    die_with_parent,
    is_locked,
    limit_memory,
    make_private,
    principals_of,
    user_name,
    wait_for,
)

__all__ = [
    "UNLOCKED_SQLITE",
    "Child",
    "FileLock",
    "SharedMemory",
    "become_child",
    "cores",
    "die_with_parent",
    "file_system_of",
    "is_locked",
    "limit_memory",
    "make_private",
    "principals_of",
    "resident_memory",
    "user_name",
    "wait_for",
]

"""Locks, private files, and creating files where no link may lead astray."""

import fcntl
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

assert sys.platform != "win32"

UNLOCKED_SQLITE = "unix-none"  # Its way to open a file on which no lock can be taken.


class FileLock:
    """A lock that the system frees the moment this process dies."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def release(self) -> None:
        os.close(self._descriptor)


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def is_in_use(error: BaseException) -> bool:
    """Whether it may only mean that somebody has the file open, which is no obstacle here."""
    return False


def make_private(path: Path) -> None:
    """Let only its owner read a file or folder."""
    path.chmod(0o700 if path.is_dir() else 0o600)


def make_private_folder(path: Path) -> None:
    """One that is there already stays as it is."""
    path.mkdir(0o700, parents=True, exist_ok=True)


def guard_companions(path: Path, companions: Sequence[Path]) -> None:
    """Give them the file's rights. Here SQLite has done that itself."""


def sync_folder(path: Path) -> None:
    """Make the names in it durable."""
    descriptor = os.open(path, os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_below(top: str, folders: Sequence[str], name: str) -> int:
    """A descriptor to write to. What is missing is made, and no link below `top` is followed."""
    with ExitStack() as opened:
        place = os.open(top, os.O_DIRECTORY)
        opened.callback(os.close, place)
        for folder in folders:
            with suppress(FileExistsError):
                os.mkdir(folder, dir_fd=place)
            place = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=place)
            opened.callback(os.close, place)
        return os.open(name, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666, dir_fd=place)


def file_system_of(folder: str) -> str:
    """Its type, such as `ext4` or `nfs`; empty if the system does not tell."""
    import psutil

    try:
        types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    except OSError:
        return ""
    return next((types[p] for p in (Path(folder), *Path(folder).parents) if p in types), "")

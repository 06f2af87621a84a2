"""Locks, private files, and creating files where no link may lead astray."""

import errno
import os
import re
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

import pywintypes
import win32con
import win32file
import win32security
import winerror

from kontextual.system.windows.accounts import own_sid
from kontextual.system.windows.errors import as_os_error
from kontextual.system.windows.paths import absolute, resolved, unlimited

UNLOCKED_SQLITE = "win32-none"  # Its way to open a file on which no lock can be taken.
_SHARED = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32con.FILE_SHARE_DELETE
_RUSTS_IN_USE = re.compile(r"(os error|Os \{ code:) (5|32|33)\b")  # As a Rust library words it.
_DACL = win32security.DACL_SECURITY_INFORMATION
_NO_RIGHTS_HERE = winerror.ERROR_NOT_SUPPORTED, winerror.ERROR_INVALID_FUNCTION  # As on FAT.


class FileLock:
    """A lock that the system frees the moment this process dies."""

    def __init__(self, path: Path) -> None:
        with as_os_error(path):
            self._file = _open(path, win32con.OPEN_ALWAYS)
            _lock(self._file, win32con.LOCKFILE_EXCLUSIVE_LOCK)

    def release(self) -> None:
        self._file.Close()


def is_locked(path: Path) -> bool:
    try:
        with as_os_error(path), closing(_open(path, win32con.OPEN_EXISTING)) as file:
            _lock(file, win32con.LOCKFILE_FAIL_IMMEDIATELY)
    except (FileNotFoundError, PermissionError) as error:  # The latter, while it is being deleted.
        return bool(error.winerror == winerror.ERROR_LOCK_VIOLATION)
    return False


def _open(path: Path, how: int) -> Any:
    return win32file.CreateFileW(str(path), win32con.GENERIC_READ, _SHARED, None, how, 0, None)


def _lock(file: Any, how: int) -> None:
    win32file.LockFileEx(file, how, 1, 0, pywintypes.OVERLAPPED())


def is_in_use(error: BaseException) -> bool:
    """Whether it may only mean that somebody, such as a virus scanner, has the file open."""
    return isinstance(error, PermissionError) or bool(_RUSTS_IN_USE.search(str(error)))


def make_private(path: Path) -> None:
    """Let only its owner read a file, or a folder and all that will be made in it."""
    inherited = "OICI" if path.is_dir() else ""
    rights = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        f"D:P(A;{inherited};FA;;;{own_sid()})", win32security.SDDL_REVISION_1
    )
    _set_rights(path, rights)


def make_private_folder(path: Path) -> None:
    """One that is there already stays as it is."""
    with suppress(FileExistsError):
        path.mkdir(parents=True)
        make_private(path)


def guard_companions(path: Path, companions: Sequence[Path]) -> None:
    """Give them the file's rights. Windows gave them their folder's, which may be wider."""
    for companion in companions:
        with suppress(FileNotFoundError, PermissionError), as_os_error(path):
            _set_rights(companion, win32security.GetFileSecurity(str(path), _DACL))


def _set_rights(path: Path, rights: Any) -> None:
    try:
        with as_os_error(path):
            win32security.SetFileSecurity(unlimited(str(path)), _DACL, rights)
    except OSError as error:
        if error.winerror not in _NO_RIGHTS_HERE:
            raise


def sync_folder(path: Path) -> None:
    """Make the names in it durable. NTFS sees to that with its journal."""


def open_below(top: str, folders: Sequence[str], name: str) -> int:
    """A descriptor to write to. What is missing is made, and no link below `top` is followed."""
    place = resolved(absolute(top), "")
    for folder in folders:
        place = _inside(place, folder)
        with suppress(FileExistsError):
            os.mkdir(unlimited(place))
    return os.open(unlimited(_inside(place, name)), os.O_WRONLY | os.O_CREAT | os.O_BINARY)


def _inside(folder: str, name: str) -> str:
    path = resolved(os.path.join(folder, name), "")
    if os.path.dirname(path) != folder:
        raise OSError(errno.ELOOP, "It is a link", os.path.join(folder, name))
    return path


def file_system_of(folder: str) -> str:
    """`smb` for a folder on another machine, else empty: no other type makes a difference."""
    drive = os.path.splitdrive(folder)[0] + "\\"
    is_remote = drive.startswith("\\\\") or win32file.GetDriveType(drive) == win32con.DRIVE_REMOTE
    return "smb" if is_remote else ""

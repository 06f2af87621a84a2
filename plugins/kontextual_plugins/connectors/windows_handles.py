"""An open file on Windows, which others may go on writing, renaming and deleting."""

import ctypes
import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from typing import NamedTuple

assert sys.platform == "win32"

import msvcrt

import pywintypes
import win32con
import win32file
import win32security
import winerror

# Attributes of a file whose content lies in the cloud or in an archive. The first shows only in its
# folder's listing; elsewhere that bit means something else.
FETCHED_ON_OPEN = 0x4_0000
FETCHED_ON_READ = 0x40_0000 | stat.FILE_ATTRIBUTE_OFFLINE
_GONE = winerror.ERROR_FILE_NOT_FOUND, winerror.ERROR_PATH_NOT_FOUND, winerror.ERROR_DIRECTORY
_SHARED = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32con.FILE_SHARE_DELETE
_IN_USE = winerror.ERROR_SHARING_VIOLATION, winerror.ERROR_LOCK_VIOLATION
_READ_ATTRIBUTES, _OWNER_GROUP_AND_DACL, _BASIC_INFO = 0x80, 0x7, 0
_OPEN_NO_RECALL = 0x10_0000
_TICKS_A_SECOND, _TICKS_BEFORE_1970 = 10**7, 116_444_736 * 10**9

# Python does not tell when a file last changed in any way, and pywin32 rounds that time.
_information = ctypes.WinDLL("kernel32", use_last_error=True).GetFileInformationByHandleEx
_information.argtypes = wintypes.HANDLE, ctypes.c_int, wintypes.LPVOID, wintypes.DWORD


class Facts(NamedTuple):
    """`changed` is in ticks since 1601; FAT keeps no such time. `security` is empty if withheld."""

    status: os.stat_result
    changed: int
    security: bytes

    @property
    def token(self) -> str:
        status = self.status
        return f"{status.st_size:x} {status.st_mtime_ns:x} {self.changed:x} {status.st_ino:x}"

    @property
    def touched(self) -> float:
        seconds = (self.changed - _TICKS_BEFORE_1970) / _TICKS_A_SECOND
        return seconds if self.changed else self.status.st_mtime


def is_gone(error: OSError) -> bool:
    """Python also gives `FileNotFoundError` for a drive or a server that cannot be reached."""
    return error.winerror in _GONE


def look_at(path: str) -> Facts:
    """It asks for no content, so it is in nobody's way, and nobody is in its."""
    try:
        with _opened(path, _READ_ATTRIBUTES | win32con.READ_CONTROL) as descriptor:
            return facts_of(descriptor)
    except PermissionError:
        with _opened(path, _READ_ATTRIBUTES) as descriptor:
            return facts_of(descriptor)


@contextmanager
def reading(path: str) -> Iterator[int]:
    """A descriptor. Keep it briefly: while it is open, no program can have the file to itself."""
    with _opened(path, win32con.GENERIC_READ) as descriptor:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise FileNotFoundError(errno.ENOENT, "It is no longer a file", path)
        yield descriptor


def read_at(descriptor: int, offset: int, length: int) -> bytes:
    """Unlike `os.read`, it tells a locked range from a lack of permission."""
    os.lseek(descriptor, offset, os.SEEK_SET)
    parts, handle = [], msvcrt.get_osfhandle(descriptor)
    while length and (part := win32file.ReadFile(handle, min(length, 1 << 24))[1]):
        parts.append(part)
        length -= len(part)
    return b"".join(parts)


def facts_of(descriptor: int) -> Facts:
    handle, security = msvcrt.get_osfhandle(descriptor), b""
    times = (ctypes.c_int64 * 5)()  # Created, read, written and changed; then the attributes.
    if not _information(handle, _BASIC_INFO, times, ctypes.sizeof(times)):
        raise ctypes.WinError(ctypes.get_last_error())
    with suppress(pywintypes.error):
        security = bytes(win32security.GetKernelObjectSecurity(handle, _OWNER_GROUP_AND_DACL))
    return Facts(os.fstat(descriptor), times[3], security)


@contextmanager
def _opened(path: str, access: int) -> Iterator[int]:
    flags = win32file.FILE_FLAG_BACKUP_SEMANTICS | _OPEN_NO_RECALL
    try:
        handle = win32file.CreateFileW(path, access, _SHARED, None, win32con.OPEN_EXISTING, flags)
        descriptor = msvcrt.open_osfhandle(handle.Detach(), os.O_RDONLY | os.O_NOINHERIT)
        try:
            yield descriptor
        finally:
            os.close(descriptor)
    except pywintypes.error as error:
        if error.winerror in _IN_USE:  # Python would call it a lack of permission, which lasts.
            raise OSError(errno.EBUSY, "Another program has it open and locked") from error
        fault = OSError(0, error.strerror.rstrip("."), path, error.winerror)
        if isinstance(fault, FileNotFoundError) and not is_gone(fault):
            raise OSError(errno.EIO, fault.strerror) from error
        raise fault from error
